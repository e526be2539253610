import { FINISHED_STATES, type FinishedState, type HistoryEvent, STATES, type State } from "../../api/responses.ts";
import { hexDigest } from "../../base/digest.ts";
import type { Duration } from "../../time/duration.ts";
import type { Exception } from "../../time/exceptions.ts";
import type { Occurrence, Rule } from "../../time/series.ts";

// The stored record, and what can be read off it. Records wait for years, so a change of shape needs lifting.

export interface MessageRecord {
  id: string;
  /** Random, so that a reused id shares no ETag or idempotency key with its earlier life. */
  generation: string;
  version: number;
  shard: number;
  createdAtMs: number;
  /** Of the last POST or PUT. A tombstone has none, and so matches every POST. */
  requestHash?: string;
  /** The payload's text, or where a large one is kept. */
  payload: string | { ref: string; hash: string; bytes: number };
  /** `ref` and `atMs` place the rows by which its tags and its group are found. With only a group, `names` is empty. */
  tags?: { names: string[]; ref: string; atMs: number };
  group?: string;
  url?: string;
  retry?: OwnRetry;
  traceparent?: string;
  schedule: Schedule;
  /** How many serials have been given out to firings. */
  firings: number;
  deliveries: Delivery[];
  history: HistoryEntry[];
  /** The last few callers' writes, by which a retried one recognises itself. */
  tokens: string[];
  /** Set once nothing is left to do. */
  finishedAtMs?: number;
  /** The end of retention. A pending or dead message has none. */
  keepUntilMs?: number;
  /** The highest that a write has carried. */
  sourceVersion?: number | undefined;
  /** A write gave it an `at`, which could be sent again and would fire, once a short retention has passed. */
  hasGivenTime?: true;
  /** Set where the retention is too short for either: the row stays until then, though no caller sees it. */
  rememberUntilMs?: number | undefined;
  /** Set on a dead reminder or occurrence, and on a replay. Either still reaches its handler as the original. */
  of?: {
    id: string;
    idempotencyKey: string;
    messageDueAtMs: number;
    afterCancelMs?: number | undefined;
    /** On a replay: the original's last erase when it was made, or 0. */
    replay?: { afterEraseMs: number };
  };
  /** Some firing of it has become a message of its own, by dying or by a replay, since it was last cancelled. */
  hasDeadFirings?: true;
  /** The last cancel that had dead firings to discard. It covers each whose `afterCancelMs` is lower. */
  cancelledAtMs?: number;
  /** That cancel has yet to reach them. */
  isDiscarding?: true;
  /** Set on an `onDead` notice: the message that died, and all whose payload that one had taken over. */
  noticeOf?: NoticeSource[];
  /** Set on what an erase leaves behind. Callers see no such message. */
  erased?: true;
  /** The last erase of this id. It stays when a PUT takes the id up again. */
  erasure?: Erasure;
}

export interface OwnRetry {
  attempts?: number;
  backoffMs?: number;
  maxBackoffMs?: number;
}

export interface NoticeSource {
  topic: string;
  id: string;
}

export interface Erasure {
  /** Rises with each erase. Side rows that are written later carry it in their keys, and earlier ones are deleted. */
  atMs: number;
  /** The records of deaths that were still being reported. Without `topic`, one is in this topic. */
  unreported?: { topic?: string; id: string }[];
}

export interface Schedule {
  /** The time asked for, before `spread`. For a repeat, where it begins. */
  startMs: number;
  /** The wall time that an interval keeps to, where its first occurrence was clamped or shifted. */
  anchorWallMs?: number;
  /** The `at` that a caller last gave, where a `fire` or a series' own start has made `startMs` another. */
  givenMs?: number;
  /** A PATCH has changed it, so the last PUT no longer describes it. */
  isPatched?: true;
  maxDelay?: { limit: Duration };
  /** When the first PUT that no firing had served was made, unless that one created the message. */
  sinceMs?: number;
  spread?: { withinMs: number; offsetMs: number };
  timezone?: string;
  expiresAtMs?: number;
  reminders?: { name: string; before: Duration }[];
  repeat?: Repeat;
}

export interface Repeat {
  rule: Rule;
  except?: Exception[];
  untilMs?: number;
  count?: number;
  missed: "latest" | "all" | "skip";
}

/** A reminder, an occurrence, or else the due time itself. */
export interface Firing {
  dueAtMs: number;
  reminder?: string;
  /** `atMs` is its place in the series, whatever `spread` or an early fire did to `dueAtMs`. */
  occurrence?: Place;
}

/** An occurrence's `number` runs on through every edit of its series. */
export interface Place extends Occurrence {
  /** Set after an edit: how far `number` is ahead of the count that the present rule would give. */
  shift?: number | undefined;
  /** Set by an edit: the overdue times that come next, the time to go on from after them, and the numbers it skipped. */
  next?: { owedMs?: number[] | undefined; fromMs: number; skips?: number | undefined } | undefined;
}

/** One subscription's progress through a message's firings. */
export type Delivery = DeliveryFacts & Readonly<Progress>;

/** Only `become` changes it. It is never "running", which is read off the lease, so that a claim leaves the index alone. */
export type Progress = Pending | Stopped | Spent;

/** The current firing is to be tried at `nextAtMs`. */
interface Pending {
  state: "scheduled" | "retrying";
  /** The attempts that count against the limit. */
  failures?: number | undefined;
  /** An attempt died in company, so the rest of this firing's attempts run alone. */
  alone?: true | undefined;
  spent?: never;
}

/** The current firing is still open, and a redrive or a PUT can take it up. */
interface Stopped {
  state: "dead" | "cancelled" | "expired";
  failures?: never;
  alone?: true | undefined;
  spent?: never;
}

/** The current firing is closed, and was the last. */
interface Spent {
  state: "delivered" | "cancelled" | "expired";
  failures?: never;
  alone?: never;
  spent: true;
}

/** A firing that had started when an edit put another before it. Without `reminder`, it is the due time's. */
export interface SetAside {
  reminder?: string | undefined;
  serial: number;
  attempts: number;
  failures?: number | undefined;
}

interface DeliveryFacts {
  subscription: string;
  firing: Firing;
  /** The names of the closed reminders. */
  closed?: string[] | undefined;
  /** The times that an edit could make again: the last that the series has passed, and those that were fired early. */
  closedMs?: number[] | undefined;
  setAside?: SetAside[] | undefined;
  /** Tells this firing from every other of the message, and goes into its idempotency key. */
  serial: number;
  /** Starts of this firing. */
  attempts: number;
  nextAtMs: number;
  /** `nextAtMs` is the opening of its subscription's window. */
  awaitsWindow?: true;
  /** When a writer sent the pointer for the next step itself. */
  sentAtMs?: number;
  /** Set if that pointer is the second region's to send. */
  side?: 1;
  lease?: Lease;
  ticket?: Ticket;
  /** It was written as part of a flood, and so is in line before it has to wait. */
  crowded?: true;
  /** In an ordered group, the rank of its next ticket: that of its last if it is dead, or of a write that came while it ran. */
  rank?: string;
  /** It was fired, so it goes first if it has to wait. */
  hurried?: true;
  /** The last pull lease that was settled, and how, so that its ack or nack can be repeated. */
  settled?: string;
  lastError?: { atMs: number; text: string };
  /** When its current firing was delivered, with the payload that the message has. */
  deliveredAtMs?: number | undefined;
  deaths?: Death[];
}

/** No firing has this serial. A lease gets it when its message is erased. */
export const ERASED_SERIAL = 0;

/** A delivery's standing in its waiting line. */
export interface Ticket {
  /** The sort key of its entry, and the name of its place. */
  key: string;
  /** A "dead" one holds a strict group. A "placed" one has been claimed, and holds a place instead of an entry. */
  state: "waiting" | "dead" | "placed";
  group?: string;
  /** With no group: which of several lines it is in, if not the first. */
  lane?: number;
  /** The delivery's `serial`, `attempts`, `nextAtMs` and due time when it was issued, which tell if it still fits. */
  serial: number;
  attempts: number;
  atMs: number;
  dueAtMs: number;
  /** It took the place of another ticket. */
  isReissued?: true;
  /** It was moved on to a later occurrence once already, and now runs whatever it has missed. */
  isCaughtUp?: true;
}

export interface Lease {
  id: string;
  /** An earlier format did not say. */
  sinceMs?: number;
  untilMs: number;
  /** Of the firing that was claimed. A lease outlives a replace, so this may not be the current one. */
  serial: number;
  holder: "company" | "alone" | "pull";
  /** The message has been given another payload since this attempt read it. */
  hasOldPayload?: true;
}

/**
 * A death that another record has yet to learn of. It is stored by the write that decides it and cleared once that
 * record exists, so a crash in between loses nothing, and never reports a death that did not happen.
 */
export interface Death {
  atMs: number;
  firing: Firing;
  idempotencyKey: string;
  messageDueAtMs: number;
  attempts: number;
  error: string;
  /** The firing is to be kept as a dead message of its own. */
  keep?: true;
  /** The message's `cancelledAtMs` at the time. */
  afterCancelMs?: number | undefined;
  /** It was still failing at its `expiresAt`. */
  isExpiry?: true;
  /** The topic that is to be told. */
  notify?: string;
}

/** A tuple, since every write is billed on the whole record. */
export type HistoryEntry = [
  atMs: number,
  event: HistoryEvent,
  subscription?: string | null,
  attempt?: number | null,
  detail?: string | null,
  facts?: EventFacts,
];

/** Who asked for a change, and why. */
export interface Cause {
  by?: string | undefined;
  reason?: string | undefined;
}

export interface Pause extends Cause {
  atMs: number;
}

export interface EventFacts extends Cause {
  reminder?: string | undefined;
  occurrence?: number | undefined;
  durationMs?: number | undefined;
  /** Of a webhook's answer. */
  status?: number | undefined;
}

export function isFinished(state: State): state is FinishedState {
  return (FINISHED_STATES as readonly State[]).includes(state);
}

export function findDelivery(message: MessageRecord, subscription: string): Delivery | undefined {
  return message.deliveries.find((delivery) => delivery.subscription === subscription);
}

export function unfinishedDeliveries(message: MessageRecord): Delivery[] {
  return message.deliveries.filter((delivery) => !isFinished(delivery.state));
}

export function holdsLease(delivery: Delivery, nowMs: number): boolean {
  return delivery.lease !== undefined && nowMs < delivery.lease.untilMs;
}

/** Its current firing has an attempt whose outcome is not known yet. */
export function isUnderWay({ lease, serial }: Delivery): boolean {
  return lease?.serial === serial;
}

/** Another record has yet to learn of a death or a cancel, and no attempt starts until it has. */
export function owesReport(message: MessageRecord, delivery: Delivery): boolean {
  return delivery.deaths !== undefined || message.isDiscarding === true;
}

export function deliveryState(delivery: Delivery, nowMs: number): State {
  return holdsLease(delivery, nowMs) ? "running" : delivery.state;
}

export function messageState(message: MessageRecord, nowMs: number): State {
  const states = message.deliveries.map((delivery) => deliveryState(delivery, nowMs));
  return STATES.find((state) => states.includes(state)) ?? "delivered";
}

/** When someone must next look at this delivery, if ever. */
export function wakeAtMs(message: MessageRecord, delivery: Delivery): number | undefined {
  if (delivery.deaths?.[0]) return delivery.deaths[0].atMs;
  if (message.isDiscarding) return message.cancelledAtMs;
  if (isFinished(delivery.state)) return delivery.lease?.untilMs;
  return Math.min(delivery.nextAtMs, (message.schedule.expiresAtMs ?? Infinity) + 1);
}

/** Whether its entry in a line stands for it. */
export function isInLine({ ticket, state, lease, serial, nextAtMs }: Delivery): boolean {
  if (ticket?.state === "dead") return state === "dead";
  return (
    ticket?.state === "waiting" && !isFinished(state) && !lease && ticket.serial === serial && ticket.atMs === nextAtMs
  );
}

/** Due, and in line. */
export function isWaiting(delivery: Delivery, nowMs: number): boolean {
  return isInLine(delivery) && !isFinished(delivery.state) && delivery.nextAtMs <= nowMs;
}

/** When a pointer must come for this delivery. One that is in line gets none: its line has them. */
export function pointerAtMs(message: MessageRecord, delivery: Delivery): number | undefined {
  return isInLine(delivery) && !owesReport(message, delivery) ? undefined : wakeAtMs(message, delivery);
}

export function earliestPointerMs(message: MessageRecord): number | undefined {
  const earliestMs = Math.min(...message.deliveries.map((delivery) => pointerAtMs(message, delivery) ?? Infinity));
  return earliestMs === Infinity ? undefined : earliestMs;
}

/** The message's time in the due index, and so in lists. */
export function listedAtMs(message: MessageRecord): number {
  return earliestPointerMs(message) ?? earliestWakeMs(message) ?? message.finishedAtMs ?? 0;
}

/** Undefined if nothing is left to do. */
export function earliestWakeMs(message: MessageRecord): number | undefined {
  const earliestMs = Math.min(...message.deliveries.map((delivery) => wakeAtMs(message, delivery) ?? Infinity));
  return earliestMs === Infinity ? undefined : earliestMs;
}

export function isPastExpiry(message: MessageRecord, nowMs: number): boolean {
  return nowMs > (message.schedule.expiresAtMs ?? Infinity);
}

/** It has failed for good, as a dead one has, though it cannot be redriven. */
export function hasExpiredFailing({ state, spent, attempts, firing, lastError }: Delivery): boolean {
  return state === "expired" && !spent && attempts > 0 && (lastError?.atMs ?? -Infinity) >= firing.dueAtMs;
}

/** DynamoDB's TTL runs days late, so retention is enforced on reading. */
export function isPastRetention(message: MessageRecord, nowMs: number): boolean {
  return nowMs >= (message.keepUntilMs ?? Infinity);
}

export function idempotencyKeyOf(message: MessageRecord, delivery: Delivery): string {
  return message.of?.idempotencyKey ?? hexDigest(message.generation, delivery.subscription, delivery.serial);
}

export function payloadBytes({ payload }: MessageRecord): number {
  return typeof payload === "string" ? Buffer.byteLength(payload) : payload.bytes;
}

export function etagOf(message: MessageRecord): string {
  return `"${message.generation}.${message.version}"`;
}
