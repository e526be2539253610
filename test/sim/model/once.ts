import { actingKind } from "./answers.ts";
import type { Attempt, History, Report } from "./history.ts";
import { describe, groupBy, mayBeRedrivenFiring, retryTermsOf, type Story } from "./story.ts";

// Promise 3: once, unless something dies.

export function checkOnce(story: Story): void {
  for (const attempts of groupBy(story.attempts, ({ subscription }) => subscription).values()) {
    checkNoOverlap(story, attempts);
  }
  for (const attempts of groupBy(story.attempts, ({ key }) => key).values()) checkOneKey(story, attempts);
}

/** Checks that span ids. */
export function checkKeysAndEffects({ attempts, effects }: History, report: Report): void {
  const firingOfKey = new Map<string, string>();
  for (const attempt of attempts) {
    const firing = `${attempt.id} at ${attempt.subscription}`;
    if ((firingOfKey.get(attempt.key) ?? firing) !== firing) report("repeated", `${firing} shares its idempotency key`);
    firingOfKey.set(attempt.key, firing);
  }
  const effectsOfKey = groupBy(effects, ({ key }) => key);
  for (const [key, { length }] of effectsOfKey) {
    if (length > 1) report("repeated", `${firingOfKey.get(key)} committed its effect ${length} times`);
  }
  for (const attempt of attempts) {
    const committedBy = effectsOfKey.get(attempt.key)?.[0]?.attempt ?? Infinity;
    if (attempt.number > committedBy) report("repeated", `${attempt.id}: ${describe(attempt)} follows its effect`);
    if (attempt.commits && attempt.outcome === "done" && !attempt.isInDoubt && committedBy !== attempt.number) {
      report("lost", `${attempt.id}: the effect of ${describe(attempt)} was not committed`);
    }
  }
}

/** Not even a newer version may start while an older one's handler runs. */
function checkNoOverlap(story: Story, attempts: Attempt[]): void {
  attempts.forEach((attempt, position) => {
    for (const earlier of attempts.slice(0, position)) {
      if (earlier.endMs <= attempt.startMs) continue;
      const areApart = earlier.key !== attempt.key && [earlier, attempt].some((one) => mayBeRedrivenFiring(story, one));
      if (!areApart) story.report("overlap", `${describe(attempt)} began during ${describe(earlier)}`);
    }
  });
}

function checkOneKey(story: Story, attempts: Attempt[]): void {
  const wasReopened =
    story.writes.some((write) => ["redrive", "put"].includes(actingKind(write))) ||
    story.bulks.some(({ kind }) => kind === "redrive") ||
    story.history.redrivenFirings.has(story.id);
  let failures = 0;
  attempts.forEach((attempt, position) => {
    const before = attempts[position - 1];
    if (!before) return;
    if (attempt.number <= before.number) story.report("repeated", `${describe(attempt)} reuses its number`);
    if (before.isInDoubt) return;
    if (before.outcome === "done") story.report("repeated", `${describe(attempt)} follows a success`);
    if (before.outcome === "retry") failures++;
    const limit = retryTermsOf(story, attempt.subscription).mostAttempts;
    if (!wasReopened && (failures >= limit || before.outcome === "fail")) {
      story.report("repeated", `${describe(attempt)} follows the last that was allowed`);
    }
  });
}
