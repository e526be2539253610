import { SECOND_MS } from "../../base/limits.ts";
import type { Rate } from "../../config/config.ts";
import type { Limits } from "./limits.ts";

// A rate acts twice. A line lets a message go only when it has a turn, and turns are given out just before they come,
// so nothing is booked that a later change could make wrong. Pointers then arrive unevenly, so each start also takes an
// exact slot at a gate.

/** A queue delays by whole seconds, so a line is looked at once a second. The rest covers a look that comes late. */
export const TURNS_AHEAD_MS = 1500;
/** No slot is given out while the gate is booked further ahead than this. */
export const GATE_AHEAD_MS = 2 * SECOND_MS;
export const MAX_SLOT_WAIT_MS = GATE_AHEAD_MS + TURNS_AHEAD_MS;
const MAX_SECOND_LEAD_MS = 5 * SECOND_MS;
/** As a share of a rate's period. */
const SLOT_TOLERANCE = 1 / 20;
/** Slots that are booked in one piece this long hardly get in another group's way. */
const TOGETHER_MS = 20;

/** The turns that may be given out now. With a `count` of 0, `firstMs` is still when the next one comes. */
export interface Turns {
  count: number;
  firstMs: number;
}

export function intervalUsOf({ starts, perMs }: Rate): number {
  return Math.ceil((perMs * 1000) / starts);
}

export function intervalMsOf(rate: Rate): number {
  return intervalUsOf(rate) / 1000;
}

export function turnsFrom(rate: Rate, freeAtMs: number, nowMs: number): Turns {
  const firstMs = Math.max(freeAtMs, nowMs);
  return { firstMs, count: Math.max(0, Math.floor((nowMs + TURNS_AHEAD_MS - firstMs) / intervalMsOf(rate)) + 1) };
}

/**
 * When the next turn is free. A gate that has fallen behind holds turns back too. Across regions, or where turns are
 * spread, it takes so long to get from a turn to its slot that the gate always seems behind. There it may fill up first.
 */
export function turnFreeAtMs(turnsMs: number, gateMs: number, isGateFar: boolean): number {
  return Math.max(turnsMs, gateMs - (isGateFar ? GATE_AHEAD_MS - TURNS_AHEAD_MS : 0));
}

/** When to come back for the turn at `turnMs`. */
export function lookForTurnAtMs(turnMs: number, nowMs: number): number {
  return Math.max(nowMs + SECOND_MS, Math.ceil(turnMs - TURNS_AHEAD_MS));
}

/** How long after its slot an attempt may still start. Later starts would bunch up. */
export function slotToleranceMs({ rate, groupRate }: Limits): number {
  return Math.min(rate?.perMs ?? Infinity, groupRate?.perMs ?? Infinity) * SLOT_TOLERANCE;
}

/**
 * Under both rates, the slot of the one with the longer period stays good for a while after the other's was missed. Only
 * the other is then taken again, since a slow rate's next slot is too far off to wait for.
 */
export function slotToRetake(limits: Limits): { rate: Rate; isOfGroup: boolean; withinMs: number } | undefined {
  const { rate, groupRate } = limits;
  if (!rate || !groupRate) return undefined;
  const isOfGroup = groupRate.perMs <= rate.perMs;
  const withinMs = Math.max(rate.perMs, groupRate.perMs) * SLOT_TOLERANCE - slotToleranceMs(limits);
  return { rate: isOfGroup ? groupRate : rate, isOfGroup, withinMs };
}

/** Under both rates, how long after the subscription's slot the group's may be. */
export function slotsApartMs(rate: Rate): number {
  return slotToleranceMs({ rate }) / 2;
}

/**
 * Under both rates, a group's start waits for the subscription's next slot. This much of that wait does not put off the
 * group's later starts, or its rate would never be reached.
 * A rate of under ten starts gets none, since one more would be over a tenth.
 */
export function groupCreditMs(groupRate: Rate): number {
  return groupRate.starts < 10 ? 0 : Math.min(slotToleranceMs({ groupRate }) / 2, intervalMsOf(groupRate) / 4);
}

/** A line's share of the turns that its rota gives out in one look. */
export interface Share {
  turns: number;
  /** Set if the turns are to be spread out: where this line comes among the others, from 0 to 1. */
  phase?: number | undefined;
}

/**
 * How long the message at this position of a share waits before it goes to the subscription's gate. If all went at once,
 * they would book a second's slots in one piece, and a group that must space its starts would get only one of them.
 */
export function spreadMs({ turns, phase }: Share, position: number, { rate, groupRate }: Limits): number {
  if (phase === undefined || !rate) return 0;
  // Those that go together take their slots in one call.
  const together = groupRate ? 1 : Math.max(1, Math.min(turns, Math.floor(TOGETHER_MS / intervalMsOf(rate))));
  return Math.floor(((Math.floor(position / together) + phase) * together * SECOND_MS) / turns);
}

/** The usual lead has room for one gate and the claim. */
export function firstLeadMs({ rate, groupRate }: Limits, usualLeadMs: number): number {
  return rate && groupRate ? 2 * usualLeadMs : usualLeadMs;
}

/**
 * How far ahead to ask for another slot, when the first was missed. Taking one costs up to two calls. On a slow table the
 * usual lead would have passed before each answer came, and no attempt would ever start. The gate is one row that every
 * consumer writes, so it can be slow while claims are quick: that shows only in how far the slot was missed.
 */
export function secondLeadMs(usualLeadMs: number, claimTookMs: number, missedByMs: number): number {
  return Math.max(usualLeadMs, Math.min(3 * Math.max(claimTookMs, missedByMs), MAX_SECOND_LEAD_MS));
}

/** The gate gives no slot if it is booked past this. One that is asked for far ahead must still find it open. */
export function gateShutsAtMs(fromMs: number, nowMs: number): number {
  return Math.max(nowMs + GATE_AHEAD_MS, fromMs + SECOND_MS);
}

/** A pull worker starts all of one answer together, so an answer holds no more than a tenth of a rate's count. */
export function mostAtOnce(rate: Rate | undefined): number {
  return rate ? Math.ceil(rate.starts / 10) : Infinity;
}
