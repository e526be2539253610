import { findSubscription } from "../../config/config.ts";
import { addDelivery, arm, close, type Draft, note, stop } from "../record/draft.ts";
import { latestBy, nextOwedFiring } from "../record/firings.ts";
import { type Delivery, findDelivery, isFinished, isPastExpiry, unfinishedDeliveries } from "../record/record.ts";
import { die } from "./outcome.ts";

// What becomes of a record when the config gains a subscription, or loses one.

const REMOVED = "The subscription was removed from the config.";
/** Each death is on the record until it is reported, so one write makes only a few. */
const MAX_DEATHS_AT_ONCE = 10;

/** Adds the config's new subscriptions, at the first firing that no subscription has started. */
export function joinSubscriptions(draft: Draft): void {
  const { message, topic } = draft;
  if (message.of || unfinishedDeliveries(message).length === 0) return;
  const missing = topic.subscriptions.filter(({ name }) => !findDelivery(message, name));
  if (missing.length === 0) return;
  const furthestMs = Math.max(...message.deliveries.map(({ firing }) => firing.dueAtMs));
  const leaders = message.deliveries.filter(({ firing }) => firing.dueAtMs === furthestMs);
  // One that has expired before the message has was skipped.
  const isSkipped = ({ state }: Delivery) => state === "expired" && !isPastExpiry(message, draft.nowMs);
  const started = leaders.find((each) => each.attempts > 0 || isSkipped(each));
  const leader = started ?? (leaders[0] as Delivery);
  const firing = started ? nextOwedFiring(message.schedule, started) : leader.firing;
  if (!firing) return;
  // What the leader has started is closed to those that join, as it will be to the leader.
  const past = { ...leader };
  if (started) close(draft, past);
  const { closed, closedMs } = past;
  for (const { name } of missing) Object.assign(addDelivery(draft, name, firing), { closed, closedMs });
}

/**
 * A removed subscription's firings die as they fall due, so that they can be redriven if it comes back, and it then
 * gets those that follow. One that the config lists as `dropped` is let go.
 */
export function retire(draft: Draft, delivery: Delivery): void {
  if (!isIdle(delivery)) return;
  if (isDropped(draft, delivery)) {
    letGo(draft, delivery);
    return;
  }
  for (let deaths = 0; deaths < MAX_DEATHS_AT_ONCE; deaths++) {
    if (isFinished(delivery.state) || delivery.nextAtMs > draft.nowMs) return;
    if (delivery.attempts === 0) skipToLatest(draft, delivery);
    die(draft, delivery, REMOVED);
  }
}

/**
 * Lets go of what is due at a dropped subscription, so that the message need not wait for the sweep to finish. What is
 * not due stays: old code that still has the subscription would add it again, perhaps at a firing that it has made.
 */
export function letGoOfDropped(draft: Draft): void {
  const { message, topic, nowMs } = draft;
  if (!topic.dropped || !message.deliveries.some(({ subscription }) => findSubscription(topic, subscription))) return;
  for (const delivery of message.deliveries) {
    if (isDropped(draft, delivery) && isIdle(delivery) && delivery.nextAtMs <= nowMs) letGo(draft, delivery);
  }
}

function isDropped({ topic }: Draft, { subscription }: Delivery): boolean {
  return topic.dropped?.includes(subscription) === true;
}

function isIdle({ lease, deaths, state }: Delivery): boolean {
  return !lease && !deaths && !isFinished(state);
}

/** It leaves the record, so that the message ends as its other subscriptions do. */
function letGo(draft: Draft, delivery: Delivery): void {
  const { message } = draft;
  note(draft, "cancelled", delivery, "the subscription was dropped");
  if (message.deliveries.length === 1) stop(delivery, "cancelled");
  else message.deliveries = message.deliveries.filter((other) => other !== delivery);
}

/** Occurrences that the series would not have made after downtime do not die either. */
function skipToLatest(draft: Draft, delivery: Delivery): void {
  const { schedule, of } = draft.message;
  if (of || schedule.repeat?.missed === "all") return;
  const latest = latestBy(schedule, delivery.firing, draft.nowMs, delivery);
  if (latest === delivery.firing) return;
  note(draft, "missed", delivery, `from occurrence ${delivery.firing.occurrence?.number}`);
  arm(draft, delivery, latest);
}
