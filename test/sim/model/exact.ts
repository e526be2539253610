import type { Attempt, Write } from "./history.ts";
import type { Entry } from "./ledger.ts";
import { type Plan, succeeded } from "./plans.ts";
import { describe, isNamedBy, type Story, slackOf } from "./story.ts";

// Promises 2 and 4: never early, and cancel and move are exact.

/** Finds the claim behind each attempt, which the oracle has allowed, and which the other checks go by. */
export function checkExact(story: Story): void {
  const { ledger, report } = story;
  for (const attempt of story.attempts) {
    if (attempt.clockMs < attempt.dueAtMs) report("early", describe(attempt));
    const claim = ledger.claimBehind(attempt);
    if (!claim) {
      report("stale", `${describe(attempt)} was never claimed`);
      continue;
    }
    story.claimOf.set(attempt, claim);
    const edited = (claim.apart ? [] : newerPlans(story, claim, attempt))
      .map(({ deliveries }) => deliveries[attempt.subscription])
      .filter((each) => each?.key === attempt.key);
    const isIt = ({ name, dueMs }: Pick<Entry["firing"], "name" | "dueMs">) =>
      name === (attempt.reminder ?? attempt.occurrence) && dueMs === attempt.dueAtMs;
    if (![claim.firing, ...edited].some(isIt)) {
      report("stale", `${describe(attempt)} is not the firing that was claimed`);
    }
    if (claim.apart) checkApart(story, claim, attempt);
    else checkOriginal(story, claim, attempt);
  }
  for (const write of story.writes) if (saysStopped(write)) checkCancel(story, write);
}

/** A claim whose answer was lost reads the record again, and may then find what these have stored. */
function newerPlans({ plans, writes }: Story, { plan }: Entry, { startMs }: Attempt): Plan[] {
  return plans.filter(({ since }) => since > plan.since && (writes[since]?.storedMs ?? 0) <= startMs);
}

function checkOriginal(story: Story, claim: Entry, attempt: Attempt): void {
  const { plan, atMs } = claim;
  const { terms, writes, report } = story;
  story.planOf.set(attempt, plan);
  const newer = newerPlans(story, claim, attempt);
  if (![plan, ...newer].some(({ fields }) => fields.payload === attempt.payload && fields.group === attempt.group)) {
    report("stale", `${describe(attempt)} has the payload or the group of another version`);
  }
  if (attempt.clockMs > (plan.fields.expiresAt ?? Infinity) + slackOf(terms, attempt.subscription)) {
    report("stale", `${describe(attempt)} expired`);
  }
  // It may start after an edit that came after its claim, if the edit's answer said that it was running.
  // A bulk cancel can pass for the late effect of an earlier cancel, which then seems to have ended this plan.
  const since = writes
    .slice(Math.max(plan.until, plan.since + 1))
    .filter((write) => write.storedMs && succeeded(write) && write.answeredMs < attempt.startMs);
  if (!since.every((write) => saysRunning(write, attempt)))
    report("stale", `${describe(attempt)} was cancelled or moved`);

  // To a process whose config drops the subscription, a message that only that one is owed has finished.
  const mayBeDroppedDuring = ({ sentMs, answeredMs }: { sentMs: number; answeredMs: number }) =>
    story.history.releases.some(
      ({ dropped, fromMs, untilMs }) =>
        dropped.includes(attempt.subscription) && fromMs <= answeredMs && untilMs >= sentMs,
    );
  const isCancelledInBulk = story.bulks.some(
    (bulk) =>
      bulk.kind === "cancel" &&
      bulk.isComplete &&
      bulk.answeredMs < atMs &&
      isNamedBy(bulk, plan.fields) &&
      !mayBeDroppedDuring(bulk) &&
      writes.every(({ sentMs, answeredMs }) => answeredMs < bulk.sentMs || sentMs > atMs) &&
      !story.bulks.some(({ kind, answeredMs }) => kind === "redrive" && answeredMs >= bulk.sentMs),
  );
  if (isCancelledInBulk) report("stale", `${describe(attempt)} was cancelled in bulk`);
}

function checkApart({ ledger, attempts, writes, plans, report }: Story, claim: Entry, attempt: Attempt): void {
  const isDelivered = (each: Attempt) => each.outcome === "done" && each.key !== attempt.key;
  const versions = claim.isReplay
    ? attempts.filter(isDelivered)
    : plans.filter(({ since }) => since >= claim.plan.since).map(({ fields }) => fields);
  if (!versions.some(({ payload }) => payload === attempt.payload)) {
    report("stale", `${describe(attempt)} has the payload of another version`);
  }
  const fromMs =
    (claim.isReplay ? ledger.entries.find(({ apart }) => apart === claim.apart)?.atMs : claim.sinceMs) ?? 0;
  // Once its retention is over, an id can be taken by another message.
  const reused = plans.find(({ life, isCancelled, since }) => life > claim.plan.life && since === life && !isCancelled);
  const isDiscarded = writes
    .slice(0, reused?.since)
    .filter(({ fields, storedMs }) => storedMs || !fields.sourceVersion)
    .some((each) => each.kind === "cancel" && succeeded(each) && each.sentMs > fromMs && each.answeredMs < claim.atMs);
  if (isDiscarded) report("stale", `${describe(attempt)} ran again after its message was cancelled`);
}

function saysRunning({ view, kind, status, fields }: Write, { subscription }: Attempt): boolean {
  // A repeated cancel gives its first status with the present state.
  if ((kind === "cancel" && !fields.sourceVersion) || kind === "erase") return status === 202;
  return view?.subscriptions[subscription]?.state === "running";
}

/** A cancel whose `sourceVersion` has been seen, as its own retry's has, is a 200 whatever the state. */
function saysStopped({ kind, status, fields, view, storedMs }: Write): boolean {
  return kind === "cancel" && status === 200 && (!fields.sourceVersion || (!!storedMs && view?.state !== "running"));
}

function checkCancel(story: Story, write: Write): void {
  for (const [attempt, plan] of story.planOf) {
    if (attempt.startMs >= write.answeredMs) continue;
    if (attempt.endMs > write.answeredMs) story.report("stale", `${describe(attempt)} ran on after a cancel's 200`);
    // A cancel of an id that is past its retention begins another record.
    const isSameLife = story.plans.some(({ life, since }) => since === plan.until && life === plan.life);
    const isCancelledFiring =
      story.writes[plan.until] === write && isSameLife && !plan.fields.repeat && !plan.fields.reminders;
    if (isCancelledFiring && write.view?.attempts === 0 && write.view.subscriptions[attempt.subscription]) {
      story.report("answer", `a cancel answered "attempts": 0 after ${describe(attempt)}`);
    }
  }
}
