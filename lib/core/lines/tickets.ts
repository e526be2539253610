import { digest, digestBelow } from "../../base/digest.ts";
import { MINUTE_MS } from "../../base/limits.ts";
import { findSubscription } from "../../config/config.ts";
import type { Draft, RuleContext } from "../record/draft.ts";
import { dueAtMsOf } from "../record/firings.ts";
import {
  type Delivery,
  findDelivery,
  holdsLease,
  isFinished,
  isInLine,
  type MessageRecord,
  type Ticket,
} from "../record/record.ts";
import { closedUntilMs } from "../record/windows.ts";
import { batchSizeOf, VISITS_A_SECOND } from "./batch-size.ts";
import { isInCrowd } from "./crowds.ts";
import { isLimited, type Limits, limitsOf } from "./limits.ts";
import { perSecond } from "./rate.ts";

// Which deliveries stand in a line, and where. Every write ends by applying these rules, so no other rule needs to.

const TIME_DIGITS = 14;
const RANK_DIGITS = 11;
const FRONT_MS = 0;
const MAX_LANES = 32;

/** Voids each ticket that no longer fits its delivery, and issues one to each that is in line before it has to wait. */
export function updateTickets(draft: Draft, mayIssue = true): void {
  for (const delivery of draft.message.deliveries) {
    const { ticket } = delivery;
    const limits = limitsFor(draft, delivery);
    // One that is replaced while it runs gets its ticket when the attempt ends, but goes by this write.
    const isReplaced = delivery.lease !== undefined && delivery.lease.serial !== delivery.serial;
    if (isReplaced && limits.ordered && draft.rank !== undefined) delivery.rank = rankDigits(draft.rank);
    // A firing that is moved while it runs has started, and so keeps its place.
    if (ticket && delivery.lease && delivery.serial === ticket.serial)
      ticket.dueAtMs = orderTimeOf(draft.message, delivery);
    if (ticket && isValid(draft, delivery, ticket, limits)) continue;
    delivery.ticket = undefined;
    if (ticket && limits.ordered && delivery.state === "dead") delivery.rank = rankIn(ticket);
    if (!mayIssue || !isLimited(limits)) continue;
    if (!limits.ordered && isInCrowd(draft.crowds, draft.message, limits, draft.nowMs)) delivery.crowded = true;
    if (limits.ordered || delivery.crowded) issue(draft, delivery, limits, ticket);
  }
}

/** Puts a due delivery in line, or back in line, because a limit or its group's pause has just turned it away. */
export function lineUp(draft: Draft, delivery: Delivery): void {
  if (!delivery.lease && !isInLine(delivery) && delivery.nextAtMs <= draft.nowMs) reissue(draft, delivery);
}

/** Its window is closed. One that is in line already may have been given a place, which a new ticket frees. */
export function lineUpIfOrdered(draft: Draft, delivery: Delivery): boolean {
  if (!limitsFor(draft, delivery).ordered) return false;
  reissue(draft, delivery);
  return true;
}

function reissue(draft: Draft, delivery: Delivery): void {
  const { ticket } = delivery;
  delivery.ticket = undefined;
  issue(draft, delivery, limitsFor(draft, delivery), ticket);
  // A head that has started keeps its place before all that were written since, however often it is turned away.
  const wasFirst = ticket?.serial === delivery.serial && isAtFront(ticket.key);
  const isFirst = wasFirst || (ticket && hasStarted(delivery, ticket));
  if (isFirst && delivery.ticket) moveToFront(delivery.ticket);
}

/**
 * A series that skips to a later occurrence takes that one's place in an ordered group. It does so only once, or one
 * whose line is longer than its interval would never run.
 */
export function requeueIfOrdered(draft: Draft, delivery: Delivery): boolean {
  if (!limitsFor(draft, delivery).ordered) return false;
  updateTickets(draft);
  if (delivery.ticket?.state === "waiting") delivery.ticket.isCaughtUp = true;
  return true;
}

/** A fired delivery goes first if it has to wait, unless its group is ordered. */
export function hurry(draft: Draft, delivery: Delivery): void {
  const limits = limitsFor(draft, delivery);
  // A group's own limits are not known here.
  const mayWait = isInLine(delivery) || isLimited(limits) || draft.message.group !== undefined;
  if (mayWait && !limits.ordered) delivery.hurried = true;
}

/**
 * What a choice and a place name a delivery's next attempt by. One that has no ticket gets this key with its claim. Any
 * change that could make the claim wrong changes the key, and it never changes back.
 */
export function keyOf(message: MessageRecord, { ticket, serial, attempts, nextAtMs }: Delivery): string {
  const { generation, version, createdAtMs } = message;
  return (
    ticket?.key ??
    timeDigits(nextAtMs) + rankDigits(createdAtMs * 1000) + digest(8, message.id, generation, version, serial, attempts)
  );
}

/** A choice outlasts the delivery's first entering a line, which changes nothing about the attempt. */
export function isNamedBy(message: MessageRecord, delivery: Delivery, key: string): boolean {
  const { ticket } = delivery;
  const isJustInLine = ticket?.state === "waiting" && !ticket.isReissued;
  return (
    key === keyOf(message, delivery) || (isJustInLine && key === keyOf(message, { ...delivery, ticket: undefined }))
  );
}

/** A place lasts for as long as this holds, so a crash leaks none. */
export function holdsPlace(message: MessageRecord, subscription: string, key: string): boolean {
  const delivery = findDelivery(message, subscription);
  return !!delivery && isNamedBy(message, delivery, key) && (!!delivery.ticket || !isFinished(delivery.state));
}

/** It has been chosen. From here on it has pointers of its own, and the sweep repairs it like any other. */
export function leaveLine({ message }: Draft, delivery: Delivery, key: string, hasPlace: boolean): void {
  const ticket = delivery.ticket ?? ticketFor(message, delivery, key, "placed");
  delivery.ticket = hasPlace ? { ...ticket, key, state: "placed" } : undefined;
}

/** The time by which the entry with this key is sorted. It is due from then on. */
export function timeOfTicket(key: string): number {
  return Number(key.slice(0, TIME_DIGITS));
}

/** The entry with this key goes before all others, whatever its time. */
export function isAtFront(key: string): boolean {
  return timeOfTicket(key) === FRONT_MS;
}

/** The time that a group is ordered by. A dead firing that is moved keeps its firing, but takes the new time. */
export function orderTimeOf(message: MessageRecord, { firing }: Delivery): number {
  return message.of ? dueAtMsOf(message.schedule) : firing.dueAtMs;
}

/** In an ordered line: it has started, and a rate or a pause has sent it back to the front for its next attempt. */
export function keepsFront(message: MessageRecord, subscription: string): boolean {
  const ticket = findDelivery(message, subscription)?.ticket;
  return ticket?.state === "waiting" && ticket.attempts > 0 && isAtFront(ticket.key);
}

/** It holds a place that it will not use. Only in an ordered group is one kept between attempts. */
export function isIdleHolder(delivery: Delivery, { ordered }: Limits, nowMs: number): boolean {
  const isBetweenAttempts = delivery.ticket !== undefined && !delivery.lease && hasStarted(delivery, delivery.ticket);
  return isAbandoned(delivery, nowMs) || (!ordered && isBetweenAttempts);
}

/**
 * Its attempt died after the message was put off. No claim will come to end that lease, which keeps its place and keeps
 * it from entering a line.
 */
export function isAbandoned(delivery: Delivery, nowMs: number): boolean {
  return delivery.lease !== undefined && !holdsLease(delivery, nowMs) && delivery.nextAtMs > nowMs;
}

function limitsFor({ topic, message }: Draft, { subscription }: Delivery): Limits {
  return limitsOf(findSubscription(topic, subscription), message.group);
}

function hasStarted(delivery: Delivery, ticket: Ticket): boolean {
  return delivery.attempts > ticket.attempts;
}

function isValid({ message, topic }: Draft, delivery: Delivery, ticket: Ticket, { ordered }: Limits): boolean {
  // In a deploy, a writer may not know the subscription yet, and must not let its order go.
  const isUnknown = !findSubscription(topic, delivery.subscription);
  const isStrict = ordered === "strict" || isUnknown;
  const isSameGroup = ticket.group === message.group;
  if (ticket.state === "waiting") return isInLine(delivery) && isSameGroup && !(delivery.hurried && !ordered);
  if (ticket.state === "dead") return isInLine(delivery) && isSameGroup && isStrict;
  // A running attempt counts against its group's limit, even if its message is replaced or cancelled meanwhile.
  if (delivery.lease) return true;
  // A dead reminder or occurrence takes over the head once its own record exists.
  if (isStrict && delivery.deaths?.some(({ keep }) => keep)) return true;
  if (isFinished(delivery.state) || ticket.serial !== delivery.serial || !isSameGroup) return false;
  if (!hasStarted(delivery, ticket)) return ticket.atMs === delivery.nextAtMs;
  return (ordered !== undefined || isUnknown) && ticket.dueAtMs === orderTimeOf(message, delivery);
}

function issue(draft: Draft, delivery: Delivery, { ordered }: Limits, previous: Ticket | undefined): void {
  const { message, nowMs } = draft;
  const isHolding = delivery.state === "dead" && ordered === "strict";
  if (delivery.lease || (isFinished(delivery.state) && !isHolding)) return;
  const { nextAtMs } = delivery;
  const dueAtMs = orderTimeOf(message, delivery);
  const timeMs = ordered && nextAtMs <= nowMs ? Math.min(dueAtMs, nextAtMs) : nextAtMs;
  const rank = rankFor(draft, delivery, previous);
  // New for each try of a write, so that an entry which was found stale can never come alive.
  const unique = digest(8, draft.nonce, draft.jitter, message.id, previous?.key);
  const key = timeDigits(timeMs) + rank + unique;
  const lane = message.group === undefined ? digestBelow(lanesOf(draft, delivery), unique) : 0;
  const state = isHolding ? "dead" : "waiting";
  delivery.ticket = {
    ...ticketFor(message, delivery, key, state),
    lane: lane || undefined,
    isReissued: previous && true,
  };
  if (isHolding || delivery.hurried) moveToFront(delivery.ticket);
  delivery.hurried = undefined;
  if (!isHolding) delivery.rank = undefined;
}

/** Messages with no group are split over twice the lines that could just keep up with the subscription's rate. */
function lanesOf({ topic }: Draft, delivery: Delivery): number {
  const subscription = findSubscription(topic, delivery.subscription);
  if (!subscription?.rate) return 1;
  const needed = perSecond(subscription.rate) / VISITS_A_SECOND / batchSizeOf(subscription, topic.precision);
  return Math.min(MAX_LANES, Math.ceil(2 * needed));
}

function ticketFor(message: MessageRecord, delivery: Delivery, key: string, state: Ticket["state"]): Ticket {
  const { serial, attempts, nextAtMs: atMs } = delivery;
  return { key, state, group: message.group, serial, attempts, atMs, dueAtMs: orderTimeOf(message, delivery) };
}

/** A caller's write ranks a message anew, except a redrive, after which it goes before all that were behind it. */
function rankFor({ message, events, rank }: Draft, delivery: Delivery, previous: Ticket | undefined): string {
  if (events.some(([, event]) => event === "redriven")) return delivery.rank ?? rankDigits(message.createdAtMs);
  if (rank !== undefined) return rankDigits(rank);
  return delivery.rank ?? (previous ? rankIn(previous) : rankDigits(message.createdAtMs * 1000));
}

function rankDigits(rank: number): string {
  return rank.toString(36).padStart(RANK_DIGITS, "0");
}

function rankIn({ key }: Ticket): string {
  return key.slice(TIME_DIGITS, TIME_DIGITS + RANK_DIGITS);
}

function moveToFront(ticket: Ticket): void {
  ticket.key = timeDigits(FRONT_MS) + ticket.key.slice(TIME_DIGITS);
}

function timeDigits(atMs: number): string {
  return String(Math.max(FRONT_MS, atMs)).padStart(TIME_DIGITS, "0");
}

export interface IssuedTicket {
  subscription: string;
  ticket: Ticket;
}

/** What one write does to the lines. */
export interface TicketChanges {
  /** Each needs its entry before the record is written. */
  entered: IssuedTicket[];
  /** Their entries are of no more use. */
  left: IssuedTicket[];
  /** Each may have held a place, or the head of a line. */
  voided: IssuedTicket[];
}

export function ticketChanges(before: MessageRecord | undefined, after: MessageRecord | undefined): TicketChanges {
  const [old, current] = [ticketsOf(before), ticketsOf(after)];
  const twin = ({ subscription, ticket }: IssuedTicket, others: IssuedTicket[]) =>
    others.find((other) => other.subscription === subscription && other.ticket.key === ticket.key)?.ticket;
  const hasEntry = (ticket: Ticket | undefined) => ticket !== undefined && ticket.state !== "placed";
  return {
    entered: current.filter((each) => hasEntry(each.ticket) && !twin(each, old)),
    left: old.filter((each) => hasEntry(each.ticket) && !hasEntry(twin(each, current))),
    voided: old.filter((each) => !twin(each, current)),
  };
}

/**
 * An ordered line rests until the window of its first message opens. If a caller takes that message away, or changes its
 * zone, another may start sooner. Each of these is an entry at the front that stands for nothing. Stored before the
 * record, it has the line looked at until the write has landed, even if the writer dies or is a caller's transaction.
 */
export function nudgesFor(
  { topic, nonce, jitter, nowMs }: RuleContext,
  before: MessageRecord | undefined,
  after: MessageRecord,
): IssuedTicket[] {
  return ticketsOf(before).flatMap(({ subscription, ticket }) => {
    const isOrdered = limitsOf(findSubscription(topic, subscription), ticket.group).ordered;
    const mayBeFirst = isOrdered && ticket.state === "waiting" && ticket.atMs <= nowMs + MINUTE_MS;
    const isClosedAt = (atMs: number) => before && closedUntilMs(topic, subscription, before, atMs) !== undefined;
    if (!mayBeFirst || ![nowMs, nowMs + MINUTE_MS].some(isClosedAt)) return [];
    const isKept = findDelivery(after, subscription)?.ticket?.key === ticket.key;
    if (isKept && before?.schedule.timezone === after.schedule.timezone) return [];
    const key = timeDigits(FRONT_MS) + rankDigits(0) + digest(8, nonce, jitter, ticket.key);
    return [{ subscription, ticket: { ...ticket, key } }];
  });
}

function ticketsOf(message: MessageRecord | undefined): IssuedTicket[] {
  return message?.deliveries.flatMap(({ subscription, ticket }) => (ticket ? [{ subscription, ticket }] : [])) ?? [];
}
