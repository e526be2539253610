import type { Attempt, History, Limits, Report, Write } from "./history.ts";
import { claimedFromMs, limitsDuring } from "./limits.ts";
import type { Plan } from "./plans.ts";
import { describe, groupBy, isFree, mayBeRedrivenFiring, retryTermsOf, type Story, slackOf, writeAt } from "./story.ts";

// The promise of order. An attempt that starts later shows that its firing was pending all along, unless a write came
// between. So each pair of a group's attempts is asked whether the later one had the better right to go first.

interface Start {
  attempt: Attempt;
  story: Story;
  plan: Plan;
  /** The write that gave it its time, and the last one that was sent before it started. */
  placed: Write;
  touched: Write;
  /** Since when nothing that a caller or an operator did can have changed its place. */
  settledMs: number;
  /** The service cannot have chosen it to go next before this. */
  chosenFromMs: number;
  /** The attempt of the same firing before it, if nothing has touched the message since that one was chosen. */
  previous?: Attempt;
}

export function checkOrder(history: History, stories: Story[], report: Report): void {
  if (!history.releases.some(({ subscriptions }) => Object.values(subscriptions).some((s) => s.perGroup?.ordered))) {
    return;
  }
  const starts = stories.flatMap(startsOf).sort((a, b) => a.attempt.startMs - b.attempt.startMs);
  for (const line of groupBy(starts, ({ attempt }) => `${attempt.subscription} ${attempt.group}`).values()) {
    line.forEach((went, position) => {
      for (const waited of line.slice(position + 1)) {
        const right = waited.story !== went.story && betterRight(history, waited, went);
        if (right) report("disorder", `${named(went.attempt)} overtook ${named(waited.attempt)}, which ${right}`);
      }
      checkDeadHolds(history, went, line.slice(position + 1), report);
    });
  }
}

function startsOf(story: Story): Start[] {
  const { terms, writes, bulks } = story;
  return [...story.planOf].flatMap(([attempt, plan]) => {
    if (attempt.group === undefined || mayBeRedrivenFiring(story, attempt)) return [];
    const placed = writeAt(story, story.claimOf.get(attempt)?.placed ?? plan.timeline);
    const touched = writes.findLast(({ sentMs }) => sentMs <= attempt.startMs) as Write;
    const bulksMs = bulks.filter(({ sentMs }) => sentMs <= attempt.startMs).map(({ answeredMs }) => answeredMs);
    const settledMs = Math.max(touched.answeredMs, ...bulksMs, surelyInLineMs(story, attempt));
    const before = story.attempts.findLast(({ key, startMs }) => key === attempt.key && startMs < attempt.startMs);
    // A move keeps a retrying firing's attempts, but it has to reach the head again. A running one stays there.
    const found = story.plans.find(({ since }) => writes[since] === placed)?.deliveries[attempt.subscription];
    const isMovedRunning = found?.leaseId !== undefined && found.key === attempt.key;
    const movedMs = Math.max(attempt.dueAtMs - terms.skewMs, placed.sentMs);
    const chosenFromMs = isMovedRunning ? -Infinity : Math.max(movedMs, headFromMs(story, attempt));
    const previous = before && claimedFromMs(story.history, before) > settledMs ? before : undefined;
    return [{ attempt, story, plan, placed, touched, settledMs, chosenFromMs, previous }];
  });
}

/**
 * A PUT that moves a running message to another group puts it in that line only once the attempt has ended. That it
 * has got there is known from its first start in the new group.
 */
function surelyInLineMs(story: Story, attempt: Attempt): number {
  const { subscription, group, startMs } = attempt;
  const cameWhileRunning = story.plans.some((plan, position) => {
    const hasCome = plan.fields.group === group && position > 0 && story.plans[position - 1]?.fields.group !== group;
    return hasCome && writeAt(story, plan.since).view?.subscriptions[subscription]?.state === "running";
  });
  if (!cameWhileRunning) return -Infinity;
  const earlier = story.attempts.filter((each) => each.subscription === subscription && each.startMs < startMs);
  return (earlier[earlier.findLastIndex((each) => each.group !== group) + 1] ?? attempt).startMs;
}

/** A first attempt is chosen as it starts. But if its consumer fails in between, it keeps the head until another comes. */
function headFromMs({ history, terms, id, ledger, claimOf }: Story, attempt: Attempt): number {
  const { subscription, group, startMs, number, key } = attempt;
  if (number === 1 && terms.onTimeMs !== undefined && !terms.losesRegion) {
    // So it does if a first claim was too slow for the rate, and was given back.
    const first = ledger.entries.find(({ kind, firing }) => kind === "claimed" && firing.key === key);
    const isRecent = first && first.atMs < startMs && first.atMs > startMs - terms.onTimeMs;
    return claimedFromMs(
      history,
      isRecent && first !== claimOf.get(attempt) ? { ...attempt, startMs: first.atMs } : attempt,
    );
  }
  const ahead = history.attempts.findLast(
    (each) => each.startMs < startMs && each.subscription === subscription && each.group === group && each.id !== id,
  );
  const wasOrdered = ({ perGroup }: Limits) => perGroup?.ordered;
  const tookTurns = ahead && limitsDuring(history, subscription, group, -Infinity, startMs).every(wasOrdered);
  return tookTurns ? ahead.startMs : -Infinity;
}

function betterRight(history: History, waited: Start, went: Start): string | undefined {
  const { subscription, group, startMs } = went.attempt;
  const isOrderedFrom = (fromMs: number) =>
    limitsDuring(history, subscription, group, fromMs, startMs).every(({ perGroup }) => perGroup?.ordered);
  const { previous, placed, story } = waited;
  if (previous && previous.startMs < startMs) {
    // Both may have started before the group was ordered.
    const fromMs = Math.min(previous.startMs - slackOf(history.terms, subscription), went.chosenFromMs);
    return isOrderedFrom(fromMs) ? "had started, and was to be tried again" : undefined;
  }
  if (waited.settledMs > went.chosenFromMs || story.writes.some(({ isPrepared }) => isPrepared)) return undefined;
  // It was still behind an earlier firing of its own message, which is judged by itself.
  const isAhead = (each: Attempt) =>
    each.subscription === subscription && each.startMs > startMs && each.startMs < waited.attempt.startMs;
  if (story.attempts.some((each) => isAhead(each) && story.planOf.has(each))) return undefined;
  const right = earlierPlace(waited, went, history.terms.skewMs);
  const isInTheConfig =
    history.terms.subscriptions[subscription]?.isPermanent || placed.view?.subscriptions[subscription];
  return right && isInTheConfig && isOrderedFrom(placed.sentMs) ? right : undefined;
}

function earlierPlace(waited: Start, went: Start, skewMs: number): string | undefined {
  const [mine, theirs] = [waited.touched, went.placed];
  const isInOneBatch = mine.batch !== undefined && mine.batch.key === theirs.batch?.key;
  // A prepared write takes no rank from its group's counter, and so has only its clock to go by.
  const isWrittenFirst = isInOneBatch
    ? (mine.batch?.position ?? 0) < (theirs.batch?.position ?? 0)
    : mine.answeredMs + (theirs.isPrepared ? 2 * skewMs : 0) <= theirs.sentMs;
  const [isMineNow, isTheirsNow] = [waited, went].map(isSentWithNoTime);
  const isAtOnce = isMineNow && !waited.placed.fields.spread;
  if (isAtOnce && isTheirsNow && isWrittenFirst && !theirs.isPrepared) return "was sent before it, both with no time";
  // The place of one with no time can differ from its due time by as much as two clocks do.
  const leadMs = went.attempt.dueAtMs - waited.attempt.dueAtMs;
  if (leadMs > (isMineNow || isTheirsNow ? 2 * skewMs : 0)) return "was due earlier";
  const isOnlyFiring = ({ plan }: Start) => !plan.fields.repeat && !plan.fields.reminders;
  const isTie = leadMs === 0 && !isMineNow && !isTheirsNow && isOnlyFiring(waited) && isOnlyFiring(went);
  // One that is redriven, or edited in a transaction, goes by an earlier write.
  const isRankedAnew = !mayBeRedriven(went) && !(theirs.isPrepared && theirs !== went.story.writes[0]);
  return isTie && isWrittenFirst && isRankedAnew ? "was due with it, and written first" : undefined;
}

function mayBeRedriven({ attempt, story }: Start): boolean {
  const asked = [...story.writes, ...story.bulks];
  return attempt.number > 1 && asked.some(({ kind, sentMs }) => kind === "redrive" && sentMs <= attempt.startMs);
}

function isSentWithNoTime({ placed: { kind, fields } }: Start): boolean {
  return (kind === "create" || kind === "put") && !fields.repeat && (fields.at ?? fields.delay) === undefined;
}

/** Under "strict", nothing starts between a death and the next thing that anyone does to the dead message. */
function checkDeadHolds(history: History, { attempt, story, settledMs }: Start, later: Start[], report: Report): void {
  const { subscription, group, startMs } = attempt;
  const fromMs = claimedFromMs(history, attempt);
  if (settledMs > fromMs || !surelyDied(story, attempt)) return;
  const untilMs = Math.min(
    ...[...story.writes, ...story.bulks].map(({ sentMs }) => (sentMs > startMs ? sentMs : Infinity)),
    history.redrivenFirings.get(story.id) ?? Infinity,
  );
  const next = later.find((each) => each.attempt.startMs > attempt.endMs)?.attempt;
  if (!next || next.startMs >= untilMs) return;
  if (limitsDuring(history, subscription, group, fromMs, next.startMs).every((l) => l.perGroup?.ordered === "strict")) {
    report("disorder", `${named(next)} passed ${named(attempt)}, which had died in a strict group`);
  }
}

function surelyDied(story: Story, attempt: Attempt): boolean {
  if (attempt.isInDoubt || isFree(attempt) || attempt.outcome === "done") return false;
  return attempt.outcome === "fail" || retryTermsOf(story, attempt.subscription).mostAttempts === 1;
}

function named(attempt: Attempt): string {
  return `${attempt.id}'s ${describe(attempt)}`;
}
