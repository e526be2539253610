import { dieIfNowOvertaken, keepApart } from "../attempt/outcome.ts";
import { arm, CLOCKS_AGREE_WITHIN_MS, close, type Draft, end, unlessEmpty } from "../record/draft.ts";
import { dueAtMsOf, firstOfSeries, reminderFirings } from "../record/firings.ts";
import { type Delivery, type Firing, isFinished, isUnderWay, type Schedule } from "../record/record.ts";
import { beginSeries, type Edit, endSkipped, goOnWith, replanSeries } from "./replan-series.ts";

// The one rule for edits, which docs/editing.md states: what the schedule on the draft does to one delivery.

/** A reminder or the due firing of the new schedule, beside what the old one had. */
interface Planned {
  firing: Firing;
  /** By the new zone, since a new zone alone moves nothing. */
  wasAtMs: number | undefined;
  isMoved: boolean;
}

export function replan(draft: Draft, delivery: Delivery, edit: Edit): void {
  const { schedule } = draft.message;
  if (schedule.repeat && delivery.state === "dead") keepApart(draft, delivery);
  if (!schedule.repeat) replanReminders(draft, delivery, edit);
  else if (edit.old.repeat) replanSeries(draft, delivery, edit);
  else if (isFirstOccurrence(draft, delivery, edit.old)) {
    delivery.firing = { dueAtMs: delivery.firing.dueAtMs, occurrence: firstOfSeries(schedule)?.occurrence };
    if (delivery.spent) close(draft, delivery);
    replanSeries(draft, delivery, edit);
  } else restart(draft, delivery, edit);
  Object.assign(delivery, schedule.repeat ? { closed: undefined, setAside: undefined } : { closedMs: undefined });
  dieIfNowOvertaken(draft, delivery);
}

/** Starts a delivery as a new message would. A series that resumes starts at `from`. */
export function begin(draft: Draft, delivery: Delivery, edit: Edit, from?: Firing): void {
  if (draft.message.schedule.repeat) beginSeries(draft, delivery, edit, from);
  else replanReminders(draft, delivery, { ifPast: edit.ifPast });
}

/** Opens every firing, under new keys. */
export function restart(draft: Draft, delivery: Delivery, edit: Edit): void {
  Object.assign(delivery, { closed: undefined, setAside: undefined, lastError: undefined });
  if (!draft.message.schedule.repeat) delivery.closedMs = undefined;
  arm(draft, delivery, { dueAtMs: dueAtMsOf(draft.message.schedule) });
  begin(draft, delivery, edit);
}

/** A due firing that has come is the first occurrence of a series that starts at its time. */
export function isFirstOccurrence({ message, nowMs }: Draft, { firing, attempts, state }: Delivery, old: Schedule) {
  const hasCome = attempts > 0 || (!isFinished(state) && firing.dueAtMs <= nowMs);
  return hasCome && firing.reminder === undefined && firstOfSeries(message.schedule)?.occurrence.atMs === old.startMs;
}

function replanReminders(draft: Draft, delivery: Delivery, { old, ifPast }: Partial<Edit>): void {
  const { nowMs } = draft;
  const { firing: current, state } = delivery;
  const plan = planOf(draft.message.schedule, old, current);
  const due = plan.at(-1) as Planned;
  if (state === "dead" && current.reminder === undefined) {
    if (due.isMoved) delivery.firing = due.firing;
    for (const { firing } of openIn(plan, delivery)) close(draft, delivery, firing);
  }
  if (state === "dead" || delivery.spent) return;

  const own = plan.find(({ firing }) => firing.reminder === current.reminder);
  const running = isUnderWay(delivery) ? own : undefined;
  if (isUnderWay(delivery) && !own) close(draft, delivery);
  const putOff = plan.filter(({ firing, isMoved }) => isMoved && firing.dueAtMs > nowMs);
  delivery.closed = unlessEmpty(
    delivery.closed?.filter((name) => !putOff.some(({ firing }) => firing.reminder === name)),
  );

  const wasOwed = (each: Planned) =>
    each === running || (!isFinished(state) && (!each.isMoved || (each.wasAtMs ?? Infinity) <= nowMs));
  const putInPast = openIn(plan, delivery).filter((each) => each.firing.dueAtMs <= nowMs && !wasOwed(each));
  const isDue = due.firing.dueAtMs <= nowMs || (own === due && isRetryDue(draft, delivery, due));
  const latestMs = ifPast === "skip" || isDue ? undefined : putInPast.at(-1)?.firing.dueAtMs;
  for (const { firing } of putInPast) if (firing.dueAtMs !== latestMs) close(draft, delivery, firing);

  const isSkipped = ifPast === "skip" && due.firing.dueAtMs < nowMs && (due.isMoved || !wasOwed(due));
  if (isSkipped) for (const { firing } of plan) close(draft, delivery, firing);

  // The current firing keeps its stored time unless it is moved, or has yet to start in a new zone.
  const isRezoned = delivery.attempts === 0 && old?.timezone !== draft.message.schedule.timezone;
  if (own && !own.isMoved && !isRezoned) own.firing = { ...own.firing, dueAtMs: current.dueAtMs };
  // A running attempt is for the old time, so it cannot serve a firing that is put off.
  goToFirstOpen(draft, delivery, openIn(plan, delivery), running && putOff.includes(running) ? undefined : own);
  if (isSkipped && state === "cancelled" && !due.isMoved) end(draft, delivery, state);
  else if (isSkipped) endSkipped(draft, delivery);
}

/** `own` is what has become of the current firing, which keeps its attempts and its key if it is still open. */
function goToFirstOpen(draft: Draft, delivery: Delivery, open: Planned[], own: Planned | undefined): void {
  const { firing: current, serial, attempts, failures, setAside = [] } = delivery;
  const begun = own && attempts > 0 && open.includes(own) ? own : undefined;
  const next = begun && (isUnderWay(delivery) || isRetryDue(draft, delivery, begun)) ? begun : (open[0] as Planned);
  const aside = setAside.filter(({ reminder }) => open.some(({ firing }) => firing.reminder === reminder));
  if (begun && begun !== next) aside.push({ reminder: current.reminder, serial, attempts, failures });
  delivery.setAside = unlessEmpty(aside);
  if (next === own) goOnWith(delivery, next.firing);
  else arm(draft, delivery, next.firing);
}

/** The current firing has started, and is due by any clock. */
function isRetryDue({ nowMs }: Draft, { attempts }: Delivery, { firing }: Planned): boolean {
  return attempts > 0 && firing.dueAtMs <= nowMs + CLOCKS_AGREE_WITHIN_MS;
}

/** In order of time. The current occurrence of a series that ends its repeat becomes the due firing. */
function planOf(schedule: Schedule, old: Schedule | undefined, current: Firing): Planned[] {
  const firingsOf = (of: Schedule): Firing[] => [...reminderFirings(of), { dueAtMs: dueAtMsOf(of) }];
  const before = old?.repeat ? [current] : old ? firingsOf({ ...old, timezone: schedule.timezone }) : [];
  return firingsOf(schedule).map((firing) => {
    const wasAtMs = before.find(({ reminder }) => reminder === firing.reminder)?.dueAtMs;
    return { firing, wasAtMs, isMoved: wasAtMs !== firing.dueAtMs };
  });
}

function openIn(plan: Planned[], { closed = [] }: Delivery): Planned[] {
  return plan.filter(({ firing }) => firing.reminder === undefined || !closed.includes(firing.reminder));
}
