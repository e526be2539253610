import { type Attempt, UNFINISHED, type View } from "./history.ts";
import { checkOwed, isKeptDead, sideFiringsOwed } from "./owed.ts";
import type { Plan } from "./plans.ts";
import { isFree, isNamedBy, retryTermsOf, type Story, writeAt } from "./story.ts";

// Promise 1: every firing that a caller was promised is made, or ends in a way that someone asked for or can see.

export function checkNeverLost(story: Story): void {
  const final = story.history.finals.get(story.id);
  if (final && UNFINISHED.includes(final.state)) {
    story.report("lost", `it is still ${final.state} at the end of the bound`);
    return;
  }
  if (final?.state === "dead" && !story.history.listedDead.has(story.id)) {
    story.report("lost", "it is dead, but not in the list of dead messages");
  }
  // What a write that was never answered replaced may or may not be owed, and an erase takes the evidence with it.
  if (story.writes.at(-1)?.status === undefined || story.writes.at(-1)?.kind === "erase") return;
  story.plans.forEach((plan, position) => {
    const next = story.plans[position + 1];
    if (next?.life === plan.life) return;
    const wasSeenLast = !next && final?.createdAt === writeAt(story, plan.life).view?.createdAt;
    for (const [name, { isPermanent }] of Object.entries(story.terms.subscriptions)) {
      if (isPermanent) checkSubscription(story, plan, name, wasSeenLast ? final : undefined);
      else if (!next) checkOwed(story, plan, name, wasSeenLast ? final : undefined);
    }
  });
}

function checkSubscription(story: Story, plan: Plan, name: string, final: View | undefined): void {
  const run = story.plans.filter((each) => each.run === plan.run);
  const attempts = story.attempts.filter((attempt) => attempt.subscription === name);
  const inRun = attempts.filter((attempt) => story.planOf.get(attempt)?.run === plan.run);
  const state = final?.subscriptions[name]?.state;
  const bulkCancelled = story.bulks.some(
    (bulk) =>
      bulk.kind !== "redrive" &&
      bulk.answeredMs >= writeAt(story, plan.run).sentMs &&
      (bulk.id === story.id || run.some(({ fields }) => isNamedBy(bulk, fields))),
  );
  const mayExpire = plan.fields.expiresAt !== undefined || plan.fields.ifPast === "skip";
  const wasCancelled = run.some(({ isCancelled }) => isCancelled);
  // A PUT of the same times cannot bring back what has passed its expiry since.
  const mayBeCancelled =
    plan.isCancelled || bulkCancelled || (mayExpire && (wasCancelled || mayCancelLate(story, plan)));
  const lose = (what: string) => story.report("lost", `${what} at ${name}, which is ${state ?? "gone"}`);

  if (final && state === undefined) lose("no delivery");
  if (state === "cancelled" && !mayBeCancelled) lose("nobody cancelled it");
  if (state === "expired" && !mayExpire && !plan.fields.repeat) lose("it had no expiry");
  if (state === "dead") checkDeath(story, plan, name, final as View, inRun);

  const isExcused = state === undefined ? mayBeCancelled || mayExpire : state !== "delivered";
  const isDelivered = inRun.some(({ outcome, reminder }) => outcome === "done" && reminder === undefined);
  if (!plan.fields.repeat && !isExcused && !isDelivered) lose("no handler succeeded");
  if (mayExpire || bulkCancelled || wasCancelled) return;

  for (const firing of sideFiringsOwed(story, plan, name)) {
    const isMade = inRun.some((each) => (each.reminder ?? each.occurrence) === firing && each.outcome === "done");
    if (!isMade && story.bulks.length === 0 && !isKeptDead(story, name, firing)) {
      lose(`firing ${firing} was neither delivered nor kept as dead`);
    }
  }
}

/** Under faults, a cancel's first try can land after its retry was told that the message had expired. */
function mayCancelLate({ writes, terms }: Story, plan: Plan): boolean {
  const wasRefused = writes.slice(plan.since).some(({ kind, status }) => kind === "cancel" && status === 409);
  return wasRefused && terms.onTimeMs === undefined;
}

function checkDeath(story: Story, plan: Plan, name: string, final: View, attempts: Attempt[]): void {
  const terms = story.terms.subscriptions[name];
  const ofFiring = attempts.filter((each) => !each.reminder && story.planOf.get(each)?.timeline === plan.timeline);
  const spent = (final.subscriptions[name]?.attempts ?? 0) - ofFiring.filter(isFree).length;
  const isSpent =
    spent >= retryTermsOf(story, name).fewestAttempts || attempts.some(({ outcome }) => outcome === "fail");
  if (!isSpent) story.report("lost", `it is dead at ${name} after spending only ${spent} attempts`);
  const isNoticed = story.history.notices.some(({ id, subscription }) => id === story.id && subscription === name);
  if (terms?.notifies && !isNoticed) story.report("lost", `onDead was never told of its death at ${name}`);
}
