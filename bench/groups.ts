import { isDeepStrictEqual } from "node:util";
import type { BothRates, Crowd } from "./jobs/groups/both-rates.ts";
import type { Flood } from "./jobs/groups/flood.ts";
import type { Ordered } from "./jobs/groups/ordered.ts";
import type { Paused } from "./jobs/groups/paused.ts";
import type { Turns } from "./jobs/groups/turns.ts";
import type { GroupUnits } from "./jobs/groups/units.ts";
import type { UsedOnce } from "./jobs/groups/used-once.ts";
import { eachOf, runJob } from "./run-job.ts";
import type { Settings, Synthesized } from "./synthesized.ts";
import { atLeast, atMost, type TargetResult } from "./target.ts";

// The parts that simulate groups, with the settings of each, and their targets.

export interface GroupResults {
  "group-units": Record<string, GroupUnits>;
  "group-flood": Flood;
  "group-turns": Turns;
  "group-rates": Record<string, BothRates>;
  "group-order": Record<"one" | "many", Ordered>;
  "group-paused": Record<"few" | "many", Paused>;
  "group-rows": UsedOnce;
}

const LIMITED: Settings = { perGroup: { concurrency: 5 } };
const ORDERED: Settings = { perGroup: { ordered: true } };
const MANY_ORDERED: Settings = {
  ...ORDERED,
  concurrency: 2000,
  memorySize: 1769,
  shards: 32,
  warmThroughput: { writeUnitsPerSecond: 40_000 },
};

const RATE = 100;
const GROUP_RATE = 10;
const BOTH_RATES: Settings = { rate: `${RATE}/s`, perGroup: { rate: `${GROUP_RATE}/s` }, concurrency: 400 };
const QUICK_CROWDS: Record<string, Crowd> = { "12 groups": { groups: 12 } };
const CROWDS: Record<string, Crowd> = {
  "9 groups": { groups: 9 },
  ...QUICK_CROWDS,
  "20 groups": { groups: 20 },
  "50 groups": { groups: 50 },
  "3 groups and ungrouped": { groups: 3, hasUngrouped: true },
};

const UNIT_CASES: Record<string, [Settings, group?: string]> = {
  "no group": [{}],
  "no group, under a rate": [{ rate: "10/s" }],
  grouped: [{}, "tenant-1"],
  "perGroup.concurrency": [LIMITED, "tenant-1"],
  "perGroup.rate": [{ perGroup: { rate: "10/s" } }, "tenant-1"],
  "both rates": [{ rate: "100/s", perGroup: { rate: "10/s" } }, "tenant-1"],
  "perGroup.ordered": [ORDERED, "tenant-1"],
};

type Parts = { [Name in keyof GroupResults]: (options: { quick: boolean }) => Promise<GroupResults[Name]> };

export function groupParts(stackWith: (settings?: Settings) => Promise<Synthesized>): Parts {
  return {
    "group-units": () =>
      eachOf(UNIT_CASES, async ([settings, ...group]) => runJob("groupUnits", await stackWith(settings), ...group)),
    "group-flood": async ({ quick }) =>
      runJob("flood", await stackWith(LIMITED), quick ? 5000 : 100_000, quick ? 20 : 180),
    "group-turns": async ({ quick }) => runJob("turns", await stackWith({ rate: "100/s" }), 1000, quick ? 1 : 4),
    async "group-rates"({ quick }) {
      const stack = await stackWith(BOTH_RATES);
      return eachOf(quick ? QUICK_CROWDS : CROWDS, (crowd) => runJob("bothRates", stack, crowd, quick ? 10 : 60));
    },
    "group-order": async ({ quick }) => ({
      one: await runJob("ordered", await stackWith(ORDERED), 1, quick ? 500 : 5000),
      many: await runJob("ordered", await stackWith(MANY_ORDERED), 200, quick ? 25 : 1500),
    }),
    "group-paused": async ({ quick }) => ({
      few: await runJob("paused", await stackWith(), 1000, quick ? 2 : 24),
      many: await runJob("paused", await stackWith(), quick ? 5000 : 100_000, quick ? 2 : 24),
    }),
    "group-rows": async ({ quick }) => runJob("usedOnce", await stackWith(ORDERED), quick ? 2000 : 100_000),
  };
}

export function groupTargets(results: Partial<GroupResults>): TargetResult[] {
  const { "group-flood": flood, "group-turns": turns, "group-order": order } = results;
  const { "group-rates": rates = {}, "group-paused": paused, "group-rows": rows } = results;
  return [
    flood &&
      atMost(
        `a flood of ${flood.messages}, ms added to other groups' p99`,
        flood.others["beside the flood"].p99Ms - flood.others.alone.p99Ms,
        2000,
      ),
    turns && [
      atLeast("waiting groups, share of the rate used", turns.shareOfRateUsed, 0.95),
      atMost("waiting groups, busiest second / rate", turns.busiestSecond / turns.perSecond, 1.1),
      atLeast(
        "waiting groups, fewest / most turns a minute",
        turns.turnsInAMinute.fewest / turns.turnsInAMinute.most,
        0.5,
      ),
    ],
    Object.entries(rates).flatMap(([name, { shareUsed, leastGroupShare, busiestSecond }]) => [
      atLeast(`both rates, ${name}, share used`, shareUsed, 0.95),
      atLeast(`both rates, ${name}, least share of a group`, leastGroupShare, 0.5),
      atMost(`both rates, ${name}, busiest second / rate`, busiestSecond.all / RATE, 1.1),
      atMost(`both rates, ${name}, a group's busiest second / its rate`, busiestSecond.ofAGroup / GROUP_RATE, 1.1),
    ]),
    order && [
      atLeast("one ordered group, starts a second", order.one.perSecond, 25),
      atLeast(`${order.many.groups} ordered groups, starts a second`, order.many.perSecond, 2500),
    ],
    paused && [
      atMost("a paused group, pointers after its first hour", paused.many.pointersAfterFirstHour, 0),
      {
        measure: `read units of a sweep, ${paused.many.messages} paused`,
        figure: paused.many.lastSweep.readUnits,
        target: `calls and units as with ${paused.few.messages}`,
        met: isDeepStrictEqual(paused.few.lastSweep, paused.many.lastSweep),
      },
    ],
    rows && atMost(`rows left of ${rows.groups} groups`, rows.rowsLeft, 0),
  ].flatMap((some) => some ?? []);
}
