import { MINUTE_MS, SECOND_MS } from "../../../lib/base/limits.ts";
import { HANDLER_MS } from "../../model/assumptions.ts";
import { Deployment, type Distance } from "../../model/deployment.ts";
import { busiestSecond, round } from "../../statistics.ts";
import type { Synthesized } from "../../synthesized.ts";
import { creation, orderId } from "../../workload.ts";

/** Of the rate. */
const OFFERED = 1.2;

export interface Rated {
  /** Over the second half of the time, when Lambda has added its pollers. */
  perSecond: number;
  busiestSecond: number;
  conflicts: number;
  /** Calls that failed even after their retries. */
  faults: number;
}

/** Messages fall due a little faster than the subscription's rate allows, and each region has written its share. */
export async function regionRate(stack: Synthesized, distance: Distance, seconds: number): Promise<Rated> {
  const rate = stack.config.topics[0]?.subscriptions[0]?.rate;
  if (!rate) throw new Error("The subscription has no rate.");
  const apartMs = rate.perMs / rate.starts / OFFERED;
  const startsMs: number[] = [];
  let faults = 0;
  const deployment: Deployment = new Deployment(stack, distance, {
    handlerMs: HANDLER_MS,
    onEvent: ({ type }) => type === "fault" && faults++,
    onStart: () => startsMs.push(deployment.clock.nowMs() - fromMs),
  });
  const [fromMs, forMs] = [deployment.clock.nowMs() + 20.5 * MINUTE_MS, seconds * SECOND_MS];
  await deployment.preload(Math.round(forMs / apartMs), (n) =>
    creation(orderId(n), { at: fromMs + Math.floor(n * apartMs) }),
  );
  deployment.startTicks();
  await deployment.clock.advanceTo(fromMs + forMs - 1);
  return {
    perSecond: round(startsMs.filter((ms) => ms >= forMs / 2).length / (seconds / 2), 1),
    busiestSecond: busiestSecond(startsMs),
    conflicts: deployment.conflicts,
    faults,
  };
}
