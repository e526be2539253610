import type { Outcome } from "../../api/envelope.ts";
import { InvalidValue } from "../../base/errors.ts";
import { DAY_MS, MAX_YEARS_AHEAD, SECOND_MS } from "../../base/limits.ts";
import { findSubscription } from "../../config/config.ts";
import { shift } from "../../time/calendar.ts";
import { parseDuration } from "../../time/duration.ts";
import { arm, become, close, cut, type Draft, end, note, postpone, stop } from "../record/draft.ts";
import { messageDueAtMsOf, nextOwedFiring, presentDueAtMs } from "../record/firings.ts";
import {
  type Death,
  type Delivery,
  ERASED_SERIAL,
  type Firing,
  hasExpiredFailing,
  idempotencyKeyOf,
  isFinished,
  isUnderWay,
} from "../record/record.ts";
import { closedForMs } from "../record/windows.ts";
import { backoffMs, retryPolicy } from "./retry-wait.ts";

// What the end of an attempt does to its delivery.

const MAX_ERROR_LENGTH = 500;
/** A snooze spends no attempt, so this is what bounds a handler that snoozes without end. */
const MIN_SNOOZE_MS = SECOND_MS;
const SNOOZED_TOO_LONG = "Snoozed until after the next firing.";

/** Releases the delivery's lease, and records how its attempt ended. */
export function endAttempt(draft: Draft, delivery: Delivery, outcome: Outcome): void {
  const isCurrent = isUnderWay(delivery);
  const isErased = delivery.lease?.serial === ERASED_SERIAL;
  const { sinceMs, untilMs = Infinity, hasOldPayload } = delivery.lease ?? {};
  const durationMs = sinceMs === undefined ? undefined : Math.max(0, Math.min(draft.nowMs, untilMs) - sinceMs);
  draft.ending = isErased ? undefined : { durationMs, status: outcome.status };
  delivery.lease = undefined;
  if (isCurrent && outcome.kind === "done") {
    delivery.deliveredAtMs = hasOldPayload ? undefined : draft.nowMs;
    succeed(draft, delivery);
  } else if (isCurrent && !isFinished(delivery.state) && outcome.kind !== "done") {
    setBack(draft, delivery, outcome);
  } else {
    // Replaced, cancelled or erased meanwhile: the outcome changes nothing. An error may quote an erased payload.
    const error = "error" in outcome && !isErased ? outcome.error : undefined;
    const event = outcome.kind === "done" ? "delivered" : outcome.kind === "snooze" ? "snoozed" : "failed";
    if (isCurrent && error !== undefined) keepError(draft, delivery, error);
    if (isCurrent) note(draft, event, delivery, error);
    else note(draft, event, delivery, `an earlier version${error === undefined ? "" : `: ${error}`}`, null);
  }
}

/** The firing that follows the current one. A dead firing that is kept by itself has none. */
export function followingFiring(draft: Draft, delivery: Delivery): Firing | undefined {
  return draft.message.of ? undefined : nextOwedFiring(draft.message.schedule, delivery);
}

/** Ends the current firing as dead. A reminder or occurrence is kept apart, and the delivery goes on. */
export function die(draft: Draft, delivery: Delivery, error: string): void {
  const { firing } = delivery;
  const keep = !draft.message.of && (firing.reminder !== undefined || firing.occurrence !== undefined);
  const notify = findSubscription(draft.topic, delivery.subscription)?.onDead;
  keepError(draft, delivery, error);
  note(draft, "dead", delivery, error);
  if (keep || notify !== undefined) recordDeath(draft, delivery, { keep: keep || undefined, notify });
  if (keep) moveOn(draft, delivery, "expired");
  else stop(delivery, "dead");
}

/** One that was still failing is reported as a death is. */
export function expire(draft: Draft, delivery: Delivery): void {
  stop(delivery, "expired");
  const hasFailed = hasExpiredFailing(delivery);
  note(draft, "expired", delivery, hasFailed ? delivery.lastError?.text : undefined);
  const notify = findSubscription(draft.topic, delivery.subscription)?.onDead;
  if (hasFailed && notify !== undefined) recordDeath(draft, delivery, { notify, isExpiry: true });
}

/** Moves a death that was counted long ago to a record of its own, so that the delivery can go on to later firings. */
export function keepApart(draft: Draft, delivery: Delivery): void {
  recordDeath(draft, delivery, { keep: true });
  end(draft, delivery, "expired");
}

function recordDeath(
  { message, nowMs }: Draft,
  delivery: Delivery,
  reports: Pick<Death, "keep" | "notify" | "isExpiry">,
): void {
  const { attempts, lastError } = delivery;
  const { occurrence } = delivery.firing;
  const firing = { ...delivery.firing, occurrence: occurrence && { number: occurrence.number, atMs: occurrence.atMs } };
  const idempotencyKey = idempotencyKeyOf(message, delivery);
  const messageDueAtMs = messageDueAtMsOf(message, firing);
  const death = { atMs: nowMs, firing, idempotencyKey, messageDueAtMs, attempts, error: lastError?.text ?? "" };
  delivery.deaths = [...(delivery.deaths ?? []), { ...death, ...reports, afterCancelMs: message.cancelledAtMs }];
  if (reports.keep) message.hasDeadFirings = true;
}

export function keepError(draft: Draft, delivery: Delivery, error: string): void {
  delivery.lastError = { atMs: draft.nowMs, text: cut(error, MAX_ERROR_LENGTH) };
}

function succeed(draft: Draft, delivery: Delivery): void {
  const wasCancelled = delivery.state === "cancelled";
  const { reminder } = delivery.firing;
  note(draft, "delivered", delivery, reminder === undefined ? undefined : `reminder ${reminder}`);
  if (delivery.attempts === 1) delivery.lastError = undefined;
  moveOn(draft, delivery, "delivered");
  if (wasCancelled && !delivery.spent) stop(delivery, "cancelled");
}

export function moveOn(draft: Draft, delivery: Delivery, ifLast: "delivered" | "expired"): void {
  const next = followingFiring(draft, delivery);
  close(draft, delivery);
  if (next) arm(draft, delivery, next);
  else end(draft, delivery, ifLast);
}

function setBack(draft: Draft, delivery: Delivery, outcome: Exclude<Outcome, { kind: "done" }>): void {
  if (outcome.kind === "fail") {
    die(draft, delivery, outcome.error);
  } else if (outcome.kind === "interrupted") {
    become(delivery, { state: "retrying", failures: delivery.failures, alone: true });
    retryAt(draft, delivery, draft.nowMs, outcome.error);
  } else {
    const atMs = outcome.delay === undefined ? undefined : readDelay(draft, outcome.delay);
    if (atMs instanceof InvalidValue) charge(draft, delivery, `Bad delay for ${outcome.kind}: ${atMs.message}`);
    else if (outcome.kind === "retry") charge(draft, delivery, outcome.error, atMs, outcome.minWaitMs);
    else snooze(draft, delivery, Math.max(atMs ?? 0, draft.nowMs + MIN_SNOOZE_MS));
  }
}

function charge(draft: Draft, delivery: Delivery, error: string, askedAtMs?: number, minWaitMs = 0): void {
  const failures = (delivery.failures ?? 0) + 1;
  become(delivery, { state: "retrying", failures, alone: delivery.alone });
  // A subscription that this config does not know has no limit here: its own consumer, or the sweeper, will judge it.
  const subscription = findSubscription(draft.topic, delivery.subscription);
  const retry = subscription && retryPolicy(subscription.retry, draft.message.retry);
  const atMs = askedAtMs ?? draft.nowMs + Math.max(retry ? backoffMs(retry, failures, draft.jitter) : 0, minWaitMs);
  if (failures >= (retry?.attempts ?? Infinity) || isOvertaken(draft, delivery, atMs)) die(draft, delivery, error);
  else retryAt(draft, delivery, atMs, error);
}

function retryAt(draft: Draft, delivery: Delivery, atMs: number, error: string): void {
  keepError(draft, delivery, error);
  note(draft, "failed", delivery, error);
  // It may have been moved while it ran.
  postpone(delivery, Math.max(atMs, delivery.firing.dueAtMs));
}

function snooze(draft: Draft, delivery: Delivery, atMs: number): void {
  if (isOvertaken(draft, delivery, atMs)) {
    die(draft, delivery, SNOOZED_TOO_LONG);
    return;
  }
  note(draft, "snoozed", delivery);
  become(delivery, { state: "scheduled", failures: delivery.failures, alone: delivery.alone });
  postpone(delivery, Math.max(atMs, delivery.firing.dueAtMs));
}

/** An edit can add a firing before the time that a retry or a snooze is waiting for. */
export function dieIfNowOvertaken(draft: Draft, delivery: Delivery): void {
  const { attempts, lease, nextAtMs, state, lastError } = delivery;
  if (isFinished(state) || attempts === 0 || lease || nextAtMs <= draft.nowMs || delivery.awaitsWindow) return;
  if (!isOvertaken(draft, delivery, nextAtMs)) return;
  die(draft, delivery, state === "retrying" && lastError ? lastError.text : SNOOZED_TOO_LONG);
}

/**
 * Whether an attempt at `atMs` would hold up the following firing. Reminders that tie do not overtake each other, and a
 * firing gets back the time for which its window has been closed.
 */
export function isOvertaken(draft: Draft, delivery: Delivery, atMs: number): boolean {
  const { schedule } = draft.message;
  let next = followingFiring(draft, delivery);
  if (!next) return false;
  const ownMs = [delivery.firing.dueAtMs, presentDueAtMs(schedule, delivery.firing)];
  while (next?.reminder !== undefined && ownMs.includes(next.dueAtMs)) next = nextOwedFiring(schedule, delivery, next);
  if (!next || next.dueAtMs > atMs) return false;
  const { topic, message, nowMs } = draft;
  return next.dueAtMs + closedForMs(topic, delivery.subscription, message, delivery.firing.dueAtMs, nowMs) <= atMs;
}

function readDelay(draft: Draft, delay: string | number): number | InvalidValue {
  try {
    const atMs = shift(draft.nowMs, parseDuration(delay), 1, draft.message.schedule.timezone);
    return Math.min(atMs, draft.nowMs + MAX_YEARS_AHEAD * 365 * DAY_MS);
  } catch (error) {
    if (error instanceof InvalidValue) return error;
    throw error;
  }
}
