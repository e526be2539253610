import { MINUTE_MS, OVERDUE_AFTER_MS } from "../../base/limits.ts";
import { shift } from "../../time/calendar.ts";
import {
  firstOccurrence,
  lastOccurrenceBy,
  moreThanPossible,
  type Occurrence,
  occurrenceAfter,
  offsetToKeep,
  type Series,
} from "../../time/series.ts";
import type { Delivery, Firing, MessageRecord, Repeat, Schedule } from "./record.ts";

// Which firings a schedule has, and in what order.

/** Under `missed: "skip"`, an occurrence this late was missed even if the next is not yet due. */
const SKIP_AFTER_MS = MINUTE_MS;

export function dueAtMsOf(schedule: Schedule): number {
  return schedule.startMs + spreadOffsetMs(schedule);
}

/** The time that a firing is about: for a reminder, the one that it warns of. */
export function messageDueAtMsOf(message: MessageRecord, firing: Firing): number {
  if (message.of) return message.of.messageDueAtMs;
  return firing.reminder === undefined ? firing.dueAtMs : dueAtMsOf(message.schedule);
}

export interface Arming {
  nowMs: number;
  skipPast: boolean;
  reminded: readonly string[];
}

/** Where a delivery begins after a create or a move. Undefined if nothing is left to fire. */
export function firstFiring(schedule: Schedule, { nowMs, skipPast, reminded }: Arming): Firing | undefined {
  if (schedule.repeat) {
    const first = occurrenceFiring(schedule, schedule.repeat, firstOccurrence(seriesOf(schedule, schedule.repeat)));
    if (!first || first.dueAtMs >= nowMs) return first;
    return skipPast ? skipUntil(schedule, first, nowMs) : afterDowntime(schedule, first, nowMs);
  }
  const due = { dueAtMs: dueAtMsOf(schedule) };
  if (due.dueAtMs <= nowMs) return skipPast && due.dueAtMs < nowMs ? undefined : due;
  const reminders = reminderFirings(schedule);
  const latestPastMs = reminders.findLast(({ dueAtMs }) => dueAtMs <= nowMs)?.dueAtMs;
  const overdue = reminders.find(({ dueAtMs, reminder }) => dueAtMs === latestPastMs && !reminded.includes(reminder));
  return (skipPast ? undefined : overdue) ?? reminders.find(({ dueAtMs }) => dueAtMs > nowMs) ?? due;
}

export function nextFiring(schedule: Schedule, after: Firing): Firing | undefined {
  if (schedule.repeat && after.occurrence) {
    const next = occurrenceAfter(seriesOf(schedule, schedule.repeat), after.occurrence);
    return occurrenceFiring(schedule, schedule.repeat, next);
  }
  if (after.reminder === undefined) return undefined;
  const previous = { dueAtMs: presentDueAtMs(schedule, after), reminder: after.reminder };
  return reminderFirings(schedule).find((firing) => inOrder(firing, previous) > 0) ?? { dueAtMs: dueAtMsOf(schedule) };
}

/** The firing that a delivery makes after its current one, or after a later one of its own. */
export function nextOwedFiring(schedule: Schedule, delivery: Delivery, after = delivery.firing): Firing | undefined {
  const { reminderOrder, skipsBeforeMs = 0 } = delivery;
  if (after.reminder !== undefined && reminderOrder?.includes(after.reminder)) {
    const reminders = reminderFirings(schedule);
    const names = reminderOrder.slice(reminderOrder.indexOf(after.reminder) + 1);
    const [next] = names.flatMap((name) => reminders.filter(({ reminder }) => reminder === name));
    return next ?? { dueAtMs: dueAtMsOf(schedule) };
  }
  const next = nextFiring(schedule, after);
  if (!next?.occurrence || next.dueAtMs >= skipsBeforeMs) return next;
  return skipUntil(schedule, next, skipsBeforeMs);
}

/** The first occurrence that is due at `atMs` or later. `from` is one that is due before. */
function skipUntil(schedule: Schedule, from: Firing, atMs: number): Firing | undefined {
  return nextFiring(schedule, latestBy(schedule, from, atMs - 1));
}

/** A reminder is placed by its name, since a change of the zone or its rules may have moved it since it was stored. */
export function presentDueAtMs(schedule: Schedule, firing: Firing): number {
  return (reminderFirings(schedule).find(({ reminder }) => reminder === firing.reminder) ?? firing).dueAtMs;
}

/** What to fire in place of an occurrence that has not started by `nowMs`: itself, a later one, or nothing. */
export function afterDowntime(schedule: Schedule, firing: Firing, nowMs: number): Firing | undefined {
  const missed = schedule.repeat?.missed ?? "all";
  if (missed === "all" || nowMs - firing.dueAtMs <= OVERDUE_AFTER_MS) return firing;
  const latest = latestBy(schedule, firing, nowMs);
  if (missed === "latest") return latest;
  const toleranceMs = latest === firing ? SKIP_AFTER_MS : 0;
  return nowMs - latest.dueAtMs <= toleranceMs ? latest : nextFiring(schedule, latest);
}

/** Whether this is a reminder that the schedule no longer has, or has at another time. */
export function isWithdrawn(schedule: Schedule, { reminder, dueAtMs }: Firing): boolean {
  if (reminder === undefined) return false;
  return !reminderFirings(schedule).some((each) => each.reminder === reminder && each.dueAtMs === dueAtMs);
}

/** Whether the repeat's `count` and `until` leave room for this occurrence. */
export function isWithinSeries(repeat: Repeat, { number, atMs }: Occurrence): boolean {
  return number <= (repeat.count ?? Infinity) && atMs <= (repeat.untilMs ?? Infinity);
}

/** The last occurrence that is due by `byMs`, which is `from` itself if no later one is. */
export function latestBy(schedule: Schedule, from: Firing, byMs: number): Firing {
  const { repeat } = schedule;
  if (!repeat || !from.occurrence) return from;
  const lastMs = Math.min(byMs - spreadOffsetMs(schedule), repeat.untilMs ?? Infinity);
  const maxNumber = repeat.count ?? Number.MAX_SAFE_INTEGER;
  const latest = lastOccurrenceBy(seriesOf(schedule, repeat), from.occurrence, lastMs, maxNumber);
  return latest.number === from.occurrence.number ? from : (occurrenceFiring(schedule, repeat, latest) ?? from);
}

/** The repeat's occurrence of this number, if it has one by `byMs`. */
export function numberedOccurrence(schedule: Schedule, number: number, byMs: number): Firing | undefined {
  const { repeat } = schedule;
  if (repeat && number >= moreThanPossible(seriesOf(schedule, repeat), byMs)) return undefined;
  const first = repeat && firstOccurrence(seriesOf(schedule, repeat));
  const found = first && lastOccurrenceBy(seriesOf(schedule, repeat), first, byMs, number);
  return repeat && found?.number === number ? occurrenceFiring(schedule, repeat, found) : undefined;
}

/** Whether the repeat's rule and start put an occurrence of this number at this time, whatever its `count` and `until`. */
export function isOccurrenceOf(schedule: Schedule, { occurrence }: Firing): boolean {
  const series = schedule.repeat && seriesOf(schedule, schedule.repeat);
  const first = series && firstOccurrence(series);
  if (!first || !occurrence) return false;
  const { number, atMs } = lastOccurrenceBy(series, first, occurrence.atMs, occurrence.number);
  return number === occurrence.number && atMs === occurrence.atMs;
}

function seriesOf({ startMs, timezone, anchorWallMs }: Schedule, { rule }: Repeat): Series {
  return { rule, startMs, timezone, anchorWallMs };
}

function occurrenceFiring(schedule: Schedule, repeat: Repeat, occurrence: Occurrence | undefined): Firing | undefined {
  if (!occurrence || !isWithinSeries(repeat, occurrence)) return undefined;
  const offsetMs = offsetToKeep(seriesOf(schedule, repeat), occurrence.atMs);
  return { dueAtMs: occurrence.atMs + spreadOffsetMs(schedule), occurrence: { ...occurrence, offsetMs } };
}

interface ReminderFiring {
  dueAtMs: number;
  reminder: string;
}

export function reminderFirings(schedule: Schedule): ReminderFiring[] {
  const dueAtMs = dueAtMsOf(schedule);
  return (schedule.reminders ?? [])
    .map(({ name, before }) => ({ dueAtMs: shift(dueAtMs, before, -1, schedule.timezone), reminder: name }))
    .sort(inOrder);
}

/** The names of the reminders that come before a firing, if there are any. */
export function remindersBefore(schedule: Schedule, { reminder }: Firing): string[] | undefined {
  const names = reminderFirings(schedule).map((firing) => firing.reminder);
  const earlier = reminder === undefined ? names : names.slice(0, Math.max(names.indexOf(reminder), 0));
  return earlier.length > 0 ? earlier : undefined;
}

function inOrder(a: ReminderFiring, b: ReminderFiring): number {
  return a.dueAtMs - b.dueAtMs || Number(a.reminder > b.reminder) - Number(a.reminder < b.reminder);
}

export function spreadOffsetMs(schedule: Schedule): number {
  return schedule.spread?.offsetMs ?? 0;
}
