import { SECOND_MS } from "../../../lib/base/limits.ts";
import type { Rate } from "../../../lib/config/config.ts";
import { HANDLER_MS } from "../../model/assumptions.ts";
import { busiestSecond, round } from "../../statistics.ts";
import type { Synthesized } from "../../synthesized.ts";
import { range } from "../../workload.ts";
import { backlogOf, tenant } from "./backlog.ts";

/** Functions are still starting before this, so it is not counted in the shares. */
const WARM_UP_SECONDS = 5;

export interface Crowd {
  groups: number;
  /** Messages with no group have a backlog too. They are under the subscription's rate alone. */
  hasUngrouped?: boolean;
}

export interface BothRates {
  /** Of the starts that the two rates allow. */
  shareUsed: number;
  /** What the least served group got, of what an equal share and its own rate allow it. */
  leastGroupShare: number;
  busiestSecond: { all: number; ofAGroup: number };
}

/** Backlogs under both the subscription's rate and each group's. None runs out. */
export async function bothRates(stack: Synthesized, crowd: Crowd, seconds: number): Promise<BothRates> {
  const { groups, hasUngrouped = false } = crowd;
  const subscription = stack.config.topics[0]?.subscriptions[0];
  const [rate, groupRate] = [perSecond(subscription?.rate), perSecond(subscription?.perGroup?.rate)];
  const groupShare = Math.min(groupRate, rate / (groups + Number(hasUngrouped)));
  const enough = (perSecond: number) => Math.ceil(1.5 * perSecond * (WARM_UP_SECONDS + seconds));
  const grouped = groups * enough(groupShare);
  const groupOf = (n: number) => (n < grouped ? tenant(n % groups) : undefined);
  const backlog = await backlogOf(stack, grouped + (hasUngrouped ? enough(rate) : 0), groupOf, HANDLER_MS);
  await backlog.simulated.clock.advanceTo(backlog.dueAtMs + (WARM_UP_SECONDS + seconds) * SECOND_MS - 1);

  const startsMs = backlog.starts.map(({ afterMs }) => afterMs);
  const ofGroups = range(groups).map((n) =>
    backlog.starts.filter(({ group }) => group === tenant(n)).map(({ afterMs }) => afterMs),
  );
  const paceOf = (timesMs: number[]) => timesMs.filter((atMs) => atMs >= WARM_UP_SECONDS * SECOND_MS).length / seconds;
  return {
    shareUsed: round(paceOf(startsMs) / (hasUngrouped ? rate : groups * groupShare), 3),
    leastGroupShare: round(Math.min(...ofGroups.map(paceOf)) / groupShare, 3),
    busiestSecond: { all: busiestSecond(startsMs), ofAGroup: Math.max(...ofGroups.map(busiestSecond)) },
  };
}

function perSecond(rate: Rate | undefined): number {
  if (!rate) throw new Error("The subscription needs both a rate and a perGroup.rate.");
  return (rate.starts * SECOND_MS) / rate.perMs;
}
