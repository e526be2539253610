import { anchorAfter, neededAnchor } from "../../time/anchor.ts";
import { offsetMsAt } from "../../time/zone.ts";
import { type MessageFields, requestHashOf } from "../record/content.ts";
import { dueAtMsOf } from "../record/firings.ts";
import { type MessageRecord, type Schedule, unfinishedDeliveries } from "../record/record.ts";

// Whether an edit means the times that a message has already, or new ones.

/** Whether two repeats have the same occurrences from the same start on. */
function isSameRule(a: Schedule, b: Schedule): boolean {
  if (!a.repeat || !b.repeat) return false;
  return JSON.stringify([a.repeat.rule, a.timezone ?? "UTC"]) === JSON.stringify([b.repeat.rule, b.timezone ?? "UTC"]);
}

/** Whether a delivery's place in `a` is also a place in `b`. */
export function isSameTimeline(a: Schedule, b: Schedule): boolean {
  if (a.repeat || b.repeat) return isSameRule(a, b) && a.startMs === b.startMs;
  return dueAtMsOf(a) === dueAtMsOf(b);
}

/** Whether a PUT only declares again the time that the message has, or had until it fired. If so, `next` takes it. */
export function adoptTimeline(message: MessageRecord, next: Schedule, fields: MessageFields): boolean {
  const old = message.schedule;
  if (message.of) return false;
  const isKept = next.repeat ? isSameSeries(message, next, fields) : isSameDueTime(message, next, fields);
  if (!isKept) return false;
  if (next.repeat) {
    next.startMs = old.startMs;
    next.anchorWallMs = old.anchorWallMs;
  } else {
    next.firedFromMs = old.firedFromMs;
    if (dueAtMsOf(next) !== dueAtMsOf(old)) [next.startMs, next.spread] = [old.startMs, old.spread];
  }
  return true;
}

function isSameSeries(message: MessageRecord, next: Schedule, fields: MessageFields): boolean {
  if (!isSameRule(message.schedule, next)) return false;
  const unfinished = unfinishedDeliveries(message);
  if (fields.at == null) return unfinished.length > 0;
  const times = unfinished.flatMap(({ firing }) => [firing.dueAtMs, firing.occurrence?.atMs]);
  return [message.schedule.startMs, ...times].includes(next.startMs) || isSentAgain(message, fields);
}

/** A delay that happens to land on the old due time still asks for a new firing. */
function isSameDueTime(message: MessageRecord, next: Schedule, fields: MessageFields): boolean {
  const old = message.schedule;
  if (old.repeat || fields.at == null) return false;
  if (dueAtMsOf(old) === dueAtMsOf(next)) return true;
  // A cancel before any attempt takes a fire back.
  if (message.deliveries.every(({ state, attempts }) => state === "cancelled" && attempts === 0)) return false;
  if (old.firedFromMs === next.startMs) return true;
  // The same `at` comes to another due time under a new `spread`, or under a zone's new rules.
  const hasFired =
    message.history.findLast(([, , subscription]) => subscription === undefined)?.[1] === "fired" ||
    message.deliveries.some(({ attempts, firing }) => attempts > 0 && firing.reminder === undefined);
  return hasFired && (old.startMs === next.startMs || isSentAgain(message, fields));
}

/** Whether this is the request that last set the message, and no PATCH has changed it since. */
function isSentAgain(message: MessageRecord, fields: MessageFields): boolean {
  const lastEdit = message.history.findLast(([, event]) => ["scheduled", "replaced", "changed"].includes(event));
  return lastEdit?.[1] !== "changed" && message.requestHash === requestHashOf(fields);
}

/** Where a changed schedule starts if the change gives no time. Undefined means as a new message would. */
export function keptStart(
  message: MessageRecord,
  next: Schedule,
  nowMs: number,
): Pick<Schedule, "startMs" | "anchorWallMs"> | undefined {
  const old = message.schedule;
  if (!old.repeat || isSameRule(old, next)) return old;
  if (next.repeat && "cron" in next.repeat.rule) {
    return { startMs: "cron" in old.repeat.rule ? Math.max(old.startMs, nowMs) : nowMs };
  }
  if (next.repeat && !isSameRule({ ...old, timezone: next.timezone }, next)) return undefined;
  const firings = unfinishedDeliveries(message).map(({ firing }) => firing);
  const startMs = Math.max(...firings.map(({ occurrence, dueAtMs }) => occurrence?.atMs ?? dueAtMs));
  const { rule } = old.repeat;
  if (!next.repeat || "cron" in rule) return { startMs };
  // Only the zone has changed. The series goes on from its current occurrence, which may be a clamped one.
  const number = Math.max(...firings.map(({ occurrence }) => occurrence?.number ?? 1));
  const movedMs = offsetMsAt(startMs, next.timezone) - offsetMsAt(startMs, old.timezone);
  const anchorWallMs = anchorAfter(old, rule.every, number - 1) + movedMs;
  return { startMs, anchorWallMs: neededAnchor({ startMs, timezone: next.timezone, anchorWallMs }, rule.every) };
}
