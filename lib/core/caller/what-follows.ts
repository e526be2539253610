import type { Draft } from "../record/draft.ts";
import { nextFiring, nextOwedFiring, reminderFirings, remindersBefore } from "../record/firings.ts";
import type { Delivery, Schedule } from "../record/record.ts";

// What follows a delivery's current firing, after an edit that keeps the message's time. That is usually the schedule's
// next firing. But the edit may add past ones and ask to skip them, and a new zone may put reminders in another order.

export interface Edit {
  old: Schedule;
  /** The delivery as it was under `old`. */
  before: Delivery;
  skipPast: boolean;
}

export function keepWhatFollows(draft: Draft, delivery: Delivery, edit: Edit): void {
  if (draft.message.of) return;
  delivery.reminderOrder = reminderOrderOf(draft, delivery, edit);
  const wasLast = delivery.serial === edit.before.serial && !nextOwedFiring(edit.old, edit.before);
  const next = nextFiring(draft.message.schedule, delivery.firing);
  if (edit.skipPast && wasLast && next?.occurrence && next.dueAtMs < draft.nowMs) delivery.skipsBeforeMs = draft.nowMs;
}

export function isSameReminder(old: Schedule, next: Schedule, name: string | undefined): boolean {
  const spelled = ({ reminders }: Schedule) => JSON.stringify(reminders?.find((each) => each.name === name));
  return spelled(old) === spelled(next);
}

function reminderOrderOf({ message, nowMs }: Draft, delivery: Delivery, edit: Edit): string[] | undefined {
  const { old, before, skipPast } = edit;
  const { schedule } = message;
  const current = delivery.firing.reminder;
  if (current === undefined) return undefined;
  const passed = remindersBefore(schedule, delivery.firing) ?? [];
  const owed = remindersOwed(old, before);
  const hasStayed = delivery.serial === before.serial;
  const others = reminderFirings(schedule).filter(({ reminder }) => reminder !== current);
  const following = others.filter(({ reminder, dueAtMs }) => {
    const isLater = !passed.includes(reminder);
    if (!isSameReminder(old, schedule, reminder)) return dueAtMs >= nowMs || (isLater && !skipPast);
    if (owed.includes(reminder)) return isLater || hasStayed;
    return isLater && !delivery.reminded?.includes(reminder) && (dueAtMs >= nowMs || !hasStayed);
  });
  const isUsual = others.every((each) => following.includes(each) !== passed.includes(each.reminder));
  return isUsual ? undefined : [current, ...following.map(({ reminder }) => reminder)];
}

/** From the delivery's current one on. */
function remindersOwed(schedule: Schedule, delivery: Delivery): string[] {
  const names: string[] = [];
  let { firing } = delivery;
  while (firing.reminder !== undefined) {
    names.push(firing.reminder);
    firing = nextOwedFiring(schedule, delivery, firing) ?? { dueAtMs: 0 };
  }
  return names;
}
