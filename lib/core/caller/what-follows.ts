import { arm, type Draft } from "../record/draft.ts";
import { latestBy, nextFiring, nextOwedFiring, reminderFirings, remindersBefore } from "../record/firings.ts";
import type { Delivery, Firing, Schedule } from "../record/record.ts";

// What follows a delivery's current firing, after an edit that keeps the message's time. That is usually the schedule's
// next firing. But the edit may add past ones and ask to skip them, and a new zone may put reminders in another order.

export interface Edit {
  old: Schedule;
  /** The delivery as it was under `old`. */
  before: Delivery;
  skipPast: boolean;
}

/** An edit that is sent again changes nothing here. */
export function keepWhatFollows(draft: Draft, delivery: Delivery, edit: Edit): void {
  const { schedule, of } = draft.message;
  if (of) return;
  const hasStayed = delivery.serial === edit.before.serial;
  if (!hasStayed || hasNewReminders(edit.old, schedule)) orderReminders(draft, delivery, edit);
  if (hasStayed && edit.skipPast && !nextOwedFiring(edit.old, edit.before)) skipAddedOccurrences(draft, delivery);
}

export function hasNewReminders(old: Schedule, next: Schedule): boolean {
  if (!old.reminders && !next.reminders) return false;
  return JSON.stringify([old.reminders, old.timezone]) !== JSON.stringify([next.reminders, next.timezone]);
}

export function isSameReminder(old: Schedule, next: Schedule, name: string | undefined): boolean {
  const spelled = ({ reminders }: Schedule) => JSON.stringify(reminders?.find((each) => each.name === name));
  return spelled(old) === spelled(next);
}

function skipAddedOccurrences({ message: { schedule }, nowMs }: Draft, delivery: Delivery): void {
  const next = nextFiring(schedule, delivery.firing);
  if (next?.occurrence && next.dueAtMs < nowMs)
    delivery.skipsBeforeMs = latestBy(schedule, next, nowMs - 1).dueAtMs + 1;
}

function orderReminders(draft: Draft, delivery: Delivery, edit: Edit): void {
  delivery.reminderOrder = undefined;
  const { reminder: current, dueAtMs } = delivery.firing;
  if (current === undefined) return;
  const reminders = reminderFirings(draft.message.schedule);
  const isStillToCome = judgeReminders(draft, delivery, edit);
  const kept = reminders.filter(({ reminder, dueAtMs }) => reminder === current || isStillToCome(reminder, dueAtMs));
  // An edit may have put off the current one, which was retrying, until after another.
  const [earliest] = kept;
  if (earliest && earliest.reminder !== current && dueAtMs > Math.max(earliest.dueAtMs, draft.nowMs)) {
    arm(draft, delivery, earliest);
  }
  const first = delivery.firing.reminder ?? current;
  const order = [...new Set([first, ...kept.map(({ reminder }) => reminder)])];
  const names = reminders.map(({ reminder }) => reminder);
  if (JSON.stringify(order) !== JSON.stringify(names.slice(names.indexOf(first)))) delivery.reminderOrder = order;
}

/** Answers a test of whether the delivery is still to make another reminder of the new schedule. */
function judgeReminders(
  { message: { schedule }, nowMs }: Draft,
  delivery: Delivery,
  { old, before, skipPast }: Edit,
): (name: string, dueAtMs: number) => boolean {
  const passed = remindersBefore(schedule, delivery.firing) ?? [];
  const owed = remindersOwed(old, before);
  const oldTimes = new Map(reminderFirings(old).map(({ reminder, dueAtMs }) => [reminder, dueAtMs]));
  const hasStayed = delivery.serial === before.serial;
  return (name, dueAtMs) => {
    const isLater = !passed.includes(name);
    const isAhead = dueAtMs >= nowMs;
    const isAdded = oldTimes.get(name) !== dueAtMs && !isSameReminder(old, schedule, name);
    if (isAdded) return isAhead || (isLater && !skipPast);
    if (owed.includes(name)) return isLater || hasStayed;
    return isLater && !delivery.reminded?.includes(name) && (isAhead || !hasStayed);
  };
}

/** From the delivery's current one on. */
export function remindersOwed(schedule: Schedule, delivery: Delivery): string[] {
  const names: string[] = [];
  let firing: Firing | undefined = delivery.firing;
  while (firing?.reminder !== undefined) {
    names.push(firing.reminder);
    firing = nextOwedFiring(schedule, delivery, firing);
  }
  return names;
}
