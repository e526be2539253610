import { SECOND_MS } from "../../base/limits.ts";
import type { Rate } from "../../config/config.ts";

// A rate is spent in one place, just before the claim, by two rules. Starts come due at an even pace, and those of one
// second may be made together. And the recent ones are remembered, so that no period holds more than a tenth too many.

/** A period is remembered in this many steps. */
const STEPS = 20;
/** The tenth of a second by which a beat is longer than a second: see `beatMs`. */
const USUAL_GRACE_MS = 100;
/** A start that is free this soon is waited for, and not left to the next beat. */
const SOON_MS = 300;
/** Longer than a backlog falls behind between two looks, even where calls cross regions. */
const IDLE_AFTER_MS = 3 * SECOND_MS;
const MAX_LAG_MS = 10 * SECOND_MS;

/** What a row remembers of a rate. */
export interface Spent extends Rate {
  /** When the last start came due. */
  lastMs: number;
  /** How many attempts were allowed to start by each of these times. */
  recent: [byMs: number, count: number][];
}

export interface Pace {
  nowMs: number;
  /** How long this process allows from spending a rate to starting the attempt. */
  lagMs: number;
}

/** How many attempts may start now. */
export function roomUnder(rate: Rate, spent: Spent | undefined, nowMs: number): number {
  const recentCount = recentOf(rate, spent, nowMs).reduce((sum, [, count]) => sum + count, 0);
  return Math.max(0, Math.min(dueUnder(rate, spent, nowMs), mostInPeriod(rate) - recentCount));
}

/** How many starts have come due, whatever the recent ones were. */
export function dueUnder(rate: Rate, spent: Spent | undefined, nowMs: number): number {
  return Math.max(0, Math.floor((nowMs - firstDueMs(rate, spent, nowMs)) / intervalMsOf(rate) + 1e-3) + 1);
}

/** The attempts must start by `byMs`, or not at all: one that came later could crowd the next period. */
export function spend(
  rate: Rate,
  before: Spent | undefined,
  count: number,
  pace: Pace,
): { spent: Spent; byMs: number } {
  const { nowMs, lagMs } = pace;
  const stepMs = Math.ceil(rate.perMs / STEPS);
  const byMs = Math.ceil((nowMs + Math.max(stepMs, lagMs)) / stepMs) * stepMs;
  const counts = new Map(recentOf(rate, before, nowMs));
  counts.set(byMs, (counts.get(byMs) ?? 0) + count);
  const lastMs = firstDueMs(rate, before, nowMs) + (count - 1) * intervalMsOf(rate);
  return {
    spent: {
      starts: rate.starts,
      perMs: rate.perMs,
      lastMs,
      recent: [...counts].sort(([a], [b]) => a - b),
    },
    byMs,
  };
}

/**
 * The pace for a group's rate. Under a slow rate of its subscription there is no hurry, and a start that missed the
 * group's deadline would waste a whole interval.
 */
export function paceUnder(rate: Rate | undefined, { nowMs, lagMs }: Pace): Pace {
  return { nowMs, lagMs: Math.max(lagMs, rate ? Math.min(MAX_LAG_MS, intervalMsOf(rate) - SECOND_MS) : 0) };
}

/**
 * When whoever has more to start should go on: now, in a moment, or if undefined, at the next beat. One with priority
 * never leaves a due start to its next beat, since the others' beats would fill the period again before that.
 */
export function goesOnAtMs(rate: Rate, spent: Spent | undefined, nowMs: number, isHigh = false): number | undefined {
  const atMs = freeAtMs(rate, spent, nowMs);
  return dueUnder(rate, spent, nowMs) > 0 && atMs <= nowMs + (isHigh ? SECOND_MS : SOON_MS) ? atMs : undefined;
}

/** When the next attempt may start. */
export function freeAtMs(rate: Rate, spent: Spent | undefined, nowMs: number): number {
  let left = mostInPeriod(rate);
  const filling = recentOf(rate, spent, nowMs).findLast(([, count]) => {
    left -= count;
    return left <= 0;
  });
  return Math.max(nowMs, Math.ceil(firstDueMs(rate, spent, nowMs)), filling ? filling[0] + rate.perMs : 0);
}

/**
 * How often a backlog is looked at. A queue delays by whole seconds, so that is once a second. Where each look starts
 * several, it also waits until the last look's are surely a second old, and then makes up for the difference.
 */
export function beatMs(rate: Rate, lagMs: number): number {
  return SECOND_MS + (intervalMsOf(rate) < SECOND_MS ? graceMs(lagMs) : 0);
}

export function nextBeatMs(rate: Rate, spent: Spent | undefined, { nowMs, lagMs }: Pace): number {
  return Math.max(nowMs + beatMs(rate, lagMs), freeAtMs(rate, spent, nowMs));
}

/** The most that one beat starts. */
export function startsInBeat(rate: Rate): number {
  return Math.floor(creditMs(rate) / intervalMsOf(rate)) + 1;
}

/** The most that a consumer sleeps for a beat. */
export function graceMs(lagMs: number): number {
  return Math.max(USUAL_GRACE_MS, lagMs + SECOND_MS / STEPS);
}

/** The lag to allow for, given how long a start has just taken. It rises at once, and falls slowly. */
export function lagAfter(lagMs: number, tookMs: number): number {
  return Math.min(MAX_LAG_MS, Math.max(Math.ceil(1.5 * tookMs), Math.floor(0.97 * lagMs)));
}

export function perSecond({ starts, perMs }: Rate): number {
  return (starts * SECOND_MS) / perMs;
}

function intervalMsOf({ starts, perMs }: Rate): number {
  return perMs / starts;
}

function mostInPeriod({ starts }: Rate): number {
  return Math.floor(starts + Math.max(1, starts / 10));
}

/** How far back a backlog may make up for starts that came due while nobody looked. */
function creditMs(rate: Rate): number {
  const intervalMs = intervalMsOf(rate);
  // Looks are a little over a second apart, and the start comes a few calls after the look.
  const halfMs = Math.min(intervalMs, SECOND_MS) / 2;
  return SECOND_MS + Math.max(USUAL_GRACE_MS - intervalMs, halfMs);
}

/** A rate that has been idle starts afresh, with one second's share. */
function firstDueMs(rate: Rate, spent: Spent | undefined, nowMs: number): number {
  const nextMs = (spent?.lastMs ?? -Infinity) + intervalMsOf(rate);
  if (nextMs < nowMs - IDLE_AFTER_MS) return nowMs - Math.max(0, SECOND_MS - intervalMsOf(rate));
  return Math.max(nextMs, nowMs - creditMs(rate));
}

/** What was started under another rate does not count against this one. */
export function spentUnder<Row extends Spent>(rate: Rate, spent: Row | undefined): Row | undefined {
  return spent?.starts === rate.starts && spent.perMs === rate.perMs ? spent : undefined;
}

function recentOf(rate: Rate, spent: Spent | undefined, nowMs: number): Spent["recent"] {
  return spentUnder(rate, spent)?.recent.filter(([byMs]) => byMs + rate.perMs > nowMs) ?? [];
}
