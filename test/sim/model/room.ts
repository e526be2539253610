import type { Attempt, History } from "./history.ts";
import { concurrencyOf, intervalMs, limitsDuring } from "./limits.ts";
import { type Plan, succeeded } from "./plans.ts";
import { retryTermsOf, type Story, writeAt } from "./story.ts";
import { PAUSE_TAKES_MS } from "./within-limits.ts";

// Nothing waits while its limits have room. This finds the time in a wait that no limit accounts for.

const TURNS_AHEAD_MS = 1500;

type Span = [fromMs: number, untilMs: number];

export interface Wait {
  subscription: string;
  group: string | undefined;
  fromMs: number;
  untilMs: number;
}

/** The longest part of the wait during which the message could have started. */
export function longestRoom(history: History, stories: Story[], wait: Wait): Span {
  let longest: Span = [0, 0];
  let fromMs = wait.fromMs;
  const spans = fullSpans(history, stories, wait).sort((a, b) => a[0] - b[0]);
  for (const [fullFromMs, fullUntilMs] of [...spans, [Infinity, Infinity] as Span]) {
    const untilMs = Math.min(fullFromMs, wait.untilMs);
    if (untilMs - fromMs > longest[1] - longest[0]) longest = [fromMs, untilMs];
    fromMs = Math.max(fromMs, fullUntilMs);
  }
  return longest;
}

function fullSpans(history: History, stories: Story[], { subscription, group, fromMs, untilMs }: Wait): Span[] {
  // Nothing tells a line that a deploy has given it room, so it may wait for the sweep.
  const limits = limitsDuring(history, subscription, group, fromMs, untilMs, 2 * history.terms.sweepEveryMs);
  const attempts = history.attempts.filter((each) => each.subscription === subscription && each.startMs < untilMs);
  const turns = (of: Attempt[], takers: Story[], ms: number): Span[] => {
    if (ms === 0) return [];
    const used = of.map(({ startMs }): Span => [startMs, startMs + ms]);
    return [...used, ...takers.flatMap((story) => turnsLost(story, subscription, ms))];
  };
  const underRate = turns(attempts, stories, Math.max(...limits.map(({ rate }) => intervalMs(rate))));
  if (group === undefined) return underRate;

  const ofGroup = attempts.filter((each) => each.group === group);
  const orders = limits.map(({ perGroup }) => perGroup?.ordered).filter(Boolean);
  // A PUT can bring a message into the group while its attempt in another is still running.
  const members = stories.filter(({ plans }) => plans.some(({ fields }) => fields.group === group));
  return [
    ...underRate,
    ...turns(ofGroup, members, Math.max(...limits.map(({ perGroup }) => intervalMs(perGroup?.rate)))),
    ...allPlacesTaken(ofGroup, Math.min(...limits.map(concurrencyOf))),
    ...(orders.length > 0 ? members : []).flatMap((story) => headKept(story, subscription, orders.includes("strict"))),
    // An edit in a caller's transaction cannot tell the line of a place that it frees.
    ...members
      .flatMap(({ writes }) => writes.slice(1).filter(({ isPrepared }) => isPrepared))
      .map(({ sentMs, answeredMs }): Span => [sentMs, answeredMs + 2 * history.terms.sweepEveryMs]),
    ...history.pauses
      .filter((pause) => pause.group === group)
      .map(({ sentMs, resumedMs }): Span => [sentMs, resumedMs + PAUSE_TAKES_MS]),
  ];
}

/** A turn is given out just before it comes, and is lost if its firing is then changed, cancelled or passed over. */
function turnsLost({ id, writes, bulks, history }: Story, subscription: string, turnMs: number): Span[] {
  const passedOver = history.passedOver
    .filter((each) => each.id === id && each.subscription === subscription)
    .map(({ atMs }) => ({ sentMs: atMs, answeredMs: atMs }));
  const changes = [...writes.slice(1).filter(succeeded), ...bulks, ...passedOver];
  return changes.map(({ sentMs, answeredMs }) => [sentMs, answeredMs + TURNS_AHEAD_MS + turnMs]);
}

/** A worker that died keeps its place until its lease ends. */
export function freedAtMs({ outcome, endMs, leaseUntilMs = endMs }: Attempt): number {
  return outcome === "killed" ? leaseUntilMs : endMs;
}

function allPlacesTaken(attempts: Attempt[], places: number): Span[] {
  let endsMs: number[] = [];
  return attempts.flatMap((attempt): Span[] => {
    endsMs = [...endsMs.filter((endMs) => endMs > attempt.startMs), freedAtMs(attempt)].sort((a, b) => b - a);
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
    if (attempt.outcome === "done") return [startMs, freedMs];
    const nextMs = attempts.find((each) => each.key === key && each.startMs > startMs)?.startMs;
    if (isStrict) return [startMs, nextMs ?? Infinity];
    const isLeftAlone = story.bulks.length === 0 && story.writes.every(({ answeredMs }) => answeredMs < startMs);
    const mayBeGivenUp = !plan || plan.fields.expiresAt || attempt.reminder || attempt.occurrence;
    if (nextMs === undefined && isLeftAlone && !mayBeGivenUp) return [startMs, freedMs];
    // A cancel that a PUT undoes while the attempt is still running never frees the head.
    const isUndone = ({ until }: Plan) => (story.writes[until]?.sentMs ?? Infinity) < freedMs;
    const endsIt = (each: Plan) => each.timeline !== plan?.timeline || (each.isCancelled && !isUndone(each));
    const ended = story.plans.find((each) => plan && each.since > plan.since && endsIt(each));
    const retryMs = freedMs + (attempt.delayMs ?? retryTermsOf(story, subscription).maxBackoffMs);
    const endedMs = ended ? writeAt(story, ended.since).answeredMs : Infinity;
    return [startMs, Math.max(freedMs, Math.min(retryMs, nextMs ?? Infinity, endedMs))];
  });
}
