import type { Attempt, Write } from "./history.ts";
import { claimedFromMs } from "./limits.ts";
import { hasFiring, type Plan, succeeded } from "./plans.ts";
import { describe, isNamedBy, mayBeRedrivenFiring, type Story, slackOf, writeAt } from "./story.ts";

// Promises 2 and 4: never early, and cancel and move are exact.

/** Finds the plan that each attempt carried out, which the other checks go by. */
export function checkExact(story: Story): void {
  const stragglers = new Set<string>();
  for (const attempt of story.attempts) {
    if (attempt.clockMs < attempt.dueAtMs) story.report("early", describe(attempt));
    const asked = story.plans.filter(
      (plan) => writeAt(story, plan.since).sentMs <= attempt.startMs && hasFiring(plan, attempt),
    );
    const plan = asked.find((each) => holdsAt(story, each, attempt)) ?? asked.find((each) => isStraggler(each));
    if (plan) story.planOf.set(attempt, plan);
    if (mayBeRedrivenFiring(story, attempt)) continue;
    if (plan) checkNotStopped(story, plan, attempt);
    else story.report("stale", `${describe(attempt)} ${asked[0] ? "was cancelled or moved" : "was never asked for"}`);

    /** One attempt may have been claimed but not begun, if every answer since has said that it is running. */
    function isStraggler({ until }: Plan): boolean {
      const since = story.writes.slice(until).filter((write) => write.view && write.answeredMs < attempt.startMs);
      const name = `${until} ${attempt.subscription}`;
      if (stragglers.has(name) || !since.every((write) => saysRunning(write, attempt))) return false;
      stragglers.add(name);
      return true;
    }
  }
  story.writes.forEach((write, position) => {
    if (succeeded(write)) checkAnswer(story, write, position);
  });
}

function holdsAt(story: Story, plan: Plan, attempt: Attempt): boolean {
  if (plan.until === Infinity) return true;
  const { sentMs, answeredMs, status } = writeAt(story, plan.until);
  // A write that made a new record found none, so the old one had nothing left to start.
  return attempt.startMs <= (status === 201 ? sentMs : answeredMs);
}

function saysRunning({ view, kind, status }: Write, { subscription }: Attempt): boolean {
  // A repeated cancel gives its first status with the present state.
  if (kind === "cancel" && status === 200) return false;
  return view?.subscriptions[subscription]?.state === "running";
}

function checkNotStopped(story: Story, plan: Plan, attempt: Attempt): void {
  const { terms, report } = story;
  const slackMs = slackOf(terms, attempt.subscription);
  if (attempt.clockMs > (plan.fields.expiresAt ?? Infinity) + slackMs) report("stale", `${describe(attempt)} expired`);

  // A bulk cancel leaves a claimed attempt to run, as a 202 does.
  const isCancelledInBulk = story.bulks.some(
    (bulk) =>
      bulk.kind === "cancel" &&
      bulk.isComplete &&
      bulk.answeredMs < claimedFromMs(story.history, attempt) &&
      isNamedBy(bulk, plan.fields) &&
      story.writes.every(({ sentMs, answeredMs }) => answeredMs < bulk.sentMs || sentMs > attempt.startMs) &&
      !story.bulks.some(({ kind, answeredMs }) => kind === "redrive" && answeredMs >= bulk.sentMs),
  );
  if (isCancelledInBulk) report("stale", `${describe(attempt)} was cancelled in bulk`);
}

function checkAnswer(story: Story, write: Write, position: number): void {
  if (write.kind !== "cancel" || write.status !== 200) return;
  const cancelled = story.plans.findLast((plan) => plan.since < position);
  for (const [attempt, plan] of story.planOf) {
    if (attempt.startMs >= write.answeredMs || mayBeRedrivenFiring(story, attempt)) continue;
    if (attempt.endMs > write.answeredMs) story.report("stale", `${describe(attempt)} ran on after a cancel's 200`);
    const isOnlyFiring = !plan.fields.repeat && !plan.fields.reminders && plan.timeline === cancelled?.timeline;
    const isSameLife = write.view?.createdAt === writeAt(story, plan.life).view?.createdAt;
    if (
      isOnlyFiring &&
      isSameLife &&
      write.view?.attempts === 0 &&
      story.terms.subscriptions[attempt.subscription]?.isPermanent
    ) {
      story.report("answer", `a cancel answered "attempts": 0 after ${describe(attempt)}`);
    }
  }
}
