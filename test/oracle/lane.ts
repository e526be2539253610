import { dueMsOf, type Edit, inNewZone, isExcepted, occurrences, type Schedule } from "./schedule.ts";

// One subscription's firings, and what docs/api.md says of repeats that nobody edits.

/** One object has one idempotency key. */
export interface Firing {
  /** A reminder's name or an occurrence's number. The due firing has none. */
  name?: string | number;
  /** Its place in a series, whatever `spread` or a `fire` did to `dueMs`. */
  atMs: number;
  dueMs: number;
  attempts: number;
  key?: string;
  /** If an edit kept it: the time from which the series then went on. */
  wentOnMs?: number;
}

export interface Lane {
  open: Firing[];
  closed: Firing[];
  /** They have their numbers, and do not fire. */
  excepted?: Firing[];
  running?: Firing;
  /** The times of the closed occurrences that had an attempt, or were fired early. */
  made?: number[];
  /** The occurrence that was next when an edit ended the series. */
  cutOff?: Firing;
  /** Nothing fires, but what is open stays so. */
  stopped?: "cancelled" | "expired" | "dead";
}

/** An occurrence that is no later than this is on time. */
const GRACE_MS = 2000;
const SKIP_AFTER_MS = 60_000;
/** The retention of every topic here is no longer than this. */
export const RECENT_MS = 7 * 86_400_000;

export function newFiring(name: Firing["name"], atMs: number, dueMs = atMs): Firing {
  return { name, atMs, dueMs, attempts: 0 };
}

export function nextOf(lane: Lane): Firing | undefined {
  return lane.stopped ? undefined : lane.open[0];
}

/** With no name, the due firing. */
export function named<Named extends Pick<Firing, "name">>(all: Named[], name?: Firing["name"]): Named | undefined {
  return all.find((each) => each.name === name);
}

/** It has started or was fired early, and is due by any clock. */
export function hasBegun({ attempts, atMs, dueMs }: Firing, { offsetMs }: Schedule, nowMs: number): boolean {
  return (attempts > 0 || dueMs !== atMs + offsetMs) && dueMs <= nowMs + GRACE_MS;
}

/** By any clock. */
export function isRetryDue({ attempts, dueMs }: Firing, messageDueMs: number, nowMs: number): boolean {
  return attempts > 0 && Math.min(dueMs, messageDueMs) <= nowMs + GRACE_MS;
}

/** A message that was skipped counts as cancelled. */
export function isCancelledUnstarted({ open, closed, stopped }: Lane): boolean {
  return (stopped === "cancelled" || !open[0]) && !(open[0] ?? named(closed))?.attempts;
}

/** A dead due firing follows a move. No reminder comes before it any more. */
export function stayDead(lane: Lane, due: Firing, old: Schedule, next: Schedule): void {
  if (dueMsOf(next) !== dueMsOf(old)) due.dueMs = dueMsOf(next);
  lane.closed.push(
    ...next.reminders.filter(({ name }) => !named(lane.closed, name)).map(({ name }) => newFiring(name, 0)),
  );
}

/** Its due firing has started or closed. */
export function isSpent(lane: Lane): boolean {
  return lane.stopped === "dead" || named(lane.open)?.attempts !== 0;
}

/** The same, but not of a subscription that is only just joining, and has had no firing. */
export function hasSpent(lane: Lane): boolean {
  return lane.open.length + lane.closed.length > 0 && isSpent(lane);
}

export function close(lane: Lane, isOver: (each: Firing, position: number) => boolean): void {
  const over = lane.open.filter(isOver);
  const made = over.filter((each) => typeof each.name === "number" && (each.attempts > 0 || each.dueMs < each.atMs));
  lane.made = [...(lane.made ?? []), ...made.map(({ atMs }) => atMs)];
  lane.closed.push(...over);
  lane.open = lane.open.filter((each) => !over.includes(each));
}

/** The last occurrence that was made and whose time has come by any clock, as the new schedule has it. */
export function lastMadeMs(lane: Lane, old: Schedule, next: Schedule, nowMs: number): number {
  const { made = [] } = lane;
  const lastMs = Math.max(0, ...made.filter((atMs) => atMs <= nowMs + GRACE_MS));
  if (old.zone !== next.zone) lane.made = made.filter((ms) => ms >= lastMs).map((ms) => inNewZone(old, next, ms));
  return inNewZone(old, next, lastMs);
}

/** The same for the occurrences that an edit keeps, each with the time that it had. */
export function lastKeptMs(kept: { atMs: number; wasMs: number }[], nowMs: number): number {
  return Math.max(0, ...kept.filter(({ wasMs }) => wasMs <= nowMs + GRACE_MS).map(({ atMs }) => atMs));
}

export function beginSeries(lane: Lane, schedule: Schedule, { fields, nowMs }: Edit, madeMs: number): void {
  const { startMs, offsetMs, count = Infinity } = schedule;
  const times = occurrences(schedule, startMs, count);
  lane.open = times.map((atMs, position) => newFiring(position + 1, atMs, atMs + offsetMs));
  lane.made = [madeMs];
  setExceptedAside(lane, schedule);
  const past = lane.open.filter(({ dueMs }) => dueMs < nowMs);
  const isRecent = past.length === 1 && (past[0] as Firing).dueMs >= nowMs - RECENT_MS;
  const ifPast = (past[0]?.atMs ?? Infinity) <= madeMs ? "skip" : fields.ifPast;
  if (ifPast === "fire" && fields.repeat?.missed) miss(lane, schedule, nowMs);
  else if (ifPast === "fire") close(lane, (each) => past.includes(each) && each !== past.at(-1));
  else if (ifPast === "skip" || !isRecent) close(lane, (each) => past.includes(each));
  close(lane, ({ atMs }) => atMs <= madeMs);
  if (lane.open.length + lane.closed.length === 0) lane.closed = [newFiring(undefined, 0, startMs + offsetMs)];
}

/** The first occurrence that is not excepted, with those before it. */
export function firstOf(schedule: Schedule): (Firing & { excepted: Firing[] }) | undefined {
  const times = occurrences(schedule, 0, schedule.except ? (schedule.count ?? Infinity) : 1);
  const all = times.map((atMs, position) => newFiring(position + 1, atMs));
  const position = times.findIndex((atMs) => !isExcepted(schedule, atMs));
  return position < 0 ? undefined : { ...(all[position] as Firing), excepted: all.slice(0, position) };
}

/** One that was running when it was excepted goes on, for as long as the exceptions stay the same. */
export function setExceptedAside(lane: Lane, schedule: Schedule, areSame = false, counted: Firing[] = []): void {
  const earlier = counted.filter(({ atMs }) => isExcepted(schedule, atMs));
  const goesOn = (each: Firing) => each === lane.running || (areSame && each.attempts > 0);
  lane.excepted = [...earlier, ...lane.open.filter((each) => !goesOn(each) && isExcepted(schedule, each.atMs))];
  lane.closed = lane.closed.filter((each) => !earlier.includes(each));
  lane.open = lane.open.filter((each) => !lane.excepted?.includes(each));
}

/** What came before this by either spread has come. A longer spread brings no excepted occurrence back. */
export function passedByMs(lane: Lane, old: Schedule, next: Schedule, nowMs: number, first?: Firing): number {
  const endMs = Math.min(nowMs - old.offsetMs, first?.atMs ?? Infinity);
  const regainsAny = (each: Schedule) =>
    each.except &&
    occurrences({ ...each, until: endMs - 1 }, nowMs - next.offsetMs, Infinity).some((atMs) => isExcepted(each, atMs));
  if ([old, next].some(regainsAny)) lane.made = [...(lane.made ?? []), endMs - 1];
  return nowMs - Math.min(next.offsetMs, old.offsetMs);
}

/** An excepted occurrence counts once its time has come, or a later one has. `back` is the first that has not. */
export function takeExceptedBack(lane: Lane, pastMs: number, isFirstBegun: boolean | undefined, hasEnded: boolean) {
  const { open, closed, excepted = [] } = lane;
  const firstNumber = hasEnded ? Infinity : Number(open[0]?.name);
  const lastMs = Math.max(pastMs - 1, ...(lane.made ?? []));
  const begunNumber =
    isFirstBegun || (open[0] && open[0] === lane.running) ? Number((open[0] ?? lane.cutOff)?.name) : 0;
  const hasCome = ({ atMs, name, wentOnMs }: Firing) =>
    atMs <= lastMs || Number(name) < begunNumber || (hasEnded && wentOnMs !== undefined);
  const counted = excepted.filter((each) => Number(each.name) < firstNumber && hasCome(each));
  const rest = hasEnded ? [] : excepted.filter((each) => Number(each.name) > firstNumber);
  lane.closed = [...counted, ...closed.filter(({ name }) => typeof name === "number")];
  lane.open = [...open, ...rest].sort((a, b) => Number(a.name) - Number(b.name));
  return { counted, back: excepted.find((each) => Number(each.name) < firstNumber && !hasCome(each)) };
}

/** The occurrences from a time on, without those that were made or are kept. */
export function comingAfter({ made = [] }: Lane, kept: Firing[], schedule: Schedule, fromMs: number) {
  const times = occurrences(schedule, fromMs, schedule.count ?? Infinity, [...made, ...kept.map(({ atMs }) => atMs)]);
  return times.map((atMs) => ({ atMs, dueMs: atMs + schedule.offsetMs }));
}

export function numbered(number: number, first: Firing | undefined): Firing {
  return first?.name === number ? first : newFiring(number, 0);
}

/** What is next if an edit ends a live series. An occurrence that it keeps and excepts uses up its number and its key. */
export function cutOffAt(first: Firing, kept: Firing | undefined, old: Schedule, next: Schedule, isFixed: boolean) {
  const atMs = inNewZone(old, next, first.atMs);
  const dueMs = isFixed ? first.dueMs : atMs + next.offsetMs;
  const isUsedUp =
    kept?.name === first.name && isExcepted(next, atMs) && Number(first.name) <= (next.count ?? Infinity);
  return isUsedUp ? newFiring(Number(first.name) + 1, atMs, dueMs) : { ...first, dueMs };
}

/** What `missed` does to the occurrences that have not started. */
export function miss(lane: Lane, { missed = "all" }: Schedule, nowMs: number): void {
  const past = lane.open.filter(({ dueMs }) => dueMs <= nowMs);
  const [first, latest] = [lane.open[0], past.at(-1)];
  if (!first || !latest || first.attempts > 0 || missed === "all" || nowMs - first.dueMs <= GRACE_MS) return;
  const isLatestKept = missed === "latest" || nowMs - latest.dueMs <= SKIP_AFTER_MS;
  close(lane, (each) => past.includes(each) && !(each === latest && isLatestKept));
}
