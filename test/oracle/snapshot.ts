import { idempotencyKeyOf, type MessageRecord } from "../../lib/core/record/record.ts";
import type { Snapshot } from "./referee.ts";

/** The one place where the oracle's side knows the shape of a record. */
export function snapshotOf(message: MessageRecord): Snapshot {
  const { generation, erased, of, history, schedule } = message;
  const deliveries: Snapshot["deliveries"] = {};
  for (const delivery of message.deliveries) {
    const { subscription, state, attempts, nextAtMs, awaitsWindow, lease, firing } = delivery;
    deliveries[subscription] = {
      state,
      name: firing.reminder ?? firing.occurrence?.number,
      dueMs: firing.dueAtMs,
      nextAtMs,
      awaitsWindow,
      attempts,
      leaseId: lease?.id,
      ticket: delivery.ticket?.state,
      key: attempts > 0 ? idempotencyKeyOf(message, delivery) : undefined,
    };
  }
  return {
    life: generation,
    isErased: erased === true,
    of: of?.id,
    isReplay: of?.replay !== undefined,
    history,
    keepUntilMs: message.keepUntilMs,
    startMs: schedule.startMs,
    offsetMs: schedule.spread?.offsetMs ?? 0,
    anchorMs: schedule.anchorWallMs,
    deliveries,
  };
}
