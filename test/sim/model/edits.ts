import { msOf } from "../../oracle/calendar.ts";
import type { Write } from "./history.ts";
import { describe, type Story, slackOf, writeAt } from "./story.ts";

// What two edits promise beyond the rule: a debounce with `maxDelay`, and an erase.

export function checkEdits(story: Story): void {
  checkMaxDelay(story);
  checkErased(story);
}

function checkMaxDelay(story: Story): void {
  const { skewMs, onTimeMs, claimAheadMs } = story.terms;
  let unserved: Write | undefined;
  story.plans.forEach((plan, position) => {
    const write = writeAt(story, plan.since);
    const wasDue = (story.plans[position - 1]?.dueAtMs ?? 0) <= write.answeredMs + skewMs + claimAheadMs;
    // Under faults a firing can be claimed and never seen.
    const wasStarted =
      onTimeMs === undefined ||
      write.view?.state === "running" ||
      story.attempts.some(
        ({ startMs, subscription }) =>
          startMs >= (unserved?.sentMs ?? 0) && startMs <= write.answeredMs + slackOf(story.terms, subscription),
      );
    const mayBeCancelled = story.bulks.some(
      ({ kind, sentMs, answeredMs }) =>
        kind !== "redrive" && sentMs <= write.answeredMs && answeredMs >= (unserved?.sentMs ?? 0),
    );
    if ((wasDue && wasStarted) || mayBeCancelled || isServed(story, unserved, write)) unserved = undefined;
    unserved = write.fields.maxDelay ? (unserved ?? write) : undefined;
    if (!unserved) return;
    const byMs = Math.max(unserved.answeredMs + msOf(write.fields.maxDelay), write.answeredMs) + skewMs;
    if (plan.dueAtMs > byMs) story.report("late", `a PUT put it ${plan.dueAtMs - byMs} ms past its maxDelay`);
  });
}

/** A PUT leaves a late subscription due, so all of them may start before the time that it answered. */
function isServed({ attempts }: Story, put: Write | undefined, next: Write): boolean {
  const since = put ? attempts.filter(({ startMs }) => startMs > put.answeredMs && startMs < next.sentMs) : [];
  const names = Object.keys(put?.view?.subscriptions ?? {});
  return names.length > 0 && names.every((name) => since.some(({ subscription }) => subscription === name));
}

function checkErased({ writes, attempts, history, id, report }: Story): void {
  const erase = writes.at(-1);
  if (erase?.kind !== "erase" || erase.status === 404) return;
  if (history.finals.has(id)) report("stale", "it can be read after it was erased");
  const last = erase.status === 200 && attempts.find(({ endMs }) => endMs > erase.answeredMs);
  if (last) report("stale", `${describe(last)} ran after an erase's 200`);
}
