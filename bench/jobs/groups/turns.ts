import { MINUTE_MS, SECOND_MS } from "../../../lib/base/limits.ts";
import { HANDLER_MS } from "../../model/assumptions.ts";
import { busiestSecond, round } from "../../statistics.ts";
import type { Synthesized } from "../../synthesized.ts";
import { range } from "../../workload.ts";
import { backlogOf, tenant } from "./backlog.ts";

export interface Turns {
  groups: number;
  perSecond: number;
  shareOfRateUsed: number;
  busiestSecond: number;
  /** In the minute where they differ most, of those that begin on each second. */
  turnsInAMinute: { fewest: number; most: number };
}

/** Groups share the subscription's rate for some minutes from when their backlogs fall due. None runs out. */
export async function turns(stack: Synthesized, groups: number, minutes: number): Promise<Turns> {
  const rate = stack.config.topics[0]?.subscriptions[0]?.rate;
  if (!rate) throw new Error("The subscription has no rate.");
  const perSecond = (rate.starts * SECOND_MS) / rate.perMs;
  const allowed = perSecond * 60 * minutes;
  const each = Math.ceil((1.5 * allowed) / groups);
  // One group's whole backlog is written before the next one's, which is the order that is least fair.
  const backlog = await backlogOf(stack, each * groups, (n) => tenant(Math.floor(n / each)), HANDLER_MS);
  await backlog.simulated.clock.advanceTo(backlog.dueAtMs + minutes * MINUTE_MS - 1);
  const { starts } = backlog;

  const windows = range(60 * (minutes - 1) + 1).map((second) => {
    const counts = new Map<string | undefined, number>(range(groups).map((n) => [tenant(n), 0]));
    for (const { group, afterMs } of starts) {
      const intoMs = afterMs - second * SECOND_MS;
      if (intoMs >= 0 && intoMs < MINUTE_MS) counts.set(group, (counts.get(group) ?? 0) + 1);
    }
    return { fewest: Math.min(...counts.values()), most: Math.max(...counts.values()) };
  });
  return {
    groups,
    perSecond,
    shareOfRateUsed: round(starts.length / allowed, 3),
    busiestSecond: busiestSecond(starts.map(({ afterMs }) => afterMs)),
    turnsInAMinute: windows.reduce((worst, next) =>
      next.most * worst.fewest > worst.most * next.fewest ? next : worst,
    ),
  };
}
