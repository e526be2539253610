import { checkStatus, isTimeAsked } from "./answers.ts";
import { type Origin, occurrencesOf, shifted } from "./calendar.ts";
import type { Attempt, Bulk, Fields, Report, Terms, Write } from "./history.ts";

/** What an id's caller is entitled to believe between one of its writes and the next. */
export interface Plan {
  /** Positions in the id's writes of those that began the record, the run of firings, these times and this plan. */
  life: number;
  run: number;
  timeline: number;
  since: number;
  /** The position of the write that ended it, or Infinity. */
  until: number;
  /** The time that was asked for, before any spread. */
  startMs: number;
  /** The due time; for a series, its start. */
  dueAtMs: number;
  /** The times of a series. */
  occurrences: number[];
  origin: Origin;
  /** The time that it had before a `fire`, which a PUT may name again without asking for another firing. */
  firedFromMs?: number;
  /** A subscription that had died before a move keeps the due time that it died at, should it be redriven. */
  diedAtDueMs: Record<string, number>;
  /** A debounce leaves a subscription that has fallen behind due at an earlier PUT's time, or it would starve. */
  laggingDueMs: number[];
  fields: Fields;
  isCancelled: boolean;
  /** When an occurrence of this series may have been fired early. */
  firedEarly: [fromMs: number, untilMs: number][];
}

export function succeeded({ status }: Write): boolean {
  return status !== undefined && status < 300;
}

/** Replays one id's writes, checking each answer against those before it. */
export function plansOf(writes: Write[], bulks: Bulk[], terms: Terms, report: Report): Plan[] {
  const plans: Plan[] = [];
  writes.forEach((write, position) => {
    const last = plans.at(-1);
    const born = last && (writes[last.life] as Write);
    const isReborn = write.view !== undefined && write.view.createdAt !== born?.view?.createdAt;
    const isGone = born !== undefined && (isReborn || write.status === 404);
    if (isGone && write.answeredMs + 2 * terms.skewMs < born.sentMs + terms.retentionMs) {
      report("lost", `${write.kind} found no record, well within its retention`);
    }
    checkStatus(write, last, terms.skewMs, report);
    if (write.status !== undefined && !succeeded(write)) return;
    const before = isReborn || !last ? undefined : withoutUndoneFire(last, writes, position, bulks);
    const next = planAfter(writes, position, before, terms, report);
    if (!next) return;
    // A write that was never answered may not have happened.
    if (last && write.status !== undefined) last.until = position;
    plans.push(next);
  });
  return plans;
}

/** A cancel before any attempt takes a fire back. What a bulk cancel found is known only from the next answer. */
function withoutUndoneFire(last: Plan, writes: Write[], position: number, bulks: Bulk[]): Plan {
  const { view, answeredMs, fields } = writes[position] as Write;
  if (last.firedFromMs === undefined || fields.at !== last.firedFromMs) return last;
  const seen = Object.values(writes[last.since]?.view?.subscriptions ?? {});
  const isUndone = last.isCancelled && seen.every(({ state, attempts }) => state === "cancelled" && attempts === 0);
  const mayBeUndone = bulks.some(({ kind, sentMs }) => kind !== "redrive" && sentMs <= answeredMs);
  const saysUndone = view !== undefined && Date.parse(view.dueAt) !== last.dueAtMs;
  return isUndone || (mayBeUndone && saysUndone) ? { ...last, firedFromMs: undefined } : last;
}

function planAfter(writes: Write[], position: number, last: Plan | undefined, terms: Terms, report: Report) {
  const write = writes[position] as Write;
  const { kind, view } = write;
  if (kind === "erase") return last && { ...last, since: position, isCancelled: true };
  if (last && (kind === "redrive" || (kind === "create" && view))) return undefined;
  const isWhole = kind === "create" || kind === "put";
  const fields = isWhole ? write.fields : { ...last?.fields, ...write.fields };
  const repeatsFired = kind === "put" && !fields.repeat && fields.at !== undefined && fields.at === last?.firedFromMs;
  const toldMs = view ? Date.parse((fields.repeat && view.startAt) || view.dueAt) : (fields.at as number);
  const dueAtMs = repeatsFired ? last.dueAtMs : toldMs;
  // A debounce asks for a firing of its own payload, even where `maxDelay` holds it to the same time.
  const isSameTime = last?.dueAtMs === dueAtMs && isSameRule(last.fields, fields) && !write.fields.maxDelay;
  const origin = isSameTime ? last.origin : originOf(write, fields, dueAtMs, terms.skewMs);

  const told = { fields, dueAtMs, isSameTime, earlier: writes.slice(0, position) };
  if (view && !repeatsFired && !isTimeAsked(write, told, last, terms.skewMs)) {
    report("answer", `${kind} answered with a due time that was not asked for: ${view.dueAt}`);
  }
  if (view && !view.payloadOmitted && fields.payload !== undefined && view.payload !== fields.payload) {
    report("answer", `${kind} answered with another payload`);
  }
  const firedEarly = isSameTime ? [...last.firedEarly] : [];
  if (kind === "fire") firedEarly.push([write.sentMs - terms.skewMs, write.answeredMs + terms.skewMs]);
  const { repeat, timezone } = fields;
  return {
    life: last?.life ?? position,
    run: last && (isSameTime || !isWhole) ? last.run : position,
    timeline: isSameTime ? last.timeline : position,
    since: position,
    until: Infinity,
    startMs: view?.startAt ? Date.parse(view.startAt) : dueAtMs,
    dueAtMs,
    occurrences: repeat ? occurrencesOf(repeat, origin, timezone) : [],
    origin,
    firedFromMs: isSameTime ? last.firedFromMs : kind === "fire" ? (last?.firedFromMs ?? last?.startMs) : undefined,
    diedAtDueMs: last && (isSameTime || !isWhole) ? diedAtDueMsAfter(write, last, isSameTime) : {},
    laggingDueMs:
      last?.fields.maxDelay && write.fields.maxDelay
        ? [...last.laggingDueMs, last.dueAtMs].filter((atMs) => atMs <= write.answeredMs + terms.skewMs)
        : [],
    fields,
    isCancelled: kind === "cancel",
    firedEarly,
  } satisfies Plan;
}

function isSameRule(a: Fields, b: Fields): boolean {
  if (!a.repeat || !b.repeat) return a.repeat === b.repeat;
  return a.repeat.every === b.repeat.every && a.repeat.cron === b.repeat.cron && a.timezone === b.timezone;
}

/** The API's clock at the write is known only from the history that it answers with. */
function originOf(write: Write, { repeat, timezone }: Fields, firstMs: number, skewMs: number): Origin {
  if (!repeat?.every || write.fields.at !== undefined) return { atMs: firstMs };
  const lead = write.fields.delay ?? repeat.every;
  const atMs = write.view?.history
    .map(({ at }) => Date.parse(at))
    .findLast((each) => each >= write.sentMs - skewMs && shifted(each, lead, 1, timezone) === firstMs);
  return atMs === undefined ? { atMs: firstMs } : { atMs, lead };
}

function diedAtDueMsAfter({ view, kind }: Write, last: Plan, isSameTime: boolean): Plan["diedAtDueMs"] {
  if (isSameTime) return last.diedAtDueMs;
  const dead = Object.entries(view?.subscriptions ?? {}).filter(([, { state }]) => state === "dead");
  const stillDead = Object.fromEntries(dead.map(([name]) => [name, last.diedAtDueMs[name] ?? last.dueAtMs]));
  // A fire leaves alone one that was redriven, since that is due already.
  return kind === "fire" ? { ...last.diedAtDueMs, ...stillDead } : stillDead;
}

/** Whether the plan has this firing, at this time, with this payload and in this group. */
export function hasFiring(plan: Plan, attempt: Attempt): boolean {
  const { fields, firedEarly, isCancelled } = plan;
  const dueAtMs = plan.diedAtDueMs[attempt.subscription] === attempt.dueAtMs ? attempt.dueAtMs : plan.dueAtMs;
  if (isCancelled || fields.ifPast === "skip") return false;
  if (fields.payload !== attempt.payload || fields.group !== attempt.group) return false;
  if (attempt.reminder !== undefined) {
    const reminder = fields.reminders?.find(({ name }) => name === attempt.reminder);
    return reminder !== undefined && attempt.dueAtMs === shifted(dueAtMs, reminder.before, -1, fields.timezone);
  }
  if (!fields.repeat || attempt.occurrence === undefined) {
    return (
      !fields.repeat && attempt.occurrence === undefined && [dueAtMs, ...plan.laggingDueMs].includes(attempt.dueAtMs)
    );
  }
  const atMs = plan.occurrences[attempt.occurrence - 1];
  if (atMs === undefined) return false;
  if (attempt.dueAtMs === atMs) return true;
  return firedEarly.some(([fromMs, untilMs]) => attempt.dueAtMs >= fromMs && attempt.dueAtMs <= untilMs);
}
