import { findSubscription } from "../../config/config.ts";
import type { Draft } from "./draft.ts";
import { type Delivery, earliestPointerMs, findDelivery, isInLine, type MessageRecord, pointerAtMs } from "./record.ts";
import { storedSide } from "./regions.ts";

export interface Wake {
  subscription: string;
  atMs: number;
}

/** What a write must set in motion so that each delivery is looked at on time. The repair pass backs all of it. */
export interface Wakes {
  /** Within the horizon: the writer sends a pointer. */
  near: Wake[];
  /** Beyond it: for the sweep, and for a one-time schedule in that mode. */
  far: Wake[];
  /** Far ones behind a sibling's earlier time, which may stall and pin the index key. Each needs a row of its own. */
  hidden: Wake[];
  /** Far ones that no longer hold. */
  obsolete: Wake[];
}

/** Also marks the near deliveries as sent. A write that its caller commits later can send nothing: see `canSend`. */
export function planWakes(draft: Draft, stored: MessageRecord | undefined, canSend: boolean): Wakes {
  const { message, nowMs } = draft;
  const wakes: Wakes = { near: [], far: [], hidden: [], obsolete: [] };
  const isNear = (atMs: number) => atMs - nowMs <= draft.config.horizonMs;
  const earliestMs = earliestPointerMs(message);
  const earliestBeforeMs = stored && earliestPointerMs(stored);

  for (const delivery of message.deliveries) {
    const { subscription } = delivery;
    const before = stored && findDelivery(stored, subscription);
    const beforeMs = stored && before && pointerAtMs(stored, before);
    const atMs = pointerAtMs(message, delivery);
    const isMoved = atMs !== beforeMs;
    if (isMoved && beforeMs !== undefined && !isNear(beforeMs)) wakes.obsolete.push({ subscription, atMs: beforeMs });

    const needsPointer = isMoved || hasUsedPointer(before, delivery);
    if (needsPointer) delivery.sentAtMs = undefined;
    const isJustClaimed = delivery.lease !== undefined && delivery.lease.id !== before?.lease?.id;
    // Its line has just sent its pointer. Were its wait counted from its due time, it would be overdue while it runs.
    if (isJustClaimed && before && isInLine(before)) delivery.sentAtMs = nowMs;
    if (atMs === undefined || isJustClaimed) continue;

    const isHidden = atMs !== earliestMs;
    const isJustHidden = isHidden && beforeMs === earliestBeforeMs && delivery.sentAtMs === undefined;
    if (!needsPointer && !isJustHidden) continue;

    const wake = { subscription, atMs };
    delivery.side = storedSide(draft.side);
    if (canSend && isNear(atMs) && findSubscription(draft.topic, subscription)) {
      delivery.sentAtMs = nowMs;
      wakes.near.push(wake);
    } else {
      if (isMoved && !isNear(atMs)) wakes.far.push(wake);
      if (isHidden) wakes.hidden.push(wake);
    }
  }
  return wakes;
}

/** The wakes that no writer has sent a pointer for. */
export function unsentWakes(message: MessageRecord): Wake[] {
  return message.deliveries.flatMap((delivery) => {
    const atMs = pointerAtMs(message, delivery);
    return atMs === undefined || delivery.sentAtMs !== undefined ? [] : [{ subscription: delivery.subscription, atMs }];
  });
}

/** Even if the time is the same, the pointer for it is gone once an attempt, a firing or a report has ended. */
function hasUsedPointer(before: Delivery | undefined, delivery: Delivery): boolean {
  if (!before) return true;
  const isReleased = before.lease !== undefined && delivery.lease === undefined;
  return isReleased || before.serial !== delivery.serial || before.deaths?.length !== delivery.deaths?.length;
}
