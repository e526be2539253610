import { SECOND_MS } from "../../lib/base/limits.ts";
import type { History } from "./model/history.ts";
import { intervalMs, limitsDuring } from "./model/limits.ts";
import { lastOpeningMs } from "./model/windows.ts";
import type { World } from "./world.ts";

/** That of a pull worker that has extended it. */
const LONGEST_LEASE_MS = 60 * SECOND_MS;

/**
 * When everything must have finished, if the faults stop now. docs/guarantees.md states this bound. A backlog under a
 * limit takes as long as it takes, so there the bound counts from the last attempt, and moves with each new one.
 */
export function deadlineOf(world: World, unfinished: number, awayMs = 0): () => number {
  const { history } = world;
  const retiringMs = world.faults.deploy ? world.scenario.tuning.retireAfterMs + sweepsMs(world, unfinished) : 0;
  const recoveryMs = recoveryMsOf(world, unfinished) + retiringMs;
  const askedMs = Math.max(world.nowMs + awayMs, lastDueMs(history), lastRetryMs(history));
  const limits = Object.keys(history.terms.subscriptions).flatMap((name) => limitsEver(history, name));
  const isLimited = () => history.saturations.length > 0 || limits.some(({ rate, perGroup }) => rate || perGroup);
  const unlimitedMs = () => Math.max(askedMs, lastOccurrenceMs(history)) + recoveryMs;
  const turnMs = Math.max(...limits.map(({ rate, perGroup }) => intervalMs(rate) + intervalMs(perGroup?.rate)));
  const lastBulkMs = () => Math.max(...history.bulks.map(({ answeredMs }) => answeredMs));
  return () => {
    if (!world.scenario.hasWindows && !isLimited()) return unlimitedMs();
    let fromMs = Math.max(askedMs, lastRetryMs(history), lastBulkMs());
    // The opening of one config's window may be outside the next one's.
    for (const _ of world.scenario.hasWindows ? history.releases : [])
      fromMs = Math.max(fromMs, lastOpeningMs(history, fromMs, fromMs + turnMs + recoveryMs));
    return fromMs + turnMs + recoveryMs;
  };
}

/** Tells the model from when each subscription's waits are to be judged, now that the faults have stopped. */
export function noteRecoveries(world: World, unfinished: number): void {
  const { history, scenario, nowMs } = world;
  for (const [name, { hasOutage, isPull }] of Object.entries(history.terms.subscriptions)) {
    if (scenario.isCalm && !hasOutage) continue;
    const fromMs = nowMs + (isPull ? workersAwayMs(world) : 0);
    history.recoveries[name] = { fromMs, takesMs: recoveryMsOf(world, unfinished) };
  }
}

function limitsEver(history: History, name: string) {
  return ["", ...history.overrides.map(({ group }) => group)].flatMap((group) =>
    limitsDuring(history, name, group, -Infinity, Infinity),
  );
}

function recoveryMsOf(world: World, unfinished: number): number {
  return world.scenario.weather.indexLagMs + LONGEST_LEASE_MS + sweepsMs(world, unfinished);
}

function sweepsMs({ scenario: { config, tuning } }: World, unfinished: number): number {
  const repairedPerSweep = Math.min(tuning.trickle, tuning.topUp, tuning.pageSize * tuning.repairPages);
  return (3 + 2 * Math.ceil(unfinished / repairedPerSweep)) * config.sweepEveryMs;
}

/** A long outage can leave every pull worker backing off. Their deliveries count from when each region has one back. */
export function workersAwayMs({ workers, nowMs }: World): number {
  const backMs = workers.map(({ home }) => workers.flatMap((each) => (each.home === home ? each.awayUntilMs : [])));
  return Math.max(nowMs, ...backMs.map((times) => Math.min(...times))) - nowMs;
}

/** The latest time that any caller has asked for. */
function lastDueMs({ ledgers, neighbours }: History): number {
  const othersMs = [...neighbours.values()].map(({ readyMs }) => readyMs);
  return Math.max(...othersMs, ...[...ledgers.values()].flatMap(({ plans }) => plans.map(({ lastMs }) => lastMs)));
}

/** A series that makes up for what it missed is such a backlog too, since its occurrences run one at a time. */
function lastOccurrenceMs({ attempts }: History): number {
  return attempts.findLast(({ occurrence, number }) => occurrence !== undefined && number === 1)?.startMs ?? -Infinity;
}

/** The latest time that any handler or backoff has asked for. */
function lastRetryMs({ attempts, terms }: History): number {
  const waitMs = (subscription: string) => terms.subscriptions[subscription]?.maxBackoffMs ?? 0;
  return Math.max(...attempts.map(({ endMs, delayMs, subscription }) => endMs + (delayMs ?? waitMs(subscription))));
}
