import { HOUR_MS, MINUTE_MS, SECOND_MS } from "../../../lib/base/limits.ts";
import { HANDLER_MS } from "../../model/assumptions.ts";
import { Deployment } from "../../model/deployment.ts";
import { round } from "../../statistics.ts";
import type { Synthesized } from "../../synthesized.ts";
import { creation, orderId } from "../../workload.ts";

export type Loss = "nothing" | "the region" | "its consumers";

/** Seconds after the due time. */
export interface Recovery {
  firstSeconds: number;
  lastSeconds: number;
  /** Starts beyond one for each message. */
  repeats: number;
}

/** One region has written a backlog that is due at one instant, and holds its pointers. A second before that, it fails. */
export async function regionLoss(
  stack: Synthesized,
  distance: number,
  loss: Loss,
  messages: number,
): Promise<Recovery> {
  const startsMs: number[] = [];
  const started = new Set<string>();
  const deployment = new Deployment(stack, distance, {
    handlerMs: HANDLER_MS,
    onStart(latenessMs, { id }) {
      started.add(id);
      startsMs.push(latenessMs);
    },
  });
  const { clock } = deployment;
  const writer = deployment.stackFor(0);
  // The worst phase: the writer has just swept, and one of the survivor's sweeps just fails to find them overdue.
  const dueAtMs = clock.nowMs() + 20 * MINUTE_MS + 3 * SECOND_MS;
  await writer.preload(messages, (n) => creation(orderId(n), { at: dueAtMs }));
  deployment.startTicks();
  await clock.advanceTo(dueAtMs - SECOND_MS);
  if (loss !== "nothing") writer.loseConsumers();
  if (loss === "the region") writer.stopTicks();

  while (started.size < messages) {
    if (clock.nowMs() > dueAtMs + HOUR_MS) throw new Error(`Only ${started.size} of ${messages} messages started.`);
    await clock.advance(SECOND_MS);
  }
  const secondsAt = (position: number) => round((startsMs.at(position) ?? 0) / SECOND_MS, 1);
  return { firstSeconds: secondsAt(0), lastSeconds: secondsAt(-1), repeats: startsMs.length - messages };
}
