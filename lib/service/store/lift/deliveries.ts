import type { State } from "../../../api/responses.ts";
import { unlessEmpty } from "../../../core/record/draft.ts";
import { firstOfSeries, latestBy, reminderFirings, spreadOffsetMs } from "../../../core/record/firings.ts";
import type { Delivery, Firing, MessageRecord, Progress, Schedule } from "../../../core/record/record.ts";

// Formats 1 and 2 stored the exceptions that an edit left, and read the rest off the history. Today's stores the facts.

interface OldSchedule extends Schedule {
  firedFromMs?: number;
  maxDelay?: Schedule["maxDelay"] & { sinceMs?: number };
}

interface OldDelivery extends Omit<Delivery, keyof Progress> {
  state: Exclude<State, "running">;
  failures?: number;
  alone?: true;
  spent?: true;
  reminded?: string[];
  /** The reminders that it was to make, where an edit had left that unlike the schedule's own order. */
  reminderOrder?: string[];
  /** The occurrences after the current one that are due before this were skipped. */
  skipsBeforeMs?: number;
}

export function liftDeliveries(message: MessageRecord): MessageRecord {
  const { deliveries, firings, of } = message;
  // No record said so. Each death of a reminder or an occurrence either used up a serial or ended its series.
  const mayHaveDeadFirings = !of && (firings > deliveries.length || message.schedule.repeat !== undefined);
  return {
    ...message,
    schedule: liftSchedule(message),
    deliveries: deliveries.map((delivery) => liftDelivery(message, delivery)),
    ...(mayHaveDeadFirings && { hasDeadFirings: true }),
  };
}

function liftSchedule({ schedule, history, version, createdAtMs }: MessageRecord): Schedule {
  const { firedFromMs, maxDelay, ...rest }: OldSchedule = schedule;
  const writes = history.filter(([, , subscription]) => subscription === undefined).map(([, event]) => event);
  const lastEdit = writes.findLast((event) => ["scheduled", "replaced", "changed"].includes(event));
  const lastEnding = history.findLastIndex(([, event, subscription]) => subscription || event === "cancelled");
  const sinceMs =
    maxDelay?.sinceMs ??
    history.slice(lastEnding + 1).find(([, event]) => ["scheduled", "replaced"].includes(event))?.[0];
  return {
    ...rest,
    // Format 1 did not note the time that a fired message had. The hash of its request still tells that PUT.
    givenMs: firedFromMs ?? (writes.at(-1) === "fired" && !schedule.repeat ? schedule.startMs : undefined),
    isPatched: (lastEdit === undefined ? version > 1 : lastEdit === "changed") || undefined,
    maxDelay: maxDelay && { limit: maxDelay.limit },
    sinceMs: sinceMs === createdAtMs || schedule.repeat ? undefined : sinceMs,
  };
}

function liftDelivery({ schedule, of, finishedAtMs = 0 }: MessageRecord, old: OldDelivery): Delivery {
  const { state, failures, alone, spent, reminded, reminderOrder, skipsBeforeMs, ...facts } = old;
  const { firing } = old;
  const progress = progressOf(schedule, old);
  // A series that was skipped whole named no occurrence, although all of them have counted.
  const first = progress.spent && !firing.occurrence ? firstOfSeries(schedule) : undefined;
  const current = first ? latestBy(schedule, first, finishedAtMs) : firing;
  return {
    ...facts,
    ...progress,
    firing: skipsBeforeMs === undefined ? current : skipping(schedule, firing, skipsBeforeMs),
    closed: of ? undefined : unlessEmpty(closedReminders(schedule, firing, reminderOrder)),
    closedMs: progress.spent && firing.occurrence ? [firing.occurrence.atMs] : undefined,
  };
}

function progressOf({ expiresAtMs }: Schedule, { state, failures, alone, spent, firing }: OldDelivery): Progress {
  if (state === "scheduled" || state === "retrying") return { state, failures, alone };
  if (state === "dead") return { state, alone };
  const wasSkipped = state === "expired" && !firing.occurrence && expiresAtMs === undefined;
  return state === "delivered" || spent || wasSkipped ? { state, spent: true } : { state, alone };
}

/** All that lies before the current firing, or that an edit had taken out of the order. */
function closedReminders(schedule: Schedule, { reminder, dueAtMs }: Firing, order: string[] | undefined): string[] {
  const reminders = reminderFirings(schedule);
  const names = reminders.map((each) => each.reminder);
  if (reminder === undefined) return names;
  const inOrder = [order, names].find((list) => list?.includes(reminder));
  const owed = inOrder?.slice(inOrder.indexOf(reminder));
  return reminders
    .filter((each) => (owed ? !owed.includes(each.reminder) : each.dueAtMs < dueAtMs))
    .map((each) => each.reminder);
}

function skipping(schedule: Schedule, firing: Firing, beforeMs: number): Firing {
  const { occurrence } = firing;
  const last = latestBy(schedule, firing, beforeMs - 1).occurrence;
  if (!occurrence || !last || last === occurrence) return firing;
  const next = { fromMs: beforeMs - spreadOffsetMs(schedule), skips: last.number - occurrence.number };
  return { ...firing, occurrence: { ...occurrence, next } };
}
