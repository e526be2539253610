import { SECOND_MS } from "../../base/limits.ts";
import type { SubscriptionConfig } from "../../config/config.ts";
import { afterTimeout } from "./backoff.ts";
import type { Limits } from "./limits.ts";
import {
  type Grant,
  type LineChange,
  type LineState,
  MOST_WANTED,
  type Moment,
  rested,
  unlessEmpty,
  withPointer,
} from "./line.ts";
import { beatMs, freeAtMs, goesOnAtMs, graceMs, nextBeatMs, startsInBeat } from "./rate.ts";

// What a visit does to a line's row, before and after its choice. A line in which something is due always has someone
// coming: a relay, its next beat, its rota, or whoever frees a place.

/** A pointer that is this late is not counted on any more. */
const LOST_AFTER_MS = 2 * SECOND_MS;
const OUT_OF_ROTA = { rotaKey: undefined, wants: undefined, alone: undefined };

/** What a visitor brings. */
export interface Arrival {
  /** The time of the pointer that has brought it. With none, it has come back from an attempt. */
  pointerAtMs?: number;
  /** The keys of the places that it knows to be free. */
  freed?: readonly string[] | undefined;
  share?: number | undefined;
  /** Whether the group's endpoint has just timed out, if it knows. */
  timedOut?: boolean | undefined;
}

export function arrived(
  before: LineState,
  { pointerAtMs = -Infinity, freed = [], share, timedOut }: Arrival,
  { rate, timeoutMs = 0 }: Partial<SubscriptionConfig>,
  { nowMs, lagMs, jitter }: Moment & { jitter: number },
): LineState {
  const { places = [], relayAtMs = -Infinity } = before;
  const ended = places.findLast(({ key }) => freed.includes(key));
  const state = { ...before, places: unlessEmpty(places.filter(({ key }) => !freed.includes(key))) };
  if (rate && ended) state.tookMs = nowMs - ended.atMs;
  if (share) state.share = { left: share, untilMs: nowMs + SECOND_MS + graceMs(lagMs) };
  if (timedOut !== undefined)
    state.backoff = timedOut ? afterTimeout(state.backoff, timeoutMs, nowMs, jitter) : undefined;
  if (relayAtMs <= Math.max(pointerAtMs, nowMs - LOST_AFTER_MS)) state.relayAtMs = undefined;
  return state;
}

/** What a visitor has found at the head of a line. */
export interface Findings {
  isSweep: boolean | undefined;
  hasChosen: boolean;
  /** About how many are due that it has not chosen. */
  waiting: number;
  /** The next of them could have a place. */
  hasRoom: boolean;
  /** That one must run alone. */
  alone: true | undefined;
  /** Something due is in doubt for a moment: its record may yet come, or there is more to clear. */
  isUnsure: boolean;
  /** A dead message holds it. */
  isHeld: boolean;
  /** The first entry that is not due yet. */
  nextAtMs: number | undefined;
  /** What the subscription's rate answered, if it was asked. */
  grant: Grant | undefined;
  /** For a line that now begins to wait in the rota. */
  newRotaKey(): string;
}

interface Outlook extends LineChange {
  /** It could start more at this time, which is now or in a moment. */
  goesOnAtMs?: number | undefined;
  /** How many it could start in a beat. */
  wants?: number;
  wantsTurns?: boolean;
}

export interface Plan extends Outlook {
  /** Another consumer is to go on at `relayAtMs`. */
  sendsRelay?: boolean;
}

/** What follows a visit. */
export function planAfter(before: LineState, found: Findings, limits: Limits, moment: Moment): Plan {
  const outlook = outlookOf(before, found, limits, moment);
  const { wantsTurns, wants, mustReadAgain, goesOnAtMs } = outlook;
  const rota = wantsTurns ? { rotaKey: before.rotaKey ?? found.newRotaKey(), wants, alone: found.alone } : OUT_OF_ROTA;
  const state = { ...outlook.state, ...rota, stalledSinceMs: undefined };
  // A visitor with attempts to start cannot stay to read again.
  const relayAtMs = mustReadAgain && found.hasChosen ? moment.nowMs : goesOnAtMs;
  if (relayAtMs === undefined || before.relayAtMs !== undefined) return { ...outlook, state };
  if (!found.isSweep) return { ...outlook, state: { ...state, relayAtMs }, sendsRelay: true };

  // The sweep often catches a busy line between two visits. If nobody is coming, it sends a pointer of its own.
  const { pointerAtMs = 0, stalledSinceMs = moment.nowMs } = before;
  const isExpected = wantsTurns || Math.abs(pointerAtMs - moment.nowMs) < LOST_AFTER_MS;
  return isExpected ? { ...outlook, state } : { state: { ...state, stalledSinceMs, pointerAtMs: undefined } };
}

function outlookOf(before: LineState, found: Findings, limits: Limits, moment: Moment): Outlook {
  const { nowMs, lagMs } = moment;
  const { groupRate, rate, stopped, concurrency = Infinity } = limits;
  const { spent, places = [], headAtMs = nowMs, listedAtMs = nowMs, tookMs = Infinity } = before;
  const { waiting, hasChosen, hasRoom, isUnsure, isHeld } = found;
  const isFilled = hasChosen && places.length >= concurrency;
  if (waiting === 0 && !isUnsure && !isHeld && !isFilled) return rested(before, found.nextAtMs, moment);

  const state = { ...before, headAtMs: Math.min(headAtMs, nowMs), listedAtMs: Math.min(listedAtMs, nowMs) };
  if (stopped === "endpoint-timeout") return withPointer(state, before.backoff?.untilMs ?? nowMs, moment);
  if (stopped || isHeld) return { state };
  const unsureAtMs = isUnsure ? nowMs + SECOND_MS : Infinity;
  if (waiting === 0 || !(hasRoom || hasChosen)) return withPointer(state, unsureAtMs, moment);

  const { isContested, againAtMs } = found.grant ?? { isContested: before.rotaKey !== undefined, againAtMs: nowMs };
  const isShort = rate !== undefined && (isContested || againAtMs === undefined);
  // A line stays out of the rota if its own limits would keep it from using its next share.
  const hasPlaceSoon = hasRoom || tookMs < SECOND_MS;
  const wantsTurns =
    isShort && hasPlaceSoon && (!groupRate || freeAtMs(groupRate, spent, nowMs) <= nowMs + beatMs(rate, lagMs));
  // The next beat is planned with the first starts of this one, so that the time which the others take is not lost.
  const beatAtMs = groupRate && !wantsTurns ? nextBeatMs(groupRate, spent, moment) : Infinity;
  const ownAtMs = groupRate ? goesOnAtMs(groupRate, spent, nowMs) : nowMs;
  const goesOn = hasRoom && ownAtMs !== undefined && againAtMs !== undefined;
  return {
    ...withPointer(state, Math.min(beatAtMs, unsureAtMs), moment),
    goesOnAtMs: goesOn ? Math.max(ownAtMs, againAtMs) : undefined,
    wants: wantsOf(state, found, limits),
    wantsTurns,
  };
}

function wantsOf({ places = [], tookMs = Infinity }: LineState, { waiting }: Findings, limits: Limits): number {
  const { concurrency = Infinity, groupRate } = limits;
  const inTurn = Math.max(1, concurrency - places.length) * Math.max(1, Math.floor(SECOND_MS / Math.max(1, tookMs)));
  return Math.min(waiting, inTurn, groupRate ? startsInBeat(groupRate) : MOST_WANTED, MOST_WANTED);
}
