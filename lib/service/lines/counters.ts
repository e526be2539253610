import { SECOND_MS } from "../../base/limits.ts";
import { findSubscription, type Rate } from "../../config/config.ts";
import {
  gateShutsAtMs,
  intervalMsOf,
  intervalUsOf,
  MAX_SLOT_WAIT_MS,
  TURNS_AHEAD_MS,
  type Turns,
  turnFreeAtMs,
  turnsFrom,
} from "../../core/lines/turns.ts";
import type { Key, Row } from "../ports.ts";
import type { Topic } from "../service.ts";
import { recentState } from "../store/topic-state.ts";
import { counterKey, type Line, lineKey, type StoredLine, storedLineOf } from "./line-rows.ts";

// The counters of a rate, each of which holds the next free moment in microseconds. See core/lines/turns.ts.

export interface SharedTurns extends Turns {
  /** While it has a head, lines are waiting for turns, and nobody may take one ahead of them. */
  rota: StoredLine | undefined;
}

/** The turns that are free under a subscription's rate. */
export async function readTurns(topic: Topic, subscription: string, rate: Rate): Promise<SharedTurns> {
  const [rota, turns, gate] = await topic.table.getMany([
    lineKey({ subscription, isRota: true }),
    counterKey("turns", { subscription }, rate),
    counterKey("gate", { subscription }, rate),
  ]);
  const isGateFar = topic.service.config.regions !== undefined || (await spreadsTurns(topic, subscription));
  const freeAtMs = turnFreeAtMs(freeAtMsOf(turns), freeAtMsOf(gate), isGateFar);
  return { ...turnsFrom(rate, freeAtMs, topic.ports.clock.nowMs()), rota: storedLineOf(rota) };
}

/**
 * Spreading turns costs more writes to the gate, so it is done only where a group may have a rate too. Pull workers need
 * none of it, since they come one by one.
 */
export async function spreadsTurns(topic: Topic, subscription: string): Promise<boolean> {
  const config = findSubscription(topic, subscription);
  if (config?.target.kind === "pull") return false;
  return config?.perGroup?.rate !== undefined || (await recentState(topic)).hasGroupSettings === true;
}

/** Of the free turns, those that someone who has not waited may take. */
export function unclaimedTurns({ count, rota }: SharedTurns): number {
  return rota?.state.headAtMs === undefined ? count : 0;
}

/** Answers how many it got, which is fewer if others were quicker. */
export async function takeTurns(
  topic: Topic,
  subscription: string,
  rate: Rate,
  { count, firstMs }: Turns,
): Promise<number> {
  const key = counterKey("turns", { subscription }, rate);
  const untilMs = topic.ports.clock.nowMs() + TURNS_AHEAD_MS;
  const taken = await take(topic, key, rate, count, firstMs, untilMs);
  const inTime = taken.filter((turnMs) => turnMs <= Math.ceil(untilMs) + 1).length;
  await returnTurns(topic, subscription, rate, taken.length - inTime);
  return inTime;
}

export async function returnTurns(topic: Topic, subscription: string, rate: Rate, count: number): Promise<void> {
  await take(topic, counterKey("turns", { subscription }, rate), rate, -count, topic.ports.clock.nowMs());
}

/** Exact start times from `fromMs` on: fewer than wanted if the gate is full. Without a group, it is the subscription's. */
export function takeSlots(
  topic: Topic,
  line: Line,
  rate: Rate,
  wanted: number,
  fromMs: number,
  latestMs = gateShutsAtMs(fromMs, topic.ports.clock.nowMs()),
): Promise<number[]> {
  const count = Math.min(wanted, Math.floor(TURNS_AHEAD_MS / intervalMsOf(rate)) + 1);
  return take(topic, counterKey("gate", line, rate), rate, count, fromMs, latestMs);
}

/**
 * When `count` messages of a group may ask the subscription's gate for slots, if that is by `latestMs`. Those of one
 * group that asked together would get slots too close for their group's rate, and all but one would be lost.
 */
export async function takeAsk(
  topic: Topic,
  line: Line,
  groupRate: Rate,
  count: number,
  latestMs: number,
): Promise<number | undefined> {
  const nowMs = topic.ports.clock.nowMs();
  // A slower group has only one message on its way at a time.
  if (intervalMsOf(groupRate) > TURNS_AHEAD_MS) return nowMs;
  return (await take(topic, counterKey("asks", line, groupRate), groupRate, count, nowMs, latestMs))[0];
}

/** When each of these gates gives its next slot. */
export async function readGatesMs(topic: Topic, gates: readonly { line: Line; rate: Rate }[]): Promise<number[]> {
  const counters = await topic.table.getMany(gates.map(({ line, rate }) => counterKey("gate", line, rate)));
  return counters.map(freeAtMsOf);
}

function freeAtMsOf(counter: Row | undefined): number {
  return (counter?.counter ?? 0) / 1000;
}

/** A negative `count` puts moments back. */
async function take(
  topic: Topic,
  key: Key,
  rate: Rate,
  count: number,
  fromMs: number,
  latestMs?: number,
): Promise<number[]> {
  if (count === 0) return [];
  const intervalUs = intervalUsOf(rate);
  const startUs = await topic.table.advance(key, {
    floor: Math.floor(fromMs * 1000),
    by: count * intervalUs,
    ...(latestMs !== undefined && { ceiling: Math.ceil(latestMs * 1000) }),
    ttl: Math.ceil((fromMs + 2 * MAX_SLOT_WAIT_MS + 2 * rate.perMs) / SECOND_MS),
  });
  if (startUs === undefined) return [];
  return Array.from({ length: count }, (_, position) => Math.ceil((startUs + position * intervalUs) / 1000));
}
