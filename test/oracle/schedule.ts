import {
  instantOf,
  msOf,
  occurrencesFrom,
  type Series,
  sameLocalMs,
  shifted,
  startWallMs,
  wallMsOf,
} from "./calendar.ts";

// What a request says, as times. The rule for edits is in oracle.ts.

/** Durations are spelled "1500ms" or "2 months", and times as epoch milliseconds. In a PATCH, null clears. */
export interface TimeFields {
  delay?: string;
  at?: number;
  timezone?: string | null;
  spread?: string | null;
  expiresAt?: number | null;
  ifPast?: "skip" | "fire";
  reminders?: { name: string; before: string }[] | null;
  repeat?: Repeat | null;
}

export interface Repeat {
  every?: string;
  cron?: string;
  rrule?: string;
  /** Instants, and dates such as "2027-12-24". */
  except?: (number | string)[];
  count?: number;
  until?: number;
  missed?: "latest" | "all" | "skip";
}

export interface Schedule extends Series, Repeat {
  /** What `spread` adds. */
  offsetMs: number;
  expiresAt: number;
  reminders: { name: string; before: string }[];
  /** The `at` that a caller last gave, where a `fire` or the series' own start has made `startMs` another. */
  givenMs?: number;
  /** The create or PUT that gave these times. */
  request?: string;
}

export interface Edit {
  kind: "create" | "put" | "patch";
  fields: TimeFields;
  /** By the writer's clock. */
  nowMs: number;
  /** The manual leaves it open where in its `spread` an id falls. */
  offsetMs: number;
  /** The wall time that a series keeps to after a change of zone alone, where it is not that of its start. */
  anchorMs?: number;
}

export function isSeries({ every, cron, rrule }: Repeat): boolean {
  return (every ?? cron ?? rrule) !== undefined;
}

export function isSameRule(a: Schedule, b: Schedule): boolean {
  return isSeries(a) && a.every === b.every && a.cron === b.cron && a.rrule === b.rrule && a.zone === b.zone;
}

export function dueMsOf({ startMs, offsetMs }: Schedule): number {
  return startMs + offsetMs;
}

/** `current` has each subscription's next firing. */
export function scheduleAfter(edit: Edit, old?: Schedule, current: { atMs: number }[] = []): Schedule {
  const next = readSchedule(
    edit,
    old,
    current.map(({ atMs }) => atMs),
  );
  if (edit.kind !== "patch" || !old) return { ...next, request: JSON.stringify(edit.fields) };
  if (!edit.fields.repeat || !(isSeries(edit.fields.repeat) || "except" in edit.fields.repeat)) {
    next.except = next.except?.map((each) => (typeof each === "number" ? inNewZone(old, next, each) : each));
  }
  const isSame =
    isSeries(old) || isSeries(next)
      ? isSameRule(old, next) && old.startMs === next.startMs
      : dueMsOf(old) === dueMsOf(next);
  return isSame ? { ...next, origin: old.origin, givenMs: old.givenMs, request: old.request } : next;
}

/** `at` is what the request gave, if the message does not know it yet. */
export function keepTimes(next: Schedule, old: Schedule, at: number | undefined): void {
  if (isSeries(next)) Object.assign(next, { startMs: old.startMs, origin: old.origin });
  else if (dueMsOf(next) !== dueMsOf(old)) Object.assign(next, { startMs: old.startMs, offsetMs: old.offsetMs });
  next.givenMs = (isSeries(next) ? at : undefined) ?? old.givenMs;
}

/** In place of a series, the schedule of a message that has this one firing. */
export function single(schedule: Schedule, firing: { dueMs: number } | undefined): Schedule {
  if (!isSeries(schedule)) return schedule;
  return { startMs: firing?.dueMs ?? 0, offsetMs: 0, zone: "UTC", expiresAt: Infinity, reminders: [] };
}

function readSchedule(edit: Edit, old: Schedule | undefined, currentMs: number[]): Schedule {
  const { kind, fields, nowMs } = edit;
  const base = kind === "patch" ? old : undefined;
  const over = <T>(given: T | null | undefined, kept: T | undefined) => (given === undefined ? kept : given);
  // A PATCH that names no rule changes only the keys that it has.
  const repeat = fields.repeat && !isSeries(fields.repeat) ? { ...base, ...fields.repeat } : fields.repeat;
  const { every, cron, rrule, except, count, until, missed }: Repeat = over(repeat, base) ?? {};
  const next: Schedule = {
    every,
    cron,
    rrule,
    except,
    count,
    until,
    missed: missed ?? old?.missed ?? (count ? "all" : "latest"),
    zone: over(fields.timezone, base?.zone) ?? "UTC",
    offsetMs: fields.spread ? edit.offsetMs : fields.spread === null ? 0 : (base?.offsetMs ?? 0),
    expiresAt: over(fields.expiresAt, base?.expiresAt) ?? Infinity,
    reminders: over(fields.reminders, base?.reminders) ?? [],
    startMs: fields.at ?? nowMs,
  };
  if (!isSeries(next)) next.missed = undefined;
  if (fields.at !== undefined) return next;
  if (fields.delay === undefined && old && (base || (isSeries(old) && isSeries(next) && currentMs.length > 0))) {
    const { startMs, origin } = old;
    if (!isSeries(old) || isSameRule(old, next))
      return { ...next, startMs, origin: isSeries(old) ? origin : undefined };
    if (!isSeries(next)) return { ...next, startMs: Math.max(...currentMs) };
    if (cron) return { ...next, startMs: base && !old.every ? startMs : Math.min(startMs, nowMs) };
    if (rrule && old.rrule) return startedAt(startMs, old, next, origin);
    const overdue = rrule && startedAt(Math.min(...currentMs), old, next);
    if (overdue && overdue.startMs < nowMs) {
      const firstMs = occurrencesFrom(startedNow(next, nowMs), 0).next().value;
      if (occurrencesFrom(overdue, firstMs).next().value === firstMs) return overdue;
    }
    if (every && every === old.every) {
      const earliestMs = Math.min(...currentMs);
      return { ...next, startMs: earliestMs, origin: anchoredAt(edit.anchorMs, earliestMs) };
    }
  }
  if (rrule && fields.delay === undefined) return startedNow(next, nowMs);
  const lead = fields.delay ?? every;
  const origin = lead?.includes(" ") ? { wallMs: wallMsOf(nowMs, next.zone), lead } : undefined;
  return { ...next, startMs: shifted(nowMs, lead, 1, next.zone), origin };
}

/** An `rrule` starts on a whole second, or minute if it names one. None that is drawn names only an hour. */
function startedNow(next: Schedule, nowMs: number): Schedule {
  const roundMs = next.rrule?.includes("BYMINUTE") ? 60_000 : 1000;
  return { ...next, startMs: Math.ceil(nowMs / roundMs) * roundMs };
}

/** An `rrule` that starts at the local time which this start had in the old zone. */
function startedAt(startMs: number, old: Schedule, next: Schedule, origin?: Series["origin"]): Schedule {
  if (old.zone === next.zone) return { ...next, startMs, origin };
  if (runsAllDay(next)) return { ...next, startMs };
  const wallMs = startWallMs({ startMs, zone: old.zone, origin });
  return { ...next, startMs: instantOf(wallMs, next.zone), origin: { wallMs, lead: "0 days" } };
}

function anchoredAt(wallMs: number | undefined, startMs: number): Series["origin"] {
  if (wallMs === undefined) return undefined;
  return { wallMs, lead: `${Math.round((startMs - wallMs) / (30.44 * 86_400_000))} months` };
}

/** Each reminder's time, in order. */
export function remindersOf({ startMs, offsetMs, reminders, zone }: Schedule) {
  return reminders
    .map(({ name, before }) => ({ name, before, atMs: shifted(startMs + offsetMs, before, -1, zone) }))
    .sort((a, b) => a.atMs - b.atMs || (a.name < b.name ? -1 : 1));
}

export function hasOccurrence(schedule: Schedule, atMs: number): boolean {
  return atMs <= (schedule.until ?? Infinity) && occurrencesFrom(schedule, atMs).next().value === atMs;
}

/** The occurrence at the same local time, if the new schedule has one there and does not run all day. */
export function inNewZone(old: Schedule, next: Schedule, atMs: number): number {
  if (old.zone === next.zone || !isSeries(old) || !isSeries(next) || runsAllDay(next) || atMs === 0) return atMs;
  const localMs = sameLocalMs(atMs, old.zone, next.zone);
  return occurrencesFrom(next, localMs).next().value === localMs ? localMs : atMs;
}

function runsAllDay({ every, cron, rrule }: Repeat): boolean {
  if (every) return !every.includes(" ") && msOf(every) < 86_400_000;
  return cron ? /^\S+ \* \S+ \S+ \S+$/.test(cron) : /MINUTELY/.test(rrule ?? "");
}

/** The first `count` occurrences from a time on, which leave out some. */
export function occurrences(schedule: Schedule, fromMs: number, count: number, without: number[] = []): number[] {
  const times: number[] = [];
  if (count <= 0) return times;
  for (const atMs of occurrencesFrom(schedule, fromMs)) {
    if (atMs > (schedule.until ?? Infinity)) break;
    if (!without.includes(atMs) && times.push(atMs) >= count) break;
  }
  return times;
}

export function isExcepted(schedule: Schedule, atMs: number): boolean {
  const { except, zone } = schedule;
  if (!except) return false;
  const isNamed = except.includes(atMs) || except.includes(new Date(wallMsOf(atMs, zone)).toISOString().slice(0, 10));
  return isNamed && occurrencesFrom(schedule, atMs).next().value === atMs;
}
