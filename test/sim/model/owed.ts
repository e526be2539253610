import { shifted } from "./calendar.ts";
import { replacedSeries } from "./edits.ts";
import { UNFINISHED, type View } from "./history.ts";
import { presentFromMs } from "./limits.ts";
import type { Plan } from "./plans.ts";
import { type Story, writeAt } from "./story.ts";

// Which firings a subscription is owed.

/** The reminders' names, or the occurrences' numbers, that are owed under the last times that were set. */
export function sideFiringsOwed(story: Story, plan: Plan, name: string): (string | number)[] {
  const { repeat, timezone, reminders = [] } = plan.fields;
  const set = writeAt(story, plan.timeline);
  const settledMs = set.answeredMs + story.terms.skewMs;
  if (repeat) {
    // A move leaves alone a subscription that has finished.
    if (!UNFINISHED.includes(set.view?.subscriptions[name]?.state ?? "scheduled")) return [];
    const fromMs = replacedSeries(story, plan) ? editedUntilMs(story, plan) : -Infinity;
    const numbers = plan.occurrences.flatMap((atMs, position) => (atMs > fromMs ? [position + 1] : []));
    return { all: numbers, latest: numbers.slice(-1), skip: [] }[repeat.missed];
  }
  // Completing early drops the reminders that are left.
  if (plan.firedEarly.length > 0) return [];
  const delivery = set.view?.subscriptions[name];
  if (!delivery || !UNFINISHED.includes(delivery.state)) return [];
  // A due firing that has started keeps its attempts through a move, and it is too late to warn of it.
  if (delivery.attempts > 0 && delivery.reminder === undefined) return [];
  const timed = reminders.map((each) => ({ ...each, atMs: shifted(plan.dueAtMs, each.before, -1, timezone) }));
  const owed = timed.filter(({ atMs }) => atMs > settledMs);
  // Of those that are past on a new message, the latest fires at once.
  const latestPast = timed.filter(({ atMs }) => atMs <= settledMs).sort((a, b) => b.atMs - a.atMs)[0];
  if (latestPast && plan.timeline === plan.life && plan.dueAtMs > settledMs) owed.push(latestPast);
  return owed.map((reminder) => reminder.name);
}

/**
 * An edit of a series has missed nothing that lies before it. If that leaves nothing ahead the series is over, and a
 * higher count that still leaves nothing ahead does not bring it back.
 */
function editedUntilMs(story: Story, plan: Plan): number {
  let untilMs: number | undefined;
  for (const { since, occurrences } of story.plans.filter(({ timeline }) => timeline === plan.timeline)) {
    const settledMs = writeAt(story, since).answeredMs + story.terms.skewMs;
    if (occurrences.some((atMs) => atMs > settledMs)) return untilMs ?? settledMs;
    untilMs = settledMs;
  }
  return untilMs ?? -Infinity;
}

/** A series that is made longer does not take up a removed subscription that had finished it. */
function wasAddedWithout(story: Story, { timeline }: Plan, occurrence: number, name: string): boolean {
  const adding = story.plans.find((each) => each.timeline === timeline && each.occurrences.length >= occurrence);
  const view = adding && writeAt(story, adding.since).view;
  return view !== undefined && view.subscriptions[name] === undefined;
}

export function isKeptDead({ history, id }: Story, name: string, firing: string | number): boolean {
  return [...history.deadFirings.values()].some(
    ({ of, subscriptions: { [name]: dead } }) => of === id && (dead?.reminder ?? dead?.occurrence) === firing,
  );
}

/** Promise 1, for a subscription that deploys remove and add: each firing that it is owed is delivered, or can be seen. */
export function checkOwed(story: Story, plan: Plan, name: string, final: View | undefined): void {
  const { history, terms } = story;
  const deadFirings = [...history.deadFirings.values()].filter((each) => each.of === story.id);
  const deaths = [final, ...deadFirings].flatMap((view) => view?.subscriptions[name] ?? []);
  const absences = history.releases.filter(({ subscriptions }) => !subscriptions[name]);
  if (absences.some(({ dropped }) => dropped.includes(name))) {
    const diedUntried = deaths.some(({ state, attempts }) => state === "dead" && attempts === 0);
    if (diedUntried && absences.every(({ dropped }) => dropped.includes(name))) {
      story.report("answer", `it died at ${name}, which was dropped`);
    }
    return;
  }
  const wasCancelled = story.plans.some(({ run, isCancelled }) => run === plan.run && isCancelled);
  const mayExpire = plan.fields.expiresAt !== undefined || plan.fields.ifPast === "skip";
  if (wasCancelled || mayExpire || story.bulks.length > 0 || plan.firedEarly.length > 0) return;

  const made = story.attempts.filter(
    (each) => each.subscription === name && each.outcome === "done" && story.planOf.get(each)?.run === plan.run,
  );
  const placed = writeAt(story, plan.timeline);
  const isScheduled = placed.view?.subscriptions[name]?.state === "scheduled";
  // A new subscription does not join a firing that another has started.
  const wasMovedUnderWay = Object.values(placed.view?.subscriptions ?? {}).some(
    ({ attempts, reminder }) => attempts > 0 && reminder === undefined,
  );
  const backFromMs = presentFromMs(history, name) + terms.skewMs;
  const isSeenDead = final?.subscriptions[name]?.state === "dead" || deadFirings.some((f) => f.subscriptions[name]);
  const firings = plan.fields.repeat ? (sideFiringsOwed(story, plan, name) as number[]) : [undefined];
  for (const occurrence of firings) {
    if (made.some((each) => each.occurrence === occurrence && each.reminder === undefined)) continue;
    if (occurrence && isKeptDead(story, name, occurrence)) continue;
    const dueAtMs = occurrence ? (plan.occurrences[occurrence - 1] as number) : plan.dueAtMs;
    const wasPromised = isScheduled && !(occurrence && wasAddedWithout(story, plan, occurrence, name));
    const couldJoin = dueAtMs > placed.answeredMs + terms.skewMs && !(wasMovedUnderWay && (occurrence ?? 1) === 1);
    const isAfterReturn = dueAtMs > backFromMs && (wasPromised || couldJoin);
    // A series goes on once its subscription is back, so only a death of this very occurrence accounts for it.
    const isAccountedFor = isAfterReturn ? isSeenDead && !occurrence : isSeenDead || !wasPromised;
    if (!isAccountedFor) {
      story.report(
        "lost",
        `${occurrence ? `occurrence ${occurrence}` : "it"} never reached ${name}, and is in no list`,
      );
    }
  }
}
