import { type Attempt, type History, type Limits, type Rate, type Terms, UNFINISHED } from "./history.ts";
import { concurrencyOf, intervalMs, limitsDuring, rateNameOf } from "./limits.ts";
import type { Plan } from "./plans.ts";
import { groupBy, retryTermsOf, type Story, writeAt } from "./story.ts";
import { windowAheadClosed, windowClosed, zoneOf } from "./windows.ts";
import { PAUSE_TAKES_MS } from "./within-limits.ts";

// Nothing waits while its limits have room. This finds the parts of a wait that a limit accounts for.

/** A queue delays by whole seconds, and starts under a rate may come together within one. */
export const SECOND_MS = 1000;

/** Those that share a rate take this long to notice that one of them has stopped, or has no consumer or place free. */
export const NOTICE_MS = 2 * SECOND_MS;

const LONGEST_TURN_MS = 120 * SECOND_MS;

export type Span = [fromMs: number, untilMs: number];

export interface Wait {
  subscription: string;
  group: string | undefined;
  /** The message's own. */
  timezone?: string | undefined;
  fromMs: number;
  untilMs: number;
}

/** The parts of the wait that none of the spans covers, in order. */
export function roomIn({ fromMs, untilMs }: Wait, full: Span[]): Span[] {
  const room: Span[] = [];
  let freeFromMs = fromMs;
  for (const [fullFromMs, fullUntilMs] of [...full.toSorted((a, b) => a[0] - b[0]), [Infinity, Infinity] as Span]) {
    if (Math.min(fullFromMs, untilMs) > freeFromMs) room.push([freeFromMs, Math.min(fullFromMs, untilMs)]);
    freeFromMs = Math.max(freeFromMs, fullUntilMs);
  }
  return room;
}

/** Nothing tells a line that a deploy has given it room, so it may go by the old limits until the sweep comes. */
export function limitsOver(history: History, { subscription, group, fromMs, untilMs }: Wait): Limits[] {
  return limitsDuring(history, subscription, group, fromMs, untilMs, 2 * history.terms.sweepEveryMs);
}

/** The starts before its end that were under the same rate, at any subscription. */
export function startsBefore(history: History, { subscription, untilMs }: Wait): Attempt[] {
  const name = rateNameOf(history, subscription);
  return history.attempts.filter((each) => each.startMs < untilMs && rateNameOf(history, each.subscription) === name);
}

/** When the rate that all groups share was used up. */
export function rateUsed(history: History, stories: Story[], wait: Wait): Span[] {
  const rates = limitsOver(history, wait).map(({ rate }) => rate);
  const name = rateNameOf(history, wait.subscription);
  const sharers = Object.keys(history.terms.subscriptions).filter((each) => rateNameOf(history, each) === name);
  const starts = startsBefore(history, wait);
  const stopped = sharers
    .filter((each) => each !== wait.subscription)
    .flatMap((each) => stopsOf(history, starts, { ...wait, subscription: each }))
    .map(([fromMs, untilMs]): Span => [fromMs, Math.min(untilMs, fromMs + NOTICE_MS)]);
  const changes = changesMet(history, stories, wait, sharers);
  return [...turns(history, starts, changes, rates), ...stopped];
}

/** When a subscription had no consumer free, or one of its groups no place for over a second. */
function stopsOf(history: History, starts: Attempt[], wait: Wait): Span[] {
  const isOwn = ({ subscription }: { subscription: string }) => subscription === wait.subscription;
  const filled = [...groupBy(starts.filter(isOwn), ({ group }) => group ?? "").values()].flatMap((ofGroup) => {
    const limits = limitsOver(history, { ...wait, group: ofGroup[0]?.group });
    return allPlacesTaken(ofGroup, Math.min(...limits.map(concurrencyOf)), 0);
  });
  return [
    ...history.saturations.filter(isOwn).map(({ fromMs, untilMs }): Span => [fromMs, untilMs]),
    ...filled.filter(([fromMs, untilMs]) => untilMs - fromMs > SECOND_MS),
  ];
}

/** When any other limit was reached: its group's, or the subscription's `concurrency` or window. */
export function otherLimitsReached(history: History, stories: Story[], wait: Wait): Span[] {
  const { subscription, group } = wait;
  const { handoverMs, paceMs, sweepEveryMs } = history.terms;
  const busy = [...history.saturations.filter((each) => each.subscription === subscription), ...history.starvations]
    .filter((each) => each.untilMs > wait.fromMs)
    .map(({ fromMs, untilMs }): Span => [fromMs, untilMs]);
  busy.push(...windowClosed(history, wait));
  if (group === undefined) return busy;

  const limits = limitsOver(history, wait);
  const ofGroup = startsBefore(history, wait).filter(
    (each) => each.subscription === subscription && each.group === group,
  );
  const orders = limits.map(({ perGroup }) => perGroup?.ordered).filter(Boolean);
  // A PUT can bring a message into the group while its attempt in another is still running.
  const members = stories.filter(({ plans }) => plans.some(({ fields }) => fields.group === group));
  const rates = limits.map(({ perGroup }) => perGroup?.rate);
  const places = Math.min(...limits.map(concurrencyOf));
  const wasOrdered = ([fromMs, untilMs]: Span) =>
    limitsOver(history, { ...wait, fromMs, untilMs: Math.min(untilMs, wait.untilMs) }).some(
      ({ perGroup }) => perGroup?.ordered,
    );
  return [
    ...busy,
    ...deploysOfGroupLimits(history, subscription),
    ...turns(history, ofGroup, changesMet(history, members, wait), rates),
    ...allPlacesTaken(ofGroup, places, handoverMs + catchUpMs(history.terms)),
    // A group's choices are made one after another, so slow calls set the pace here too.
    ...(places < Infinity && paceMs > 0 ? ofGroup : []).map(({ startMs }): Span => [startMs, startMs + paceMs]),
    ...(orders.length > 0 ? members : []).flatMap((story) => headKept(story, subscription, orders.includes("strict"))),
    ...(orders.includes("strict") ? members : []).flatMap((story) => deadUnstarted(story, subscription)),
    // A line that rests until an opening is not told of a deploy that ends its order.
    ...(wasOrdered([-Infinity, wait.untilMs]) ? members : [])
      .flatMap((story) => windowAheadClosed(story, wait))
      .filter(wasOrdered),
    // An edit in a caller's transaction cannot tell the line of a place that it frees.
    ...members
      .flatMap(({ writes }) => writes.slice(1).filter(({ isPrepared }) => isPrepared))
      .map(({ sentMs, answeredMs }): Span => [sentMs, answeredMs + 2 * sweepEveryMs]),
    ...history.pauses
      .filter((pause) => pause.group === group)
      .map(({ sentMs, resumedMs }): Span => [sentMs, resumedMs + PAUSE_TAKES_MS]),
  ];
}

/** Whoever goes on with a queue first waits until its own clock shows the time that the last visitor's gave. */
function catchUpMs({ skewMs }: Terms): number {
  return 2 * skewMs;
}

/** A place that one config has kept and the other frees is noticed only by the sweep. */
function deploysOfGroupLimits({ releases, terms }: History, subscription: string): Span[] {
  return releases.slice(1).flatMap(({ fromMs, subscriptions }, position): Span[] => {
    const old = releases[position];
    const [before, after] = [old.subscriptions, subscriptions].map((each) =>
      JSON.stringify(each[subscription]?.perGroup),
    );
    return before === after ? [] : [[fromMs, old.untilMs + 2 * terms.sweepEveryMs]];
  });
}

/**
 * Each start uses the rate for one interval, and those that come together use it one after another. A rate and a record
 * cannot be written in one step, so a change that meets a free rate may come between the two, and use it too.
 */
function turns(
  { terms, releases }: History,
  attempts: Attempt[],
  changesMs: number[],
  rates: (Rate | undefined)[],
): Span[] {
  const turnMs = Math.max(...rates.map(intervalMs));
  if (turnMs === 0) return [];
  const starts = attempts.map(({ startMs }) => ({ atMs: startMs, isStart: true }));
  const changes = changesMs.map((atMs) => ({ atMs, isStart: false }));
  let [startsUntilMs, usedUntilMs] = [-Infinity, -Infinity];
  return [...starts, ...changes]
    .sort((a, b) => a.atMs - b.atMs)
    .flatMap(({ atMs, isStart }): Span[] => {
      // A rate that a deploy has brought since the last start begins unused.
      const isNew = releases.some(({ fromMs }) => fromMs > startsUntilMs - turnMs && fromMs <= atMs);
      if (!isStart && atMs < startsUntilMs - SECOND_MS && !isNew) return [];
      const after = (untilMs: number) => Math.min(Math.max(untilMs, atMs), atMs + SECOND_MS) + turnMs;
      usedUntilMs = after(usedUntilMs);
      if (isStart) startsUntilMs = after(startsUntilMs);
      // Where calls are slow, they set the pace.
      return [[atMs, usedUntilMs + terms.paceMs + catchUpMs(terms)]];
    });
}

/** The edits and expiries of these messages, and the closings of their windows. */
function changesMet(history: History, stories: Story[], wait: Wait, subscriptions = [wait.subscription]): number[] {
  const zones = new Set(stories.flatMap(({ plans }) => plans.map(zoneOf)));
  const closed = subscriptions.flatMap((subscription) =>
    [...zones].flatMap((timezone) =>
      windowClosed(history, { ...wait, subscription, timezone, fromMs: wait.fromMs - LONGEST_TURN_MS }),
    ),
  );
  return [...stories.flatMap(changesOf), ...new Set(closed.map(([closesMs]) => closesMs).filter(Number.isFinite))];
}

/** When it was changed, expired, missed or sent back into its line while it was due. */
function changesOf({ writes, bulks, plans, ledger }: Story): number[] {
  const edits = writes.filter(({ answeredMs }, position) => {
    const before = writes.slice(0, position).findLast(({ view }) => view)?.view;
    return before && UNFINISHED.includes(before.state) && Date.parse(before.nextAt) <= answeredMs + SECOND_MS;
  });
  const expiries = plans.flatMap(({ fields }) => fields.expiresAt ?? []);
  const answers = [...edits, ...bulks].map(({ answeredMs }) => answeredMs);
  return [...answers, ...expiries, ...ledger.passedOverMs].filter(Number.isFinite);
}

/** A worker that died keeps its place until its lease ends. */
export function freedAtMs({ outcome, endMs, leaseUntilMs = endMs }: Attempt): number {
  return outcome === "killed" ? leaseUntilMs : endMs;
}

function allPlacesTaken(attempts: Attempt[], places: number, handoverMs: number): Span[] {
  if (attempts.length < places) return [];
  let endsMs: number[] = [];
  return attempts.flatMap((attempt): Span[] => {
    endsMs = [...endsMs.filter((endMs) => endMs > attempt.startMs), freedAtMs(attempt) + handoverMs].sort(
      (a, b) => b - a,
    );
    return endsMs.length >= places ? [[attempt.startMs, endsMs[places - 1] as number]] : [];
  });
}

/** From each start until its firing ends, is tried again, or is moved or cancelled. */
function headKept(story: Story, subscription: string, isStrict: boolean): Span[] {
  const attempts = story.attempts.filter((each) => each.subscription === subscription);
  return attempts.map((attempt): Span => {
    const { startMs, key } = attempt;
    const freedMs = freedAtMs(attempt);
    const plan = story.planOf.get(attempt);
    const next = attempts.find((each) => each.key === key && each.startMs > startMs);
    const nextMs = next?.startMs;
    // A success that could not be recorded may end in a death too.
    if (attempt.outcome === "done") return [startMs, (isStrict && nextMs) || freedMs];
    if (isStrict) return [startMs, nextMs ?? Infinity];
    const isLeftAlone = story.bulks.length === 0 && story.writes.every(({ answeredMs }) => answeredMs < startMs);
    const mayBeGivenUp = !plan || plan.fields.expiresAt || attempt.reminder || attempt.occurrence;
    if (nextMs === undefined && isLeftAlone && !mayBeGivenUp) return [startMs, freedMs];
    // A cancel that a PUT undoes while the attempt is still running never frees the head.
    const isUndone = ({ until }: Plan) => (story.writes[until]?.sentMs ?? Infinity) < freedMs;
    // Nor do new times that keep this firing, if they leave it where it was or come while it runs.
    const keepsIt = ({ since }: Plan) =>
      next && (next.dueAtMs === attempt.dueAtMs || writeAt(story, since).sentMs < freedMs);
    const endsIt = (each: Plan) =>
      (each.timeline !== plan?.timeline && !keepsIt(each)) || (each.isCancelled && !isUndone(each));
    const ended = story.plans.find((each) => plan && each.since > plan.since && endsIt(each));
    const waitMs = attempt.delayMs ?? retryTermsOf(story, subscription).maxBackoffMs;
    const retryMs = freedMs + waitMs + SECOND_MS + (story.history.recoveries[subscription]?.takesMs ?? 0);
    const endedMs = ended ? writeAt(story, ended.since).answeredMs : Infinity;
    return [startMs, Math.max(freedMs, Math.min(retryMs, nextMs ?? Infinity, endedMs))];
  });
}

/** A firing can die of claims whose answers were lost, and then holds a strict group with no attempt to show for it. */
function deadUnstarted({ ledger, attempts }: Story, subscription: string): Span[] {
  return ledger.entries
    .filter((each) => each.kind === "dead" && each.subscription === subscription)
    .filter(({ firing, atMs }) => !attempts.some(({ key, startMs }) => key === firing.key && startMs < atMs))
    .map(({ firing, atMs }) => {
      const redrivenMs = attempts.find(({ key }) => key === firing.key)?.startMs ?? Infinity;
      return [atMs, Math.min(redrivenMs, ...ledger.stoppedMs.filter((ms) => ms >= atMs))];
    });
}
