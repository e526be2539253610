import { MINUTE_MS, OVERDUE_AFTER_MS } from "../../base/limits.ts";
import { shift } from "../../time/calendar.ts";
import {
  anyOccurrenceFrom,
  exceptedBetween,
  firstOccurrence,
  lastOccurrenceBy,
  moreThanPossible,
  type Occurrence,
  occurrenceAfter,
  offsetToKeep,
  pastExceptions,
  type Series,
} from "../../time/series.ts";
import type { Delivery, Firing, MessageRecord, Place, Repeat, Schedule } from "./record.ts";

// Which firings a schedule has, and in what order.

/** Under `missed: "skip"`, an occurrence this late was missed even if the next is not yet due. */
const SKIP_AFTER_MS = MINUTE_MS;

export type OccurrenceFiring = Firing & { occurrence: Place };
/** A delivery, for the occurrences that it must not make again: the closed ones, and the one that it is at. */
type Made = Partial<Pick<Delivery, "closedMs" | "firing">>;

export function dueAtMsOf(schedule: Schedule): number {
  return schedule.startMs + spreadOffsetMs(schedule);
}

export function spreadOffsetMs(schedule: Schedule): number {
  return schedule.spread?.offsetMs ?? 0;
}

/** The time that a firing is about: for a reminder, the one that it warns of. */
export function messageDueAtMsOf(message: MessageRecord, firing: Firing, original?: MessageRecord): number {
  // A redriven reminder warns of the date that its message has now.
  const isRedriven = message.of && !message.of.replay && firing.reminder !== undefined;
  if (isRedriven && original && !original.schedule.repeat) return dueAtMsOf(original.schedule);
  if (message.of) return message.of.messageDueAtMs;
  return firing.reminder === undefined ? firing.dueAtMs : dueAtMsOf(message.schedule);
}

/** The open firing that a delivery makes after its current one, or after a later one of its own. */
export function nextOwedFiring(schedule: Schedule, delivery: Delivery, after = delivery.firing): Firing | undefined {
  const { firing, closed } = delivery;
  if (firing.occurrence) return nextOccurrence(schedule, after, delivery);
  if (after.reminder === undefined) return undefined;
  const open = reminderFirings(schedule).filter(
    ({ reminder }) => reminder !== firing.reminder && !closed?.includes(reminder),
  );
  return open[open.findIndex(({ reminder }) => reminder === after.reminder) + 1] ?? { dueAtMs: dueAtMsOf(schedule) };
}

export function reminderFirings(schedule: Schedule): { dueAtMs: number; reminder: string }[] {
  const dueAtMs = dueAtMsOf(schedule);
  return (schedule.reminders ?? [])
    .map(({ name, before }) => ({ dueAtMs: shift(dueAtMs, before, -1, schedule.timezone), reminder: name }))
    .sort((a, b) => a.dueAtMs - b.dueAtMs || (a.reminder < b.reminder ? -1 : 1));
}

/** A reminder is placed by its name, since a change of the zone or its rules may have moved it since it was stored. */
export function presentDueAtMs(schedule: Schedule, firing: Firing): number {
  return (reminderFirings(schedule).find(({ reminder }) => reminder === firing.reminder) ?? firing).dueAtMs;
}

export function firstOfSeries(schedule: Schedule): OccurrenceFiring | undefined {
  const series = seriesOf(schedule);
  return firingAt(schedule, series && firstOccurrence(series));
}

/** The repeat's occurrence of this number, if it has one by `byMs`. */
export function numberedOccurrence(schedule: Schedule, number: number, byMs: number): Firing | undefined {
  const series = seriesOf(schedule);
  const first = series && number < moreThanPossible(series, byMs) && firstOccurrence(series);
  const found = first && lastOccurrenceBy(series, first, byMs, number);
  return found && found.number === number ? firingAt(schedule, found) : undefined;
}

/** The repeat's first occurrence at `fromMs` or later. It has this number, unless some before it are excepted. */
export function occurrenceFrom(schedule: Schedule, fromMs: number, number: number): OccurrenceFiring | undefined {
  const series = seriesOf(schedule);
  if (!series) return undefined;
  const first = anyOccurrenceFrom(series, fromMs);
  return firingAt(schedule, first && numbered(pastExceptions(series, first), number - first.number));
}

/** Whether its rule has that time, be it excepted or not. */
export function hasOccurrenceAt(schedule: Schedule, atMs: number): boolean {
  return anyOccurrenceFrom(seriesOf(schedule) as Series, atMs)?.atMs === atMs;
}

/** How many occurrences are excepted from `fromMs` and before `toMs`, and the time of the first. */
export function exceptedIn(schedule: Schedule, fromMs: number, toMs: number): { count: number; firstMs?: number } {
  return schedule.repeat?.except ? exceptedBetween(seriesOf(schedule) as Series, fromMs, toMs) : { count: 0 };
}

export function nextOccurrence(schedule: Schedule, after: Firing, made: Made = {}): OccurrenceFiring | undefined {
  const series = seriesOf(schedule);
  if (!series || !after.occurrence) return undefined;
  const { number, atMs, shift, next } = after.occurrence;
  const [owedMs, ...later] = next?.owedMs ?? [];
  if (next && owedMs !== undefined) {
    const owed = occurrenceFrom(schedule, owedMs, number + 1);
    const occurrence = {
      number: number + 1,
      atMs: owedMs,
      shift: owed?.occurrence.shift,
      next: { ...next, owedMs: later },
    };
    // One that is excepted only uses up its number.
    if (owed?.occurrence.atMs !== owedMs) return nextOccurrence(schedule, { ...after, occurrence }, made);
    return firingAt(schedule, occurrence);
  }
  let [fromMs, fromNumber] = [next?.fromMs ?? atMs + 1, number + 1 + (next?.skips ?? 0)];
  let found = next
    ? occurrenceFrom(schedule, fromMs, fromNumber)
    : firingAt(schedule, numbered(occurrenceAfter(series, inRule(after.occurrence)), shift));
  // One that was made has had its number, even if it is excepted by now.
  for (const madeMs of timesOf(made).toSorted((a, b) => a - b)) {
    if (madeMs < fromMs || madeMs > (found?.occurrence.atMs ?? Infinity)) continue;
    fromNumber += exceptedIn(schedule, fromMs, madeMs).count;
    fromMs = madeMs + 1;
    found = occurrenceFrom(schedule, fromMs, fromNumber);
  }
  return found;
}

/** The last occurrence that is due by `byMs`, which is `from` itself if no later one is. */
export function latestBy(schedule: Schedule, from: Firing, byMs: number, made: Made = {}): Firing {
  for (let latest = from; ; ) {
    const next = nextOccurrence(schedule, latest, made);
    if (!next || next.dueAtMs > byMs) return latest;
    latest = next.occurrence.next ? next : leap(schedule, next, byMs, made);
  }
}

/** What to fire in place of an occurrence that has not started by `nowMs`: itself, a later one, or nothing. */
export function afterDowntime(schedule: Schedule, firing: Firing, nowMs: number, made: Made = {}): Firing | undefined {
  const missed = schedule.repeat?.missed ?? "all";
  if (missed === "all" || nowMs - firing.dueAtMs <= OVERDUE_AFTER_MS) return firing;
  const latest = latestBy(schedule, firing, nowMs, made);
  return missed === "latest" || nowMs - latest.dueAtMs <= SKIP_AFTER_MS
    ? latest
    : nextOccurrence(schedule, latest, made);
}

/** Whether the repeat's `count` and `until` leave room for this occurrence. */
export function isWithinSeries(repeat: Repeat | undefined, { number, atMs }: Occurrence): boolean {
  return repeat !== undefined && number <= (repeat.count ?? Infinity) && atMs <= (repeat.untilMs ?? Infinity);
}

/** As far as the rule alone leads by `byMs`, with no closed occurrence on the way. */
function leap(schedule: Schedule, from: OccurrenceFiring, byMs: number, made: Made): Firing {
  const { untilMs = Infinity, count = Number.MAX_SAFE_INTEGER } = schedule.repeat as Repeat;
  const { atMs, shift } = from.occurrence;
  const endMs = Math.min(
    byMs - spreadOffsetMs(schedule),
    untilMs,
    ...timesOf(made)
      .filter((ms) => ms > atMs)
      .map((ms) => ms - 1),
  );
  const last = lastOccurrenceBy(seriesOf(schedule) as Series, inRule(from.occurrence), endMs, count - (shift ?? 0));
  return firingAt(schedule, numbered(last, shift)) ?? from;
}

function timesOf({ closedMs = [], firing }: Made): number[] {
  return firing?.occurrence ? [...closedMs, firing.occurrence.atMs] : closedMs;
}

function inRule({ number, atMs, offsetMs, shift = 0 }: Place): Occurrence {
  return { number: number - shift, atMs, offsetMs };
}

function numbered(occurrence: Occurrence | undefined, shift: number | undefined): Place | undefined {
  return occurrence && { ...occurrence, number: occurrence.number + (shift ?? 0), shift };
}

function seriesOf({ repeat, startMs, timezone, anchorWallMs }: Schedule): Series | undefined {
  return repeat && { rule: repeat.rule, except: repeat.except, startMs, timezone, anchorWallMs };
}

function firingAt(schedule: Schedule, place: Place | undefined): OccurrenceFiring | undefined {
  const series = seriesOf(schedule);
  if (!series || !place || !isWithinSeries(schedule.repeat, place)) return undefined;
  const offsetMs = offsetToKeep(series, place.atMs);
  return { dueAtMs: place.atMs + spreadOffsetMs(schedule), occurrence: { ...place, offsetMs } };
}
