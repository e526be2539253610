import type { Attempt, History, Report } from "./history.ts";
import { freedAtMs, type Wait } from "./room.ts";
import { describe, mayBeRedrivenFiring, retryTermsOf, type Story } from "./story.ts";
import { passedIn, wastedIn } from "./waiting.ts";
import { zoneOf } from "./windows.ts";

// Promise 5: a message waits only for its own time, its own retry, and the limits that it is under.

const SKIP_AFTER_MS = 60_000;

export function checkOnTime(story: Story, stories: Story[]): void {
  const { history, terms } = story;
  const attempts = ownAttempts(story);
  attempts.forEach((attempt, position) => {
    const { subscription, group, startMs } = attempt;
    if (!terms.subscriptions[subscription]?.isPermanent) return;
    const before = attempts.slice(0, position).findLast((other) => other.subscription === subscription);
    const asked = [...story.writes, ...story.bulks].filter(({ sentMs }) => sentMs <= startMs);
    const isRetry = before?.key === attempt.key;
    const isUntouched = asked.every(({ answeredMs }) => answeredMs < (before?.startMs ?? 0) - terms.slackMs);
    const askedForMs = before && before.endMs + (before.delayMs ?? 0) - 2 * terms.skewMs;
    if (isRetry && isUntouched && !before.isInDoubt && startMs < (askedForMs as number)) {
      story.report("early", `${describe(attempt)} did not wait for the delay that its handler asked for`);
    }
    const freeMs = before ? (isRetry ? retryAtMs(story, before) : givenUpMs(story, before)) : 0;
    const readyMs =
      Math.max(attempt.dueAtMs, freeMs, ...asked.map(({ answeredMs }) => answeredMs)) + unsentMs(story, startMs);
    const wait = {
      subscription,
      group,
      timezone: story.planOf.get(attempt)?.fields.timezone ?? undefined,
      fromMs: readyMs,
      untilMs: startMs,
    };
    checkWait(history, stories, attempt, wait, story.report);
  });
  for (const [name, { isPermanent, isNeighbour }] of Object.entries(terms.subscriptions)) {
    if (isPermanent && !isNeighbour) checkNotGivenUp(story, stories, name);
  }
}

/** Another topic's message under the same shared rate is owed its part of that rate. */
export function checkNeighbour(history: History, stories: Story[], id: string, report: Report): void {
  const { subscription, readyMs } = history.neighbours.get(id) as { subscription: string; readyMs: number };
  const attempts = history.attempts.filter((each) => each.id === id);
  if (attempts.length === 0) report("lost", "it was never tried");
  if (attempts[0]?.number !== 1) return;
  checkWait(
    history,
    stories,
    attempts[0],
    { subscription, group: undefined, fromMs: readyMs, untilMs: attempts[0].startMs },
    report,
  );
}

function checkWait(history: History, stories: Story[], attempt: Attempt, wait: Wait, report: Report): void {
  const wasted = wastedIn(history, stories, wait);
  if (wasted) report("late", `${describe(attempt)} waited for nothing for ${wasted}`);
  const passed = passedIn(history, stories, wait);
  if (passed) report("unfair", `while ${describe(attempt)} waited, ${passed}`);
}

/** A write in a caller's transaction need not send a pointer, and the sweep then has to find it. */
function unsentMs({ writes, terms }: Story, byMs: number): number {
  return writes.some(({ isPrepared, sentMs }) => isPrepared && sentMs <= byMs) ? 3 * terms.sweepEveryMs : 0;
}

/** Without those of its dead firings and replays, which are messages of their own. */
function ownAttempts(story: Story): Attempt[] {
  return story.attempts.filter((attempt) => !mayBeRedrivenFiring(story, attempt));
}

/** A retry is given its longest backoff. */
function retryAtMs(story: Story, attempt: Attempt): number {
  const { maxBackoffMs } = retryTermsOf(story, attempt.subscription);
  const { delayMs = maxBackoffMs, isInDoubt } = attempt;
  return freedAtMs(attempt) + Math.max(delayMs, isInDoubt ? maxBackoffMs : 0);
}

/** A retry that was planned just before the next firing's time, and comes just after it, is given up only then. */
function givenUpMs(story: Story, attempt: Attempt): number {
  const death = story.ledger.entries.find(({ kind, firing }) => kind === "dead" && firing.key === attempt.key);
  return Math.max(freedAtMs(attempt), Math.min(death?.atMs ?? 0, retryAtMs(story, attempt)));
}

/** Expiry and `missed` excuse only an attempt that there was no time or no room for. */
function checkNotGivenUp(story: Story, stories: Story[], subscription: string): void {
  const { history, writes } = story;
  const plan = story.plans.at(-1);
  if (!plan || story.bulks.length > 0) return;
  const { repeat, group, expiresAt = Infinity } = plan.fields;
  const attempts = ownAttempts(story).filter((each) => each.subscription === subscription);
  const roomFrom = (dueAtMs: number, untilMs: number) => {
    const earlier = attempts.filter(({ startMs }) => startMs < untilMs);
    const freeMs = earlier.map((each) => (each.outcome === "done" ? each.endMs : retryAtMs(story, each)));
    const fromMs =
      Math.max(dueAtMs, ...freeMs, ...writes.map(({ answeredMs }) => answeredMs)) + unsentMs(story, untilMs);
    return wastedIn(history, stories, { subscription, group, timezone: zoneOf(plan), fromMs, untilMs });
  };
  if (!repeat) {
    const hasExpired = story.ledger.entries.some(
      (each) => each.kind === "expired" && each.subscription === subscription && each.plan === plan,
    );
    const wasted = hasExpired && expiresAt < Infinity && roomFrom(plan.dueAtMs, expiresAt);
    if (wasted) story.report("lost", `it expired at ${subscription}, though an attempt had room for ${wasted}`);
    return;
  }
  if (writes.length > 1 || plan.fields.spread) return;
  // One can die of claims whose answers were lost, with no attempt to show for it.
  const deaths = story.ledger.entries.filter((each) => each.kind === "dead" && each.subscription === subscription);
  const wasMade = (atMs?: number) =>
    attempts.some(({ dueAtMs }) => dueAtMs === atMs) || deaths.some(({ firing }) => firing.dueMs === atMs);
  plan.occurrences.forEach((dueAtMs, position) => {
    // A series that skips goes on with the first occurrence that is still ahead.
    if (wasMade(dueAtMs) || (repeat.missed === "skip" && position > 0 && !wasMade(plan.occurrences[position - 1])))
      return;
    const skippedMs = repeat.missed === "skip" ? dueAtMs + SKIP_AFTER_MS : Infinity;
    const untilMs = Math.min(plan.occurrences[position + 1] ?? Infinity, expiresAt, skippedMs);
    const wasted = untilMs < Infinity && dueAtMs > (writes[0]?.answeredMs ?? 0) && roomFrom(dueAtMs, untilMs);
    if (wasted) {
      story.report(
        "lost",
        `the occurrence of ${new Date(dueAtMs).toISOString()} was skipped at ${subscription}, with room for ${wasted}`,
      );
    }
  });
}
