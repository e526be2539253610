import { DAY_MS } from "../base/limits.ts";
import { weekdayPicker } from "./cron-days.ts";
import { daysInMonth } from "./wall.ts";
import { offsetChanges, offsetMsAt } from "./zone.ts";

// A window is open exactly while its zone's clocks show a time inside it. That one rule covers every change of offset:
// a time that the clocks skip is never shown, and one that they repeat counts both times.

export interface Window {
  timezone: string;
  /** A cron's weekday field. Without it, every day. */
  days?: string;
  /** Since midnight. It closes on the next day if `toMs` is the lower. */
  fromMs: number;
  toMs: number;
  /** Dates, such as "2027-12-24". */
  except?: string[];
}

/** `toMs` is the first moment outside. */
interface Stretch {
  fromMs: number;
  toMs: number;
}

/** The first moment from `atMs` on at which it is open. */
export function openingMs(window: Window, atMs: number): number {
  return openStretch(window, atMs).fromMs;
}

/** For how long it is closed between two moments. */
export function closedMs(window: Window, fromMs: number, toMs: number): number {
  let totalMs = 0;
  for (let atMs = fromMs; atMs < toMs; ) {
    const open = openStretch(window, atMs);
    totalMs += Math.min(open.fromMs, toMs) - atMs;
    atMs = open.toMs;
  }
  return totalMs;
}

/** The first from `atMs` on. It ends at a change of offset at the latest, and another may follow with no gap. */
function openStretch(window: Window, atMs: number): Stretch {
  for (let sinceMs = atMs; ; ) {
    const offsetMs = offsetMsAt(sinceMs, window.timezone);
    const wall = openOnWall(window, sinceMs + offsetMs);
    const [fromMs, toMs] = [wall.fromMs - offsetMs, wall.toMs - offsetMs];
    const changeMs = offsetChanges(sinceMs, toMs, window.timezone)[0]?.atMs ?? toMs;
    if (changeMs > fromMs) return { fromMs, toMs: changeMs };
    sinceMs = changeMs;
  }
}

/** It always finds one, since a config names at least one weekday and only so many exceptions. */
function openOnWall(window: Window, wallMs: number): Stretch {
  const { fromMs, toMs } = window;
  const closesMs = toMs > fromMs ? toMs : toMs + DAY_MS;
  let dayMs = (Math.floor((wallMs - closesMs) / DAY_MS) + 1) * DAY_MS;
  while (!opensOn(window, dayMs)) dayMs += DAY_MS;
  return { fromMs: Math.max(wallMs, dayMs + fromMs), toMs: dayMs + closesMs };
}

/** By the text of `days` and the shape of a month. */
const pickedDays = new Map<string, number[]>();

const exceptedDays = new WeakMap<string[], Set<number>>();

function isExcepted(except: string[], dayMs: number): boolean {
  const daysMs = exceptedDays.get(except) ?? new Set(except.map(Date.parse));
  exceptedDays.set(except, daysMs);
  return daysMs.has(dayMs);
}

function opensOn({ days, except }: Window, dayMs: number): boolean {
  if (except && isExcepted(except, dayMs)) return false;
  if (days === undefined) return true;
  const date = new Date(dayMs);
  const length = daysInMonth(date.getUTCFullYear(), date.getUTCMonth() + 1);
  const firstWeekday = (date.getUTCDay() - date.getUTCDate() + 36) % 7;
  const key = `${days} ${length} ${firstWeekday}`;
  const picked =
    pickedDays.get(key) ??
    days.split(",").flatMap((item) => weekdayPicker(item, "standard")?.({ length, firstWeekday }) ?? []);
  pickedDays.set(key, picked);
  return picked.includes(date.getUTCDate());
}
