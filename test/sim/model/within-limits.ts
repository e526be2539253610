import type { Attempt, History, Rate, Report } from "./history.ts";
import { concurrencyOf, intervalMs, limitsDuring } from "./limits.ts";
import { describe, groupBy, slackOf } from "./story.ts";

// What holds attempts back: a pause, a rate, and a group's concurrency.

/** "Within a few seconds." */
export const PAUSE_TAKES_MS = 6000;
/** A rate is judged over runs of up to this many starts. */
const LONGEST_RUN = 40;
/** The highest concurrency that a run gives a group. */
const MOST_PLACES = 3;

export function checkPauses({ attempts, pauses, terms }: History, report: Report): void {
  for (const { group, fromMs, untilMs } of pauses) {
    for (const attempt of attempts) {
      if (group !== undefined && attempt.group !== group) continue;
      const takesMs = PAUSE_TAKES_MS + slackOf(terms, attempt.subscription);
      if (attempt.startMs > fromMs + takesMs && attempt.startMs < untilMs) {
        report("early", `${attempt.id}: ${describe(attempt)} began while ${group ?? "the topic"} was paused`);
      }
    }
  }
}

export function checkLimits(history: History, report: Report): void {
  for (const attempts of groupBy(history.attempts, ({ subscription }) => subscription).values()) {
    checkRate(history, attempts, undefined, report);
    for (const [group, ofGroup] of groupBy(attempts, ({ group = "" }) => group)) {
      if (group === "") continue;
      checkRate(history, ofGroup, group, report);
      checkConcurrency(history, ofGroup, report);
    }
  }
}

function checkConcurrency(history: History, attempts: Attempt[], report: Report): void {
  let running: Attempt[] = [];
  for (const attempt of attempts) {
    const { subscription, group, startMs } = attempt;
    running = [...running.filter(({ endMs }) => endMs > startMs), attempt];
    // One that began before the limit was set is not under it.
    const isOver = running.slice(0, -1).some((oldest, position) => {
      const fromMs = Math.min(
        oldest.startMs - slackOf(history.terms, subscription),
        placedFromMs(history, attempts, oldest),
      );
      const most = Math.max(...limitsDuring(history, subscription, group, fromMs, startMs).map(concurrencyOf));
      return running.length - position > most;
    });
    if (isOver) {
      const ids = running.map(({ id }) => id).join(", ");
      report("crowded", `${describe(attempt)} made ${running.length} running at once in ${group}: ${ids}`);
    }
  }
}

/** A place that was given under a higher limit stays. Under faults or an outage, its pointer can take any time to arrive. */
function placedFromMs({ terms }: History, attempts: Attempt[], attempt: Attempt): number {
  const { onTimeMs = Infinity, subscriptions } = terms;
  const longestWayMs = subscriptions[attempt.subscription]?.hasOutage ? Infinity : onTimeMs;
  // In an ordered group a message keeps its place through its retries, so those count once.
  const others = new Set<string>();
  const earlier = attempts.slice(0, attempts.indexOf(attempt)).findLast(({ id }) => others.add(id).size >= MOST_PLACES);
  return Math.max(attempt.dueAtMs - terms.skewMs, earlier?.startMs ?? -Infinity, attempt.startMs - longestWayMs);
}

/** The subscription's rate, or with a `group` that group's. */
function checkRate(history: History, attempts: Attempt[], group: string | undefined, report: Report): void {
  const { terms } = history;
  const subscription = attempts[0]?.subscription as string;
  const ratesDuring = (fromMs: number, untilMs: number) =>
    limitsDuring(history, subscription, group, fromMs, untilMs).map((each) => (group ? each.perGroup : each)?.rate);
  const everSet = ratesDuring(-Infinity, Infinity).filter((rate) => rate !== undefined);
  if (everSet.length === 0) return;
  // Under faults, a start can come long after its turn was taken, and by another clock.
  const blurMs = terms.onTimeMs === undefined ? terms.slackMs + 2 * terms.skewMs : 0;

  for (const [position, first] of attempts.entries()) {
    for (const [between, last] of attempts.slice(position + 1, position + LONGEST_RUN).entries()) {
      const exceeds = (rate: Rate | undefined) => between + 2 > mostStarts(rate, last.startMs - first.startMs + blurMs);
      if (!everSet.some(exceeds)) continue;
      const rates = ratesDuring(first.startMs - slackOf(terms, subscription), last.startMs);
      if (!rates.every(exceeds)) continue;
      const what = `${between + 2} starts${group ? ` of ${group}` : ""} in ${last.startMs - first.startMs} ms`;
      report("crowded", `${what}, at one each ${intervalMs(rates[0])} ms, from ${first.id}: ${describe(first)}`);
      return;
    }
  }
}

/** A tenth over is allowed. Calls take uneven times, so a span may also hold one start more than its share. */
function mostStarts(rate: Rate | undefined, spanMs: number): number {
  return rate ? Math.ceil((11 * rate.starts * (Math.floor(spanMs / rate.perMs) + 1)) / 10) + 1 : Infinity;
}
