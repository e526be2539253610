import type { Outcome } from "../../api/envelope.ts";
import { describeError } from "../../base/errors.ts";
import { SECOND_MS } from "../../base/limits.ts";
import type { SubscriptionConfig } from "../../config/config.ts";
import { claimLeadMsAfter, fitsBefore, leaseMsFor, MAX_CLAIM_LEAD_MS, runTimeMs } from "../../core/attempt/timing.ts";
import { isRated } from "../../core/lines/limits.ts";
import { firstLeadMs, secondLeadMs, slotToleranceMs, slotToRetake } from "../../core/lines/turns.ts";
import { findDelivery } from "../../core/record/record.ts";
import { ignoring } from "../errors.ts";
import { takeSlots } from "../lines/counters.ts";
import type { Line } from "../lines/line-rows.ts";
import type { Target } from "../ports.ts";
import { sleepUntil, type Topic } from "../service.ts";
import type { Applied, Stored } from "../store/records.ts";
import { type Due, type Fate, sentBack } from "./read-pointers.ts";
import { awaitTurn, slotsInTurn, slotTogether } from "./slots.ts";
import { type Claimed, claimDue, finishClaim, releaseClaim, start } from "./start-attempt.ts";

// One pushed attempt, from its slot to its recorded outcome.

const MAX_FINISH_BACKOFF_MS = 2 * SECOND_MS;

export interface Pusher {
  topic: Topic;
  subscription: SubscriptionConfig;
  target: Target;
  /** When the process may be stopped. */
  endMs: number;
}

/** The place that an attempt gives up. `isFreed` says whether its message has left the line for good. */
export interface Freed {
  line: Line;
  key: string;
  isFreed: Promise<boolean>;
}

/** When each may start, or undefined if a gate has no slot for it. Those with one rate and turn share a call. */
export function planSlots(pusher: Pusher, dues: readonly Due[]): (due: Due) => Promise<number | undefined> {
  const { topic, subscription } = pusher;
  const { name, rate } = subscription;
  const nowMs = topic.ports.clock.nowMs();
  const turnMsOf = ({ pointer }: Due) => Math.max(nowMs, pointer.admission?.turnMs ?? 0);
  const calls = new Map<number, Promise<number[]>>();
  return async (due) => {
    if (due.limits.groupRate) return slotAlone(pusher, due, firstLeadMs(due.limits, topic.claimLeadMs));
    if (!rate) return due.atMs;
    const turnMs = turnMsOf(due);
    const sharing = dues.filter((other) => !other.limits.groupRate && turnMsOf(other) === turnMs);
    const slots =
      calls.get(turnMs) ??
      awaitTurn(topic, due, topic.claimLeadMs).then(() => slotsInTurn(topic, name, rate, sharing, topic.claimLeadMs));
    calls.set(turnMs, slots);
    return (await slots)[sharing.indexOf(due)];
  };
}

export async function runAttempt(
  pusher: Pusher,
  due: Due,
  slot: Promise<number | undefined>,
  onFreed: (freed: Freed) => Promise<void>,
): Promise<Fate | undefined> {
  const { topic, subscription, target, endMs } = pusher;
  const { clock } = topic.ports;
  const { alone, limits } = due;
  const slotMs = await slot;
  if (slotMs === undefined) return { kind: "line-up", due };
  // Wait, then claim: a claim before the wait would turn a cancel that came in time into a 202.
  // Only a topic that asks for it claims ahead, and never while the last attempt's lease runs.
  const aheadMs = findDelivery(due.stored.message, subscription.name)?.lease ? 0 : (topic.claimAheadMs ?? 0);
  await sleepUntil(topic.ports, Math.max(due.atMs - aheadMs, slotMs - MAX_CLAIM_LEAD_MS));
  // Loading the handler may have used up this process's time. It is loaded now, so the next try fares better.
  if (!fitsBefore(subscription, endMs, clock.nowMs())) return sentBack(due);
  const askedAtMs = clock.nowMs();
  const leaseMs = leaseMsFor(subscription, isRated(limits));
  const claimed = await claimDue(topic, subscription.name, due, {
    leaseMs,
    aheadMs,
    holder: alone ? "alone" : "company",
  });
  if (claimed.kind !== "claimed") return claimed;
  const claimTookMs = clock.nowMs() - askedAtMs;
  topic.claimLeadMs = claimLeadMsAfter(topic.claimLeadMs, claimTookMs);
  await sleepUntil(topic.ports, claimed.notBeforeMs);

  const hasSlot = !isRated(limits) || (await awaitSlot(pusher, due, slotMs, claimTookMs).catch(() => false));
  const timeoutMs = runTimeMs(subscription, Math.min(claimed.lease.untilMs, endMs), clock.nowMs());
  if (!hasSlot || timeoutMs === undefined || !start(topic, claimed)) {
    await releaseClaim(topic, claimed);
    return undefined;
  }
  let outcome: Outcome;
  try {
    outcome = await target.run({ envelope: claimed.envelope, url: claimed.stored.message.url, timeoutMs, alone });
  } catch (error) {
    outcome = { kind: "retry", error: describeError(error) };
  }

  await finishAttempt(topic, claimed, outcome, onFreed);
  return undefined;
}

async function finishAttempt(
  topic: Topic,
  claimed: Claimed,
  outcome: Outcome,
  onFreed: (freed: Freed) => Promise<void>,
): Promise<void> {
  const { stored, subscription } = claimed;
  const ticketIn = (found: Stored | undefined) => found && findDelivery(found.message, subscription)?.ticket;
  const ticket = ticketIn(stored);
  const finishing = record(topic, claimed, outcome, ticket?.state === "placed");
  if (ticket?.state === "placed") {
    const finished = finishing.catch(() => undefined);
    const isFreed = finished.then((applied) => applied !== undefined && !ticketIn(applied));
    // After a success the line is read while the outcome is recorded. The head of an ordered group that has failed
    // keeps its place for its retry.
    if (outcome.kind === "done" || ticketIn(await finished)?.key !== ticket.key) {
      await onFreed({ line: { subscription, group: ticket.group }, key: ticket.key, isFreed });
    }
  }
  await finishing;
}

async function slotAlone({ topic, subscription }: Pusher, due: Due, leadMs: number): Promise<number | undefined> {
  const { atMs, starting } = await slotTogether(topic, subscription, [due], leadMs);
  return starting.length > 0 ? atMs : undefined;
}

/** Waits for a slot, or for a new one if it has passed: late starts would bunch up. False if there is none. */
async function awaitSlot(pusher: Pusher, due: Due, slotMs: number, claimTookMs: number): Promise<boolean> {
  const { topic, subscription } = pusher;
  const { ports, claimLeadMs } = topic;
  const isOnTime = async (atMs: number | undefined) => {
    if (atMs === undefined) return false;
    await sleepUntil(ports, atMs);
    return ports.clock.nowMs() - atMs <= slotToleranceMs(due.limits);
  };
  if (await isOnTime(slotMs)) return true;
  const leadMs = secondLeadMs(claimLeadMs, claimTookMs, ports.clock.nowMs() - slotMs);
  const fromMs = ports.clock.nowMs() + leadMs;
  const retake = slotToRetake(due.limits);
  const latestMs = slotMs + (retake?.withinMs ?? 0);
  if (!retake || fromMs > latestMs) return isOnTime(await slotAlone(pusher, due, leadMs));
  const line = { subscription: subscription.name, group: retake.isOfGroup ? due.stored.message.group : undefined };
  const [atMs] = await takeSlots(topic, line, retake.rate, 1, fromMs);
  return atMs !== undefined && atMs <= latestMs && isOnTime(atMs);
}

/**
 * An outcome that is not recorded means that the work is done again, so this keeps trying while the lease lasts.
 * Undefined if the lease has been lost.
 */
async function record(
  topic: Topic,
  claimed: Claimed,
  outcome: Outcome,
  servesLine: boolean,
): Promise<Applied | undefined> {
  const { clock } = topic.ports;
  const { stored, subscription, lease } = claimed;
  const held = { id: stored.message.id, subscription, leaseId: lease.id };
  for (let backoffMs = 50; ; backoffMs = Math.min(2 * backoffMs, MAX_FINISH_BACKOFF_MS)) {
    try {
      return await ignoring("lease-lost", () => finishClaim(topic, held, outcome, { guess: stored, servesLine }));
    } catch (error) {
      if (clock.nowMs() + backoffMs >= lease.untilMs) throw error;
      await clock.sleep(backoffMs);
    }
  }
}
