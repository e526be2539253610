import { Refusal } from "../../base/errors.ts";
import { MAX_OVERDUE_KEPT } from "../../base/limits.ts";
import { arm, CLOCKS_AGREE_WITHIN_MS, type Draft, end, note, postpone, reopen, stop } from "../record/draft.ts";
import {
  afterDowntime,
  exceptedIn,
  firstOfSeries,
  hasOccurrenceAt,
  isWithinSeries,
  latestBy,
  nextOccurrence,
  occurrenceFrom,
  spreadOffsetMs,
} from "../record/firings.ts";
import { type Delivery, type Firing, isFinished, isUnderWay, type Place, type Schedule } from "../record/record.ts";
import { inNewZone, isSameTimeline, isStale } from "./timeline.ts";

// The rule for edits, where the new schedule is a series.

export interface Edit {
  old: Schedule;
  ifPast?: "fire" | "skip" | null | undefined;
  /** The request itself says what becomes of missed occurrences. */
  statesMissed?: boolean;
}

/** Past occurrences count, as do those that were made. One fires only if the caller asks, or if it is the first and recent. */
export function beginSeries(draft: Draft, delivery: Delivery, edit: Edit, from?: Firing): void {
  const { schedule } = draft.message;
  const madeMs = lastMadeMs(draft, delivery, edit.old);
  delivery.closedMs = madeMs > 0 ? [madeMs] : undefined;
  let firing = from ?? firstOfSeries(schedule);
  let last = firing && firing.dueAtMs < draft.nowMs && latestBy(schedule, firing, draft.nowMs - 1);
  if (firing?.occurrence && last) {
    const ifPast = firing.occurrence.atMs <= madeMs ? "skip" : edit.ifPast;
    if (ifPast === "fire") firing = edit.statesMissed ? afterDowntime(schedule, firing, draft.nowMs) : last;
    else if (ifPast || last !== firing || isStale(last.dueAtMs, draft)) firing = nextOccurrence(schedule, last);
  }
  if (firing?.occurrence && firing.occurrence.atMs <= madeMs) {
    last = latestBy(schedule, firing, madeMs + spreadOffsetMs(schedule));
    firing = nextOccurrence(schedule, last);
  }
  goOnWith(delivery, firing ?? (last || delivery.firing));
  if (!firing) endSkipped(draft, delivery);
}

/** It keeps what is running or overdue, and then goes on from now with the next number. */
export function replanSeries(draft: Draft, delivery: Delivery, { old, ifPast }: Edit): void {
  const { schedule } = draft.message;
  const { firing, attempts, state } = delivery;
  const place = firing.occurrence ?? { number: 0, atMs: old.startMs - 1 };
  const atMs = inNewZone(old, schedule, place.atMs);
  // One that has started, or was fired early, keeps its due time.
  const hasBegun = attempts > 0 || firing.dueAtMs !== place.atMs + spreadOffsetMs(old);
  const isFixed = isUnderWay(delivery) || (hasBegun && firing.dueAtMs <= draft.nowMs + CLOCKS_AGREE_WITHIN_MS);
  const dueAtMs = isFixed ? firing.dueAtMs : atMs + spreadOffsetMs(schedule);
  const isClosed = delivery.spent === true || !firing.occurrence;
  const hasEnded = isClosed || state === "expired";
  keepExceptionsPassed(draft, delivery, old, hasEnded ? Infinity : place.atMs);
  if (staysOnCourse(draft, delivery, old, place)) {
    goOnWith(delivery, { dueAtMs, occurrence: place });
    return;
  }

  // Does the current occurrence keep its number? It must have come, be owed, and still be one of the series'.
  const pastMs = draft.nowMs - spreadOffsetMs(schedule);
  const isSame = !hasEnded && isSameTimeline(old, schedule);
  const isExcepted = isExceptedAt(schedule, atMs);
  const hasCome = place.atMs < Math.max(pastMs, place.next?.fromMs ?? 0) || ((isFixed || place.next) && !isExcepted);
  const isOwed = !hasEnded && (state !== "cancelled" || (attempts > 0 && ifPast !== "skip"));
  const isHad = isWithinSeries(schedule.repeat, { ...place, atMs }) && (isSame || hasOccurrenceAt(schedule, atMs));
  const isKept = isUnderWay(delivery) || (hasCome && isOwed && isHad);

  // An excepted occurrence counts once it, or a later one, has come. One that is `ahead` gives its number back.
  const sinceMs = Math.max(pastMs, draft.nowMs - spreadOffsetMs(old), (delivery.closedMs?.at(-1) ?? 0) + 1);
  const isReached = isKept || (isFixed && !isExcepted) || isClosed || place.next;
  const ahead = exceptedIn(old, isReached ? Infinity : sinceMs, place.atMs);
  const number = (isKept || isClosed ? place.number : place.number - 1) - ahead.count;
  const passed = hasEnded ? exceptedAfter(old, delivery, place, isClosed, sinceMs) : 0;
  const skips = (place.next?.skips ?? 0) + passed;

  // It goes on from now, and after what it keeps. In the same times it has its place, and in others what it has made.
  const owedMs = isFinished(state) ? [] : overdueInBoth(draft, delivery, old).filter((ms) => !isKept || ms !== atMs);
  const placeMs = isKept && place.next ? Infinity : (ahead.firstMs ?? place.atMs);
  const keptMs = isKept && place.atMs <= draft.nowMs + CLOCKS_AGREE_WITHIN_MS ? atMs : 0;
  const fromMs = Math.max(
    pastMs,
    isSame ? Math.min(placeMs, place.next?.fromMs ?? Infinity) : lastMadeMs(draft, delivery, old) + 1,
    Math.max(keptMs, ...owedMs) + 1,
  );
  const shift = occurrenceFrom(schedule, atMs, place.number)?.occurrence.shift ?? 0;
  const current = { dueAtMs, occurrence: { number, atMs, shift, next: { owedMs, fromMs, skips: skips || undefined } } };
  const stays = isUnderWay(delivery) || (isKept && !isExcepted);
  const made = { closedMs: delivery.closedMs, ...(isKept && { firing: current }) };
  const found = stays ? current : nextOccurrence(schedule, current, made);
  if (!found && hasEnded && isUnchanged(old, schedule)) return;
  if (!found && hasEnded && firing.occurrence) {
    // It notes where it went on from, since the exceptions after that time will count as they come.
    const next = { fromMs, skips: skips - ahead.count || undefined };
    delivery.firing = { ...firing, occurrence: { ...place, next } };
    return;
  }
  // One that ends here is left where a later edit would go on.
  const next = found ?? { dueAtMs, occurrence: { number: number + skips + 1, atMs: owedMs[0] ?? fromMs } };
  if (isClosed || next.occurrence.number !== place.number) arm(draft, delivery, next);
  else goOnWith(delivery, next);
  if (found) return;
  stop(delivery, "expired");
  note(draft, "expired", delivery, "the series has ended");
}

function isUnchanged(old: Schedule, next: Schedule): boolean {
  const [was, is] = [old, next].map((each) => JSON.stringify([each.repeat, spreadOffsetMs(each)]));
  return isSameTimeline(old, next) && was === is;
}

function isExceptedAt(schedule: Schedule, atMs: number): boolean {
  return exceptedIn(schedule, atMs, atMs + 1).count > 0;
}

/** How many excepted occurrences have come since the one at which a series ended, as far as its `count` went. */
function exceptedAfter(old: Schedule, { closedMs }: Delivery, place: Place, isClosed: boolean, pastMs: number): number {
  const { atMs, number, next = { fromMs: atMs + Number(isClosed) } } = place;
  const before = { dueAtMs: atMs, occurrence: { atMs: 0, number: number - Number(!isClosed && !next.owedMs), next } };
  // A series that started anew counts what was made, and one that an edit sent on passes over it.
  const last = latestBy(withExcepted(old), before, pastMs + spreadOffsetMs(old) - 1, place.next && { closedMs });
  const lastMs = (last.occurrence as Place).atMs;
  const overdue = next.owedMs?.filter((ms) => ms <= lastMs && isExceptedAt(old, ms)) ?? [];
  return overdue.length + exceptedIn(old, next.fromMs, lastMs + 1).count;
}

/** The same firing under its key, at what may be a new time. */
export function goOnWith(delivery: Delivery, firing: Firing): void {
  if (isFinished(delivery.state)) reopen(delivery, firing.dueAtMs);
  else if (firing.dueAtMs !== delivery.firing.dueAtMs) postpone(delivery, firing.dueAtMs);
  delivery.firing = firing;
}

export function endSkipped(draft: Draft, delivery: Delivery): void {
  end(draft, delivery, "expired");
  note(draft, "expired", delivery, "already past, and skipped");
}

/** The series has left an excepted occurrence behind for good, even if a longer spread makes its time come again. */
function keepExceptionsPassed({ message, nowMs }: Draft, delivery: Delivery, old: Schedule, byMs: number): void {
  const endMs = Math.min(nowMs - spreadOffsetMs(old), byMs);
  const fromMs = nowMs - spreadOffsetMs(message.schedule);
  if ([old, message.schedule].every((each) => exceptedIn(each, fromMs, endMs).count === 0)) return;
  delivery.closedMs = [...(delivery.closedMs ?? []), endMs - 1].sort((a, b) => a - b);
}

/** Whether the edit leaves a live series with the occurrences that it had, up to now and its current one. */
function staysOnCourse({ message: { schedule }, nowMs }: Draft, delivery: Delivery, old: Schedule, place: Place) {
  if (isFinished(delivery.state) || !isSameTimeline(old, schedule)) return false;
  if (!hasSameExceptions(old, schedule)) return false;
  const lastPast = latestBy(withExcepted(schedule), delivery.firing, nowMs - 1, delivery).occurrence as Place;
  return isWithinSeries(old.repeat, lastPast) && isWithinSeries(schedule.repeat, place);
}

/** The occurrences that are excepted still have their numbers. */
function withExcepted(schedule: Schedule): Schedule {
  return { ...schedule, repeat: schedule.repeat && { ...schedule.repeat, except: undefined } };
}

function hasSameExceptions(a: Schedule, b: Schedule): boolean {
  return JSON.stringify(a.repeat?.except) === JSON.stringify(b.repeat?.except);
}

/** Moves the occurrences that were made to the new zone, and answers the last whose time had come by any clock, or 0. */
function lastMadeMs({ message: { schedule }, nowMs }: Draft, delivery: Delivery, old: Schedule): number {
  const lastMs = delivery.closedMs?.findLast((atMs) => atMs <= nowMs + CLOCKS_AGREE_WITHIN_MS) ?? 0;
  if (old.timezone === schedule.timezone) return lastMs;
  delivery.closedMs = delivery.closedMs?.filter((ms) => ms >= lastMs).map((ms) => inNewZone(old, schedule, ms));
  return inNewZone(old, schedule, lastMs);
}

/** The times of the occurrences after the current one that were owed before the edit, and that the series still has. */
function overdueInBoth({ message: { schedule }, nowMs }: Draft, delivery: Delivery, given: Schedule): number[] {
  const pastMs = nowMs - spreadOffsetMs(schedule);
  const old = withExcepted(given);
  let times: number[] = [];
  let next = schedule.startMs <= nowMs && nextOccurrence(old, delivery.firing, delivery);
  for (; next && (next.occurrence.atMs < pastMs || next.occurrence.next); next = nextOccurrence(old, next, delivery)) {
    if (times.push(next.occurrence.atMs) <= MAX_OVERDUE_KEPT) continue;
    const detail = `The series is more than ${MAX_OVERDUE_KEPT} occurrences behind. Let it catch up first, or set repeat.missed to "latest".`;
    if (schedule.repeat?.missed === "all") throw new Refusal("behind", detail);
    times = [(latestBy(old, next, pastMs + spreadOffsetMs(old) - 1, delivery).occurrence as Place).atMs];
    break;
  }
  return [...new Set(times.map((atMs) => inNewZone(old, schedule, atMs)))].filter(
    (atMs) => hasOccurrenceAt(schedule, atMs) && atMs <= (schedule.repeat?.untilMs ?? Infinity),
  );
}
