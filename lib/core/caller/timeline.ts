import { invalid } from "../../base/errors.ts";
import { DAY_MS, MIN_MEMORY_MS, MINUTE_MS } from "../../base/limits.ts";
import { anchorAfter } from "../../time/anchor.ts";
import { defaultStartMs } from "../../time/rrule.ts";
import { runsAllDay } from "../../time/series.ts";
import { instantOfWall, offsetMsAt, wallOf } from "../../time/zone.ts";
import { type MessageFields, requestHashOf } from "../record/content.ts";
import type { Draft, RuleContext } from "../record/draft.ts";
import { dueAtMsOf, firstOfSeries, hasOccurrenceAt } from "../record/firings.ts";
import { type Start, timeField } from "../record/parse-schedule.ts";
import { type Delivery, type MessageRecord, type Schedule, unfinishedDeliveries } from "../record/record.ts";
import { currentDueAtMs, iso } from "../record/view.ts";

// Which times a write means: those that the message has already, or new ones.

/** A time this old is a mistake, or has fired under a record that is gone. */
export function isStale(atMs: number, { nowMs, topic }: RuleContext): boolean {
  return atMs < nowMs - Math.max(topic.retentionMs, MIN_MEMORY_MS);
}

/** Refuses a write that would fire now, although its caller probably means no such thing. */
export function checkMeansNow(
  next: Schedule,
  fields: MessageFields,
  context: RuleContext,
  stored?: MessageRecord,
): void {
  if (next.repeat || fields.resumeFrom) return;
  if (fields.at != null && fields.ifPast == null && isStale(next.startMs, context)) {
    const days = Math.floor(Math.max(context.topic.retentionMs, MIN_MEMORY_MS) / DAY_MS);
    throw invalid(
      "at",
      `${iso(next.startMs)} is more than ${days} days ago. Check the date, or set ifPast to "fire" or "skip".`,
    );
  }
  if (timeField(fields)) return;
  const blank = (["at", "delay", "delayLevel"] as const).find((field) => fields[field] === null);
  if (blank) throw invalid(blank, "is null, so the message would fire now. Give a time, or leave the field out.");
  if (stored && currentDueAtMs(stored) > context.nowMs + MINUTE_MS) {
    const detail = `is missing, so a message that is due at ${iso(currentDueAtMs(stored))} would fire now. Use PATCH to keep its time, or give "delay": "0s".`;
    throw invalid("at", detail);
  }
}

/** Whether two repeats have the same occurrences from the same start on. */
function isSameRule(a: Schedule, b: Schedule): boolean {
  if (!a.repeat || !b.repeat) return false;
  return JSON.stringify([a.repeat.rule, a.timezone ?? "UTC"]) === JSON.stringify([b.repeat.rule, b.timezone ?? "UTC"]);
}

export function isSameTimeline(a: Schedule, b: Schedule): boolean {
  if (a.repeat || b.repeat) return isSameRule(a, b) && a.startMs === b.startMs;
  return dueAtMsOf(a) === dueAtMsOf(b);
}

/** Whether a PUT only repeats the times that a caller last gave. If so, `next` takes those that the message has. */
export function adoptTimeline(message: MessageRecord, next: Schedule, fields: MessageFields): boolean {
  const { schedule: old, deliveries } = message;
  // The same `at` comes to another instant under a zone's new rules.
  const isSentAgain = !old.isPatched && message.requestHash === requestHashOf(fields);
  const isGiven = [old.startMs, old.givenMs].includes(next.startMs) || isSentAgain;
  if (next.repeat) {
    const times = unfinishedDeliveries(message).flatMap(({ firing }) => [firing.dueAtMs, firing.occurrence?.atMs]);
    if (!isSameRule(old, next)) return false;
    if (fields.at != null && !isGiven && !times.includes(next.startMs)) return false;
    next.givenMs = fields.at == null || isGiven ? old.givenMs : next.startMs;
    [next.startMs, next.anchorWallMs] = [old.startMs, old.anchorWallMs];
    return true;
  }
  // A delay that happens to land on the old due time still asks for a new firing.
  if (old.repeat || message.of || fields.at == null) return false;
  const isFireTakenBack = deliveries.every(({ state, attempts }) => state === "cancelled" && attempts === 0);
  const isFixed = old.givenMs === undefined ? deliveries.some(hasReachedDue) : !isFireTakenBack;
  if (dueAtMsOf(next) !== dueAtMsOf(old)) {
    if (!isGiven || !isFixed) return false;
    [next.startMs, next.spread] = [old.startMs, old.spread];
  }
  next.givenMs = old.givenMs;
  return true;
}

/** Its due firing has started or closed. */
export function hasReachedDue({ firing, attempts, spent, state, setAside }: Delivery): boolean {
  if (setAside?.some(({ reminder }) => reminder === undefined)) return true;
  return firing.reminder === undefined && (attempts > 0 || spent === true || state === "dead");
}

/** Where a live message's changed schedule starts if the edit gives no time. Undefined means as a new message would. */
export function keptStart({ message, nowMs }: Draft, next: Schedule, isPatch = false): Start | undefined {
  const old = message.schedule;
  if (!old.repeat || isSameRule(old, next)) return old;
  const places = unfinishedDeliveries(message).flatMap(({ firing }) => firing.occurrence ?? []);
  places.sort((a, b) => a.atMs - b.atMs);
  if (!next.repeat) return { startMs: places.at(-1)?.atMs ?? nowMs };
  const { rule } = old.repeat;
  if ("rrule" in next.repeat.rule) {
    // A rule takes its days and times from its start, which was chosen for it only if the old one was such a rule too.
    if ("rrule" in rule) return atSameLocalTime(old, old, next);
    // An overdue occurrence can be one of the new rule's only from a start that is no later.
    const overdue = atSameLocalTime({ startMs: places[0]?.atMs ?? nowMs }, old, next);
    const fromNow = { startMs: defaultStartMs(next.repeat.rule, nowMs, next.timezone), timezone: next.timezone };
    const first = firstOfSeries({ ...fromNow, repeat: { rule: next.repeat.rule, missed: "all" } });
    const movesNothing = first && hasOccurrenceAt({ ...next, ...overdue }, first.occurrence.atMs);
    return overdue.startMs < nowMs && movesNothing ? overdue : undefined;
  }
  // It keeps a start in the past, so that an occurrence which is overdue can be one of the new cron's too.
  const waitsForStart = isPatch && !("every" in rule);
  if ("cron" in next.repeat.rule) return { startMs: waitsForStart ? old.startMs : Math.min(old.startMs, nowMs) };
  if (!places[0] || !("every" in rule) || !isSameRule({ ...old, timezone: next.timezone }, next)) return undefined;
  // Only the zone has changed. The series goes on from its current occurrence, which may be a clamped one.
  const { atMs: startMs, number, shift = 0 } = places[0];
  const movedMs = offsetMsAt(startMs, next.timezone) - offsetMsAt(startMs, old.timezone);
  return { startMs, anchorWallMs: anchorAfter(old, rule.every, number - shift - 1) + movedMs };
}

/** In a new zone, an occurrence is the one at the same local time, if the series has that. */
export function inNewZone(old: Schedule, next: Schedule, atMs: number): number {
  const localMs = atSameLocalTime({ startMs: atMs }, old, next).startMs;
  return localMs !== atMs && hasOccurrenceAt(next, localMs) ? localMs : atMs;
}

/** The exceptions that a PATCH leaves alone go on naming the same occurrences. */
export function carryExceptions(old: Schedule, next: Schedule): void {
  if (!next.repeat?.except) return;
  const except = next.repeat.except.map((each) => (typeof each === "number" ? inNewZone(old, next, each) : each));
  next.repeat = { ...next.repeat, except: [...new Set(except)] };
}

/** A series that runs all day goes by the instant. */
function atSameLocalTime({ startMs, anchorWallMs }: Start, old: Schedule, next: Schedule): Start {
  if (old.timezone === next.timezone || !old.repeat || !next.repeat) return { startMs, anchorWallMs };
  if (runsAllDay(next.repeat.rule)) return { startMs };
  const wallMs = anchorWallMs ?? wallOf(startMs, old.timezone);
  return { startMs: instantOfWall(wallMs, next.timezone), anchorWallMs: wallMs };
}
