import { DAY_MS, HOUR_MS, MINUTE_MS } from "../../lib/base/limits.ts";
import type { Dice } from "../sim/dice.ts";
import type { Request } from "./referee.ts";
import type { Repeat, Schedule, TimeFields } from "./schedule.ts";

// What the callers of a sequence send. There are few times and rules, so that they often meet.

/** A Thursday. Berlin changes its offset on the Sunday, and New York has changed already. */
export const START_MS = Date.parse("2027-03-25T06:00:00Z");
const ZONES = [undefined, "Europe/Berlin", "America/New_York"];
const hours = (count: number) => `${count * HOUR_MS}ms`;
const BEFORES = [hours(3), hours(12), hours(24), "1 days", hours(47), "2 days", "1 weeks"];
const RULES: Repeat[] = [
  { every: hours(3) },
  { every: hours(6) },
  { every: hours(24) },
  { every: "1 days" },
  { cron: "0 9 * * *" },
  { cron: "0 9 * * MON-FRI" },
  { cron: "0 9,21 * * *" },
  { cron: "0 */6 * * *" },
  { rrule: "FREQ=DAILY" },
  { rrule: "FREQ=DAILY;BYHOUR=9;BYMINUTE=0;BYSECOND=0" },
  { rrule: "FREQ=WEEKLY;BYDAY=MO,FR,SU" },
];

export type Fields = TimeFields & { body?: string };

function drawTime(dice: Dice, nowMs: number): TimeFields {
  const aheadHours = dice.pick([-30, -6, 0, 3, 3, 6, 12, 24, 27, 48, 72, 96]);
  if (aheadHours >= 0 && dice.chance(0.15)) return { delay: hours(aheadHours) };
  return { at: (Math.round(nowMs / (3 * HOUR_MS)) * 3 + aheadHours) * HOUR_MS };
}

function drawReminders(dice: Dice, old: Schedule["reminders"] = []): TimeFields["reminders"] {
  const reminders = ["a", "b", "c", "d"].flatMap((name) => {
    const kept = old.find((each) => each.name === name);
    if (kept && dice.chance(0.75)) return [kept];
    return dice.chance(0.5) ? [{ name, before: dice.pick(BEFORES) }] : [];
  });
  return reminders.length > 0 ? reminders : null;
}

function drawRepeat(dice: Dice, nowMs: number, rule = dice.pick(RULES)): Repeat {
  const until = (Math.round(nowMs / HOUR_MS / 3) * 3 + dice.between(-1, 12) * 3) * HOUR_MS;
  const end = dice.chance(0.2) ? { until } : { count: dice.between(1, 6) };
  const { every, cron, rrule } = rule;
  const except = dice.chance(0.4) ? drawExcept(dice, nowMs) : undefined;
  return { every, cron, rrule, except, ...end, missed: dice.pick([undefined, "all", "latest", "skip"]) };
}

function drawExcept(dice: Dice, nowMs: number): Repeat["except"] {
  return Array.from({ length: dice.between(1, 3) }, () => {
    const atMs = (Math.round(nowMs / HOUR_MS / 3) + dice.between(-2, dice.pick([5, 16]))) * 3 * HOUR_MS;
    return dice.chance(0.5) ? atMs : new Date(atMs).toISOString().slice(0, 10);
  });
}

function drawIfPast(dice: Dice): TimeFields {
  return dice.chance(0.25) ? { ifPast: dice.pick(["skip", "skip", "fire"]) } : {};
}

export function drawMessage(
  dice: Dice,
  nowMs: number,
  kind = dice.pick(["plain", "reminders", "reminders", "series", "series"]),
): Fields {
  const fields: Fields = { timezone: dice.pick(ZONES), ...drawIfPast(dice) };
  if (kind !== "series" || dice.chance(0.6)) Object.assign(fields, drawTime(dice, nowMs));
  if (kind === "reminders") fields.reminders = drawReminders(dice);
  if (kind === "series") fields.repeat = drawRepeat(dice, nowMs);
  if (dice.chance(0.15)) fields.spread = hours(dice.pick([1, 1, 12]));
  if (dice.chance(0.08)) fields.expiresAt = (fields.at ?? nowMs) + dice.pick([HOUR_MS, DAY_MS, 3 * DAY_MS]);
  return fields;
}

/** `sent` holds the whole messages that were accepted so far. `currentMs` is the time of a firing that is open. */
export function drawEdit(dice: Dice, nowMs: number, schedule: Schedule, sent: Fields[], currentMs: number): Request {
  const { every, cron, rrule, except, count, until, missed, startMs, reminders, zone } = schedule;
  const repeat = (every ?? cron ?? rrule) ? { every, cron, rrule, except, count, until, missed } : undefined;
  const kind = dice.weighted({ again: 4, other: 2, move: 4, nudge: 2, part: 6, zone: 2, convert: 0.5, nothing: 2 });
  if (kind === "again") return { kind: "put", fields: dice.chance(0.6) ? (sent.at(-1) as Fields) : dice.pick(sent) };
  if (kind === "other") return { kind: "put", fields: drawMessage(dice, nowMs, repeat ? "series" : "reminders") };
  const changed: Fields = drawIfPast(dice);
  if (kind === "move") Object.assign(changed, drawTime(dice, nowMs));
  if (kind === "nudge") changed.at = dice.pick([startMs, currentMs]) + dice.pick([-1, 0, 1]) * MINUTE_MS;
  if (kind === "zone") changed.timezone = dice.pick(ZONES) ?? null;
  if (kind === "part" && repeat) changed.repeat = drawRepeat(dice, nowMs, dice.chance(0.5) ? repeat : undefined);
  if (kind === "part" && !repeat) changed.reminders = drawReminders(dice, reminders);
  if (kind === "convert") Object.assign(changed, { repeat: repeat ? null : drawRepeat(dice, nowMs), reminders: null });
  if (kind === "nothing") changed.body = `${dice.between(1, 3)}`;
  if (dice.chance(0.1)) changed.spread = dice.pick([null, hours(1), hours(2), hours(12)]);
  if (dice.chance(0.5)) return { kind: "patch", fields: changed };
  const isTimeless = changed.delay !== undefined || (repeat && dice.chance(0.4));
  const { spread, expiresAt } = sent.at(-1) as Fields;
  const whole = { at: isTimeless ? undefined : startMs, timezone: zone, reminders, repeat, spread, expiresAt };
  return { kind: "put", fields: { ...whole, ...changed } };
}
