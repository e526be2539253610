import type { Attempt, History, Rate, Report } from "./history.ts";
import { claimedFromMs, concurrencyOf, limitsDuring, rateNameOf } from "./limits.ts";
import { describe, groupBy, slackOf } from "./story.ts";

// What holds attempts back: a pause, a rate, and a concurrency limit.

/** "Within a few seconds." */
export const PAUSE_TAKES_MS = 6000;

export function checkPauses({ attempts, pauses, terms }: History, report: Report): void {
  for (const { group, fromMs, untilMs } of pauses) {
    for (const attempt of attempts) {
      if (group === undefined ? terms.subscriptions[attempt.subscription]?.isNeighbour : attempt.group !== group)
        continue;
      const takesMs = PAUSE_TAKES_MS + slackOf(terms, attempt.subscription);
      if (attempt.startMs > fromMs + takesMs && attempt.startMs < untilMs) {
        report("early", `${attempt.id}: ${describe(attempt)} began while ${group ?? "the topic"} was paused`);
      }
    }
  }
}

export function checkLimits(history: History, report: Report): void {
  for (const attempts of groupBy(history.attempts, ({ subscription }) => rateNameOf(history, subscription)).values()) {
    checkRate(history, attempts, undefined, report);
  }
  for (const attempts of groupBy(history.attempts, ({ subscription }) => subscription).values()) {
    for (const ofRegion of groupBy(attempts, ({ region = "" }) => region).values()) {
      checkSubscriptionConcurrency(history, ofRegion, report);
    }
    for (const [group, ofGroup] of groupBy(attempts, ({ group = "" }) => group)) {
      if (group === "") continue;
      checkRate(history, ofGroup, group, report);
      checkConcurrency(history, ofGroup, report);
    }
  }
}

/** A limit holds for each start that is chosen under it. Only attempts that began under no limit at all go uncounted. */
function checkConcurrency(history: History, attempts: Attempt[], report: Report): void {
  let running: Attempt[] = [];
  for (const attempt of attempts) {
    const { subscription, group, startMs } = attempt;
    const mostSince = (each: Attempt) =>
      Math.max(...limitsDuring(history, subscription, group, claimedFromMs(history, each), startMs).map(concurrencyOf));
    running = [...running.filter(({ endMs }) => endMs > startMs), attempt];
    const counted = running.filter((each) => mostSince(each) < Infinity);
    if (counted.length > mostSince(attempt)) {
      const ids = counted.map(({ id }) => id).join(", ");
      report("crowded", `${describe(attempt)} made ${counted.length} running at once in ${group}: ${ids}`);
    }
  }
}

function checkSubscriptionConcurrency({ terms }: History, attempts: Attempt[], report: Report): void {
  let running: Attempt[] = [];
  for (const attempt of attempts) {
    const { concurrency = Infinity } = terms.subscriptions[attempt.subscription] ?? {};
    running = [...running.filter(({ endMs }) => endMs > attempt.startMs), attempt];
    if (running.length <= concurrency) continue;
    report("crowded", `${attempt.id}: ${describe(attempt)} made ${running.length} at once, of ${concurrency} allowed`);
    return;
  }
}

/** The subscription's rate, or with a `group` that group's. */
function checkRate(history: History, attempts: Attempt[], group: string | undefined, report: Report): void {
  const { terms } = history;
  const subscription = attempts[0]?.subscription as string;
  const ratesDuring = (fromMs: number, untilMs: number) =>
    limitsDuring(history, subscription, group, fromMs, untilMs).map((each) => (group ? each.perGroup : each)?.rate);
  const everSet = ratesDuring(-Infinity, Infinity).filter((rate) => rate !== undefined);
  if (everSet.length === 0) return;

  const chosenMs = new Map(
    attempts.map((each) => [each, Math.min(each.startMs - each.heldUpMs, leasedMs(history, each))]),
  );
  const chosenFromMs = (attempt: Attempt) => chosenMs.get(attempt) as number;
  for (const [position, first] of attempts.entries()) {
    const fromMs = chosenFromMs(first);
    let count = 1;
    for (const last of attempts.slice(position + 1)) {
      if (chosenFromMs(last) < fromMs) continue;
      count++;
      const spanMs = last.startMs - fromMs;
      const exceeds = (rate: Rate | undefined) => count > mostStarts(rate, spanMs + terms.jitterMs + 2 * terms.skewMs);
      if (!everSet.some(exceeds)) continue;
      const rates = ratesDuring(fromMs - slackOf(terms, subscription), last.startMs);
      if (!rates.every(exceeds)) continue;
      const what = `${count} starts${group ? ` of ${group}` : ""} in ${spanMs} ms`;
      report(
        "crowded",
        `${what}, at ${rates[0]?.starts} in ${rates[0]?.perMs} ms, from ${first.id}: ${describe(first)}`,
      );
      return;
    }
  }
}

/** A pulled message counts from its lease. The answer waits for the others of its batch to join their queues. */
function leasedMs({ terms, ledgers }: History, attempt: Attempt): number {
  if (!terms.subscriptions[attempt.subscription]?.isPull) return Infinity;
  return ledgers.get(attempt.id)?.claimBehind(attempt)?.atMs ?? Infinity;
}

/**
 * No stretch of one period holds more than a tenth over the count, or one more if that is larger. Within a period the
 * starts are spread to the second, and the one more may come at any time.
 */
function mostStarts(rate: Rate | undefined, spanMs: number): number {
  if (!rate) return Infinity;
  const perPeriod = rate.starts + Math.max(1, Math.floor(rate.starts / 10));
  const spread = 1 + Math.ceil((perPeriod * (spanMs + 1000)) / rate.perMs);
  return Math.min(spread, perPeriod * (Math.floor(spanMs / rate.perMs) + 1));
}
