import type { Outcome, RawEnvelope } from "../../api/envelope.ts";
import { Refusal } from "../../base/errors.ts";
import { isNamedBy, leaveLine, lineUpIfOrdered, requeueIfOrdered } from "../lines/tickets.ts";
import { arm, close, type Draft, end, note, postpone } from "../record/draft.ts";
import { afterDowntime, latestBy, messageDueAtMsOf } from "../record/firings.ts";
import {
  type Delivery,
  idempotencyKeyOf,
  isFinished,
  isInLine,
  type MessageRecord,
  owesReport,
} from "../record/record.ts";
import { closedUntilMs } from "../record/windows.ts";
import { die, endAttempt, isOvertaken } from "./outcome.ts";
import { joinSubscriptions } from "./subscriptions.ts";

// The claim and finish that every kind of subscription shares.

export interface Claim {
  leaseMs: number;
  holder: "company" | "alone" | "pull";
  /** The group by which the limits were judged, and the key that they chose. With others by now, nothing is claimed. */
  group?: string | undefined;
  key?: string | undefined;
  /** Its line has counted it against the group's concurrency. */
  hasPlace?: boolean | undefined;
  /** It may be claimed this long before its time. The claimer must then wait for that. */
  aheadMs?: number | undefined;
}

/** Takes the lease, whose id is the draft's nonce, if an attempt may start. */
export function claim(
  draft: Draft,
  delivery: Delivery,
  { leaseMs, holder, group, key, hasPlace = false, aheadMs = 0 }: Claim,
): void {
  const { message, nowMs } = draft;
  const isChosen = key === undefined ? !isInLine(delivery) : isNamedBy(message, delivery, key);
  if (group !== message.group || !isChosen || !passOver(draft, delivery, aheadMs)) return;
  if (key !== undefined) leaveLine(draft, delivery, key, hasPlace);
  delivery.attempts += 1;
  delivery.hurried = undefined;
  delivery.awaitsWindow = undefined;
  const sinceMs = Math.max(nowMs, delivery.nextAtMs);
  delivery.lease = {
    id: draft.nonce,
    sinceMs,
    untilMs: sinceMs + leaseMs,
    serial: delivery.serial,
    holder,
  };
}

/**
 * Puts off a due firing whose window is closed, and moves on from one that is too late to run. Answers whether there is
 * still an attempt to make.
 */
export function passOver(draft: Draft, delivery: Delivery, aheadMs = 0): boolean {
  const { ticket, serial } = delivery;
  if (!isClaimable(draft.message, delivery, draft.nowMs + aheadMs) || waitForWindow(draft, delivery)) return false;
  if (delivery.attempts === 0) {
    if (!ticket?.isCaughtUp) skipMissed(draft, delivery);
  } else if (delivery.state === "retrying" && delivery.failures && isOvertaken(draft, delivery, draft.nowMs)) {
    die(draft, delivery, delivery.lastError?.text ?? "Still failing when the next firing was due.");
  }
  // A new subscription may have had no firing to join until now.
  if (delivery.serial !== serial) joinSubscriptions(draft);
  if (delivery.serial !== serial && requeueIfOrdered(draft, delivery)) return false;
  return isClaimable(draft.message, delivery, draft.nowMs + aheadMs);
}

export function finish(draft: Draft, delivery: Delivery | undefined, leaseId: string, outcome: Outcome): void {
  const settled = `${leaseId}:${outcome.kind}`;
  if (delivery?.settled === settled) return;
  const held = heldBy(delivery, leaseId);
  if (held.lease?.holder === "pull") held.settled = settled;
  // By a slower clock than the claimer's, its error would seem to be an earlier firing's.
  draft.nowMs = Math.max(draft.nowMs, held.lease?.sinceMs ?? 0);
  endAttempt(draft, held, outcome);
}

export function extend(draft: Draft, delivery: Delivery | undefined, leaseId: string, leaseMs: number): void {
  const { lease } = heldBy(delivery, leaseId);
  if (lease) lease.untilMs = draft.nowMs + leaseMs;
}

/** Takes back a claim whose attempt never started. */
export function release(delivery: Delivery, leaseId: string): void {
  if (delivery.lease?.id !== leaseId) return;
  if (delivery.lease.serial === delivery.serial) delivery.attempts -= 1;
  delivery.lease = undefined;
}

export function envelopeOf(
  topic: string,
  message: MessageRecord,
  delivery: Delivery,
  body: string,
  original?: MessageRecord,
): RawEnvelope {
  const { firing } = delivery;
  return {
    topic,
    id: message.of?.id ?? message.id,
    body,
    dueAt: new Date(firing.dueAtMs).toISOString(),
    messageDueAt: new Date(messageDueAtMsOf(message, firing, original)).toISOString(),
    attempt: delivery.attempts,
    version: message.version,
    tags: message.tags?.names ?? [],
    ...(message.group !== undefined && { group: message.group }),
    ...(firing.reminder !== undefined && { reminder: firing.reminder }),
    ...(firing.occurrence && { occurrence: firing.occurrence.number }),
    ...(message.of?.replay && { replay: true }),
    idempotencyKey: idempotencyKeyOf(message, delivery),
    ...(message.traceparent !== undefined && { traceparent: message.traceparent }),
  };
}

export function leaseLost(): Refusal {
  return new Refusal(
    "lease-lost",
    "This lease is over: it was settled already, or it ran out and the message has moved on. Nothing was changed.",
  );
}

function heldBy(delivery: Delivery | undefined, leaseId: string): Delivery {
  if (delivery?.lease?.id !== leaseId) throw leaseLost();
  return delivery;
}

function isClaimable(message: MessageRecord, delivery: Delivery, byMs: number): boolean {
  return !isFinished(delivery.state) && !delivery.lease && !owesReport(message, delivery) && delivery.nextAtMs <= byMs;
}

/** Answers whether it has to. In an ordered group it keeps its time, and so its order, and its whole line waits. */
function waitForWindow(draft: Draft, delivery: Delivery): boolean {
  const { topic, message, nowMs } = draft;
  const opensAtMs = closedUntilMs(topic, delivery.subscription, message, Math.max(nowMs, delivery.nextAtMs));
  if (opensAtMs === undefined) return false;
  if (lineUpIfOrdered(draft, delivery)) return true;
  postpone(delivery, opensAtMs);
  delivery.awaitsWindow = true;
  return true;
}

function skipMissed(draft: Draft, delivery: Delivery): void {
  const { schedule } = draft.message;
  // One that was fired early has a time that may still come.
  const made = { closedMs: [...(delivery.closedMs ?? []), delivery.firing.occurrence?.atMs ?? 0] };
  const firing = afterDowntime(schedule, delivery.firing, draft.nowMs, made);
  if (firing === delivery.firing) return;
  close(draft, delivery);
  note(draft, "missed", delivery, `from occurrence ${delivery.firing.occurrence?.number}`);
  arm(draft, delivery, firing ?? latestBy(schedule, delivery.firing, draft.nowMs, made));
  if (!firing) end(draft, delivery, "expired");
}
