import { HOUR_MS, MINUTE_MS, SECOND_MS } from "../../lib/base/limits.ts";
import { decodePointer } from "../../lib/core/record/pointer.ts";
import { HANDLER_MS } from "../model/assumptions.ts";
import { SimulatedStack } from "../model/stack.ts";
import type { WriteLimits } from "../model/write-limits.ts";
import { percentile, round } from "../statistics.ts";
import type { Synthesized } from "../synthesized.ts";
import { creation, orderId, SUBSCRIPTION, TOPIC } from "../workload.ts";

const GIVE_UP_MS = 2 * HOUR_MS;

export interface Midnight {
  messages: number;
  /** How many pointers were in the queue before the instant, and how long before it the last was sent. */
  pointersAhead: number;
  lastPointerLeadSeconds: number;
  drainSeconds: number;
  p99LateSeconds: number;
  consumers: number;
  throttled: WriteLimits["throttled"];
}

/** Simulates small messages that are all due at one instant, from the first sweep that sees them to the last finish. */
export async function midnight(messages: number, stack: Synthesized): Promise<Midnight> {
  const finishesMs: number[] = [];
  const simulated = new SimulatedStack(stack, {
    handlerMs: HANDLER_MS,
    onEvent: ({ type }) => type === "delivered" && finishesMs.push(simulated.clock.nowMs() - dueAtMs),
  });
  const { clock, account } = simulated;
  const dueAtMs = clock.nowMs() + 30 * MINUTE_MS;
  await simulated.preload(messages, (n) => creation(orderId(n), { at: dueAtMs }));
  // The worst phase: one tick just fails to see them, so the first that does has a minute less.
  await clock.advanceTo(dueAtMs - account.config.horizonMs / 2 - SECOND_MS);
  simulated.startTicks();

  const queue = account.memory.queue(TOPIC, SUBSCRIPTION);
  // By id, or a doubled pointer would hide one that was not sent.
  const sent = new Set<string>();
  const send = queue.send.bind(queue);
  queue.send = (entries) => {
    for (const { body } of entries) sent.add(decodePointer(body).id);
    return send(entries);
  };
  while (sent.size < messages && clock.nowMs() < dueAtMs - SECOND_MS) await clock.advance(SECOND_MS);
  const ahead = { pointersAhead: sent.size, lastPointerLeadSeconds: (dueAtMs - clock.nowMs()) / SECOND_MS };
  while (finishesMs.length < messages) {
    if (clock.nowMs() > dueAtMs + GIVE_UP_MS) throw new Error(`Only ${finishesMs.length} messages were delivered.`);
    await clock.advance(SECOND_MS);
  }
  return {
    messages,
    ...ahead,
    drainSeconds: round(percentile(finishesMs, 1) / SECOND_MS),
    p99LateSeconds: round(percentile(finishesMs, 0.99) / SECOND_MS),
    consumers: simulated.consumer.instances,
    throttled: account.limits.throttled,
  };
}
