import { invalid, Refusal } from "../../base/errors.ts";
import { findSubscription } from "../../config/config.ts";
import { checkDestination } from "../../config/kinds/destination.ts";
import { followingFiring } from "../attempt/outcome.ts";
import { joinSubscriptions } from "../attempt/subscriptions.ts";
import {
  blankDraft,
  hasPayload,
  type MessageFields,
  requestHashOf,
  setPayload,
  setTagsAndGroup,
} from "../record/content.ts";
import { addDelivery, type Draft, note, postpone, type RuleContext } from "../record/draft.ts";
import { dueAtMsOf } from "../record/firings.ts";
import { readRetry } from "../record/own-retry.ts";
import { checkCanFire, readSchedule } from "../record/parse-schedule.ts";
import {
  type Delivery,
  type Erasure,
  findDelivery,
  isFinished,
  isPastExpiry,
  isUnderWay,
  type MessageRecord,
  messageState,
  type Schedule,
  unfinishedDeliveries,
} from "../record/record.ts";
import { deliveriesLeftDue, limitDelay } from "./max-delay.ts";
import { begin, isFirstOccurrence, replan, restart } from "./replan.ts";
import type { Edit } from "./replan-series.ts";
import { type ResumeFrom, resume } from "./resume-from.ts";
import { adoptTimeline, carryExceptions, checkMeansNow, hasReachedDue, isSameTimeline, keptStart } from "./timeline.ts";

// The callers' writes that set a message's time or content: POST, PUT and PATCH.

/** Only a new message can resume: one that exists has a place of its own. */
export type NewMessageFields = MessageFields & { resumeFrom?: ResumeFrom | null | undefined };

export function create(id: string, fields: NewMessageFields, context: RuleContext, erasure?: Erasure): Draft {
  const schedule = readSchedule(id, fields, context.nowMs);
  limitDelay(schedule, fields, context.nowMs);
  checkMeansNow(schedule, fields, context);
  checkCanFire(schedule, fields, context.nowMs);
  const draft = blankDraft(id, schedule, context);
  draft.message.erasure = erasure;
  note(draft, "scheduled");
  const edit = editOf(fields, schedule);
  if (fields.resumeFrom) resume(draft, fields.resumeFrom, edit.ifPast === "skip");
  else beginMissing(draft, edit);
  setContent(draft, fields, true);
  return draft;
}

/** A POST to an id that is taken changes nothing either way. `ifPast` makes no other request of it. */
export function checkSameRequest({ id, requestHash, erased }: MessageRecord, fields: MessageFields): void {
  if (erased) throw new Refusal("erased", `${JSON.stringify(id)} was erased. Use PUT to schedule it anew.`, "id");
  const hashes = ([undefined, "fire", "skip"] as const).map((ifPast) => requestHashOf({ ...fields, ifPast }));
  if (requestHash === undefined || hashes.includes(requestHash)) return;
  const detail = `${JSON.stringify(id)} was scheduled by a different request. Use PUT to replace it, or another id.`;
  throw new Refusal("id-taken", detail, "id");
}

export function replace(draft: Draft, fields: MessageFields): void {
  const { message, nowMs } = draft;
  const old = message.schedule;
  const wasLive = unfinishedDeliveries(message).length > 0;
  const startWithout = (next: Schedule) => (wasLive && old.repeat && next.repeat ? keptStart(draft, next) : undefined);
  const schedule = readSchedule(message.id, fields, nowMs, { stored: old, startWithout });
  limitDelay(schedule, fields, nowMs, message);
  const keepsTimes = adoptTimeline(message, schedule, fields);
  if (!keepsTimes && (fields.at == null || schedule.startMs !== old.startMs))
    checkMeansNow(schedule, fields, draft, message);
  checkCanFire(schedule, fields, nowMs);
  if (keepsTimes && messageState(message, nowMs) !== "cancelled") schedule.sinceMs = old.sinceMs;

  const isPayloadNew = keepsTimes && !hasPayload(message, fields.body ?? "null");
  const before = isPayloadNew ? JSON.stringify(message) : undefined;
  message.schedule = schedule;
  if (!keepsTimes) moveAll(draft, fields, old, wasLive);
  else if (!isPastExpiry(message, nowMs))
    for (const each of message.deliveries) replan(draft, each, editOf(fields, old));
  joinSubscriptions(draft);
  message.noticeOf = undefined;

  const isRunning = message.deliveries.some(isUnderWay);
  const isTooLate =
    before !== undefined && (isRunning || !wasLive) && !message.deliveries.some((each) => maySend(draft, each));
  if (!isTooLate) setContent(draft, fields, !keepsTimes);
  else if (fields.ifPast === "skip") Object.assign(draft, { message: JSON.parse(before), events: [] });
  else
    throw new Refusal(isRunning ? "running" : "finished", "No attempt is left to send a new payload. Give a new time.");
}

/** Whether it has a firing left that has not read the payload. A dead one may yet be redriven. */
function maySend(draft: Draft, delivery: Delivery): boolean {
  if (isFinished(delivery.state)) return delivery.state === "dead";
  return !isUnderWay(delivery) || followingFiring(draft, delivery) !== undefined;
}

/** A PUT of new times edits what is still under way, and begins anew where the old times are over. */
function moveAll(draft: Draft, fields: MessageFields, old: Schedule, wasLive: boolean): void {
  const { message, topic } = draft;
  const { schedule, of } = message;
  const edit = editOf(fields, old);
  const isOver = (delivery: Delivery): boolean => {
    if (schedule.repeat) return old.repeat ? !wasLive : !isFirstOccurrence(draft, delivery, old);
    const { reminder, occurrence, dueAtMs } = delivery.firing;
    // A series that had no occurrence has none to become the due firing.
    if (old.repeat && !occurrence) return true;
    return hasReachedDue(delivery) && (fields.at == null || reminder !== undefined || dueAtMs !== dueAtMsOf(schedule));
  };
  // A new subscription joins a series that goes on. Begun by itself, it would count the past, as the others do not.
  const isSeriesKept = schedule.repeat && !of && !message.deliveries.every(isOver);
  const leftDue = deliveriesLeftDue(draft, old);
  message.of = undefined;
  for (const each of message.deliveries.filter((each) => !leftDue.includes(each))) {
    if (!of && !isOver(each)) replan(draft, each, edit);
    else if (each.lease || each.deaths || findSubscription(topic, each.subscription)) restart(draft, each, edit);
    else message.deliveries = message.deliveries.filter((other) => other !== each);
  }
  if (!isSeriesKept) beginMissing(draft, edit);
}

export function change(draft: Draft, fields: MessageFields): void {
  const { message, nowMs } = draft;
  checkEditable(draft);
  checkPatchable(message, fields);
  const old = message.schedule;
  const startWithout = (next: Schedule) => keptStart(draft, next, true);
  const schedule = readSchedule(message.id, fields, nowMs, { stored: old, isPatch: true, startWithout });
  if (fields.repeat?.except === undefined) carryExceptions(old, schedule);
  if (message.of && (schedule.repeat || schedule.reminders)) {
    throw invalid(schedule.repeat ? "repeat" : "reminders", "cannot be added to a firing of another message.");
  }
  if (fields.at != null && ![old.startMs, dueAtMsOf(old)].includes(schedule.startMs))
    checkMeansNow(schedule, fields, draft);
  checkCanFire(schedule, fields, nowMs);
  const isMoved = !isSameTimeline(old, schedule);
  Object.assign(schedule, isMoved ? { givenMs: undefined, isPatched: true } : { anchorWallMs: old.anchorWallMs });
  if (fields.maxDelay === null || schedule.repeat) schedule.maxDelay = undefined;

  message.schedule = schedule;
  for (const delivery of message.deliveries) {
    const { state } = delivery;
    if (message.of) {
      if (isMoved) postpone(delivery, dueAtMsOf(schedule));
    } else if (state !== "cancelled" && (old.repeat || schedule.repeat || state === "dead" || !isFinished(state))) {
      replan(draft, delivery, editOf(fields, old));
    }
  }
  if (fields.body !== undefined) setPayload(draft, fields.body);
  if (fields.url !== undefined) {
    message.url = fields.url ?? undefined;
    // Its group is not this change's to mend.
    checkDestination(draft.topic, { group: "", url: message.url });
  }
  if (fields.retry !== undefined) message.retry = readRetry(fields.retry);
  const tags = fields.tags === undefined ? message.tags?.names : fields.tags;
  setTagsAndGroup(draft, tags ?? [], message.group, isMoved);
}

/** A debounce that has reached its `maxDelay` is due in the past, and is what its caller wants most. */
function editOf({ ifPast, maxDelay, repeat }: MessageFields, old: Schedule): Edit {
  return { old, ifPast: maxDelay == null ? ifPast : undefined, statesMissed: repeat?.missed != null };
}

function beginMissing(draft: Draft, edit: Edit): void {
  const { message, topic } = draft;
  for (const { name } of topic.subscriptions.filter(({ name }) => !findDelivery(message, name))) {
    begin(draft, addDelivery(draft, name, { dueAtMs: dueAtMsOf(message.schedule) }), edit);
  }
}

function setContent(draft: Draft, fields: MessageFields, isMoved: boolean): void {
  const { message } = draft;
  checkDestination(draft.topic, { group: fields.group ?? undefined, url: fields.url ?? undefined });
  message.requestHash = requestHashOf(fields);
  message.url = fields.url ?? undefined;
  message.retry = readRetry(fields.retry);
  setPayload(draft, fields.body ?? "null");
  setTagsAndGroup(draft, fields.tags ?? [], fields.group ?? undefined, isMoved);
}

export function checkEditable({ message, nowMs }: Draft): void {
  const state = messageState(message, nowMs);
  if (state === "running") throw new Refusal("running", "An attempt is running. Use PUT to fire again after it.");
  if (isFinished(state)) {
    const fix = state === "dead" ? "Redrive it, or use PUT" : "Use PUT";
    throw new Refusal("finished", `The message is already ${state}. ${fix} to schedule it anew.`);
  }
}

function checkPatchable(message: MessageRecord, { group, maxDelay }: MessageFields): void {
  if (group !== undefined && (group ?? undefined) !== message.group) {
    throw invalid("group", "cannot be changed by PATCH. Use PUT to move the message to another group.");
  }
  if (maxDelay != null) throw invalid("maxDelay", "limits how long PUTs put a message off. Give it with a PUT.");
}
