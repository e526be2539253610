import { dieIfNowOvertaken, followingFiring, markReminded } from "../attempt/outcome.ts";
import { addDelivery, arm, type Draft, note, postpone, reopen } from "../record/draft.ts";
import {
  dueAtMsOf,
  firstFiring,
  isOccurrenceOf,
  isWithdrawn,
  isWithinSeries,
  nextFiring,
  spreadOffsetMs,
} from "../record/firings.ts";
import {
  type Delivery,
  type Firing,
  isFinished,
  type MessageRecord,
  type Schedule,
  unfinishedDeliveries,
} from "../record/record.ts";
import { hasNewReminders, isSameReminder, keepWhatFollows, remindersOwed } from "./what-follows.ts";

// What a new schedule, already on the draft, does to one delivery.

export function startDelivery(draft: Draft, subscription: string, skipPast: boolean): void {
  const firing = firstFiring(draft.message.schedule, { nowMs: draft.nowMs, skipPast, reminded: [] });
  const delivery = addDelivery(draft, subscription, firing ?? dueFiring(draft));
  if (!firing) expireSkipped(draft, delivery);
}

export interface Move {
  skipPast: boolean;
  /** Set by a PATCH, after which a firing in mid-retry keeps its attempts and its idempotency key. */
  isSameMessage: boolean;
}

/** The times have changed. */
export function moveDelivery(draft: Draft, delivery: Delivery, { skipPast, isSameMessage }: Move): void {
  delivery.reminderOrder = undefined;
  delivery.skipsBeforeMs = undefined;
  const firing = (isSameMessage && carriedOver(draft, delivery)) || firstFiringOf(draft, delivery, skipPast);
  const kept = firing && isUnderWay(delivery) && continuation(draft, delivery, firing, isSameMessage);
  if (kept) {
    delivery.firing = kept;
    postpone(delivery, kept.dueAtMs);
    return;
  }
  if (delivery.lease?.serial === delivery.serial) markReminded(delivery);
  arm(draft, delivery, firing ?? dueFiring(draft));
  if (!firing) expireSkipped(draft, delivery);
}

/** The due time, or the series, is the same: no firing is made twice, and none that is waiting is lost. */
export function keepPlace(draft: Draft, delivery: Delivery, old: Schedule, skipPast: boolean): void {
  const { schedule } = draft.message;
  const { repeat } = schedule;
  const { occurrence, reminder } = delivery.firing;
  const before = { ...delivery };
  if (isFinished(delivery.state)) {
    takeUp(draft, delivery, old, skipPast);
  } else if (delivery.attempts === 0 && hasNewReminders(old, schedule)) {
    const firing = firstUnmade(draft, delivery, old, skipPast);
    if (firing && !isSameFiring(firing, delivery.firing)) arm(draft, delivery, firing);
  } else if (!draft.message.of && !isSameReminder(old, schedule, reminder) && isWithdrawn(schedule, delivery.firing)) {
    moveDelivery(draft, delivery, { skipPast, isSameMessage: !delivery.lease });
  } else if (delivery.attempts === 0 && repeat && occurrence && !isWithinSeries(repeat, occurrence)) {
    delivery.state = "expired";
    note(draft, "expired", delivery, "the series has ended");
  }
  keepWhatFollows(draft, delivery, { old, before, skipPast });
  if (!isFinished(before.state)) dieIfNowOvertaken(draft, delivery);
}

/** A series keeps its place when its spread changes. An occurrence that was started, or fired early, keeps its time. */
export function followSpread({ message }: Draft, old: Schedule): void {
  for (const delivery of unfinishedDeliveries(message)) {
    const { occurrence, dueAtMs } = delivery.firing;
    if (!occurrence || delivery.attempts > 0 || dueAtMs !== occurrence.atMs + spreadOffsetMs(old)) continue;
    delivery.firing = { ...delivery.firing, dueAtMs: occurrence.atMs + spreadOffsetMs(message.schedule) };
    if (delivery.firing.dueAtMs !== dueAtMs) postpone(delivery, delivery.firing.dueAtMs);
  }
}

/** Reopens a finished delivery if it has a firing left that it never made. */
function takeUp(draft: Draft, delivery: Delivery, old: Schedule, skipPast: boolean): void {
  const { message, nowMs } = draft;
  const { repeat, expiresAtMs = Infinity } = message.schedule;
  const { occurrence } = delivery.firing;
  const isMade = delivery.state === "delivered" || delivery.state === "dead";
  if (nowMs > expiresAtMs || (isMade && !delivery.spent)) return;

  let firing: Firing | undefined = delivery.firing;
  // It ended before the series was last moved, or the move left it nothing. What is past was never owed to it.
  if (repeat && !isOccurrenceOf(message.schedule, firing)) firing = firstFiringOf(draft, delivery, true);
  else if (delivery.spent) firing = followingFiring(draft, delivery);
  else if (repeat && occurrence && !isWithinSeries(repeat, occurrence)) return;
  if (!firing) return;
  if (!firing.occurrence || (skipPast && firing.dueAtMs < nowMs)) firing = firstUnmade(draft, delivery, old, skipPast);
  if (!firing) return;

  if (isSameFiring(firing, delivery.firing)) reopen(delivery, firing.dueAtMs);
  else arm(draft, delivery, firing);
}

function firstFiringOf({ message, nowMs }: Draft, delivery: Delivery, skipPast: boolean): Firing | undefined {
  const names = message.schedule.reminders?.map(({ name }) => name) ?? [];
  const reminded = delivery.reminded?.filter((name) => names.includes(name)) ?? [];
  delivery.reminded = reminded.length > 0 ? reminded : undefined;
  // To a writer whose clock is behind, a reminder that has only just fired would seem to be still ahead.
  const endings = message.history.filter(([, , name]) => reminded.length > 0 && name === delivery.subscription);
  const latestMs = Math.max(
    nowMs,
    ...endings.map(([atMs]) => atMs),
    skipPast ? madeUntilMs(message, delivery, nowMs) : 0,
  );
  return firstFiring(message.schedule, { nowMs: latestMs, skipPast, reminded });
}

/** An edit at the very moment of an occurrence, or by a clock that is behind, must not make that moment's again. */
function madeUntilMs({ schedule, history }: MessageRecord, delivery: Delivery, nowMs: number): number {
  const { repeat, startMs } = schedule;
  if (!repeat || !delivery.firing.occurrence || ("every" in repeat.rule && startMs >= nowMs)) return 0;
  const lastEnding = history.findLast(([, , name, attempt]) => name === delivery.subscription && attempt);
  return Math.max(lastEnding?.[0] ?? 0, delivery.attempts > 0 ? delivery.firing.dueAtMs : 0) + 1;
}

/** Under the same due time, a reminder that has fired is not made again, even if a zone now puts it a little later. */
function firstUnmade(draft: Draft, delivery: Delivery, old: Schedule, skipPast: boolean): Firing | undefined {
  const { schedule } = draft.message;
  const owed = remindersOwed(old, delivery);
  const isMade = (name: string) =>
    !owed.includes(name) && delivery.reminded?.includes(name) && isSameReminder(old, schedule, name);
  let firing = firstFiringOf(draft, delivery, skipPast);
  while (firing?.reminder !== undefined && isMade(firing.reminder)) firing = nextFiring(schedule, firing);
  return firing;
}

/** The new series' first occurrence, if it is the very firing that the delivery is at. It is owed, even if it is past. */
function carriedOver({ message: { schedule } }: Draft, { firing }: Delivery): Firing | undefined {
  if (!schedule.repeat || firing.reminder !== undefined) return undefined;
  const first = firstFiring(schedule, { nowMs: schedule.startMs, skipPast: false, reminded: [] });
  return first?.occurrence?.atMs === (firing.occurrence?.atMs ?? firing.dueAtMs) ? first : undefined;
}

function isUnderWay(delivery: Delivery): boolean {
  return delivery.attempts > 0 && !isFinished(delivery.state);
}

/** What a firing that is under way goes on as after a move, or undefined if `next` takes its place. */
function continuation(draft: Draft, delivery: Delivery, next: Firing, isSameMessage: boolean): Firing | undefined {
  const { firing } = delivery;
  if (next.occurrence) return isSameMessage && carriedOver(draft, delivery) ? next : undefined;
  // Once the due firing has started, it is too late to warn of it.
  if (firing.reminder === undefined) return isSameMessage ? { ...firing, ...dueFiring(draft) } : undefined;
  // A reminder that is under way and still past is not armed a second time, even by a PUT.
  return firing.reminder === next.reminder && (isSameMessage || next.dueAtMs <= draft.nowMs) ? next : undefined;
}

function isSameFiring(a: Firing, b: Firing): boolean {
  return a.dueAtMs === b.dueAtMs && a.reminder === b.reminder && a.occurrence?.number === b.occurrence?.number;
}

function dueFiring({ message }: Draft): Firing {
  return { dueAtMs: dueAtMsOf(message.schedule) };
}

function expireSkipped(draft: Draft, delivery: Delivery): void {
  delivery.state = "expired";
  note(draft, "expired", delivery, "already past, and skipped");
}
