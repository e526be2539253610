import { SQS_MAX_BATCH } from "../../base/limits.ts";
import type { SubscriptionConfig } from "../../config/config.ts";
import { tolerate } from "../errors.ts";
import { readTurns, unclaimedTurns } from "../lines/counters.ts";
import type { Incoming } from "../ports.ts";
import type { Topic } from "../service.ts";
import { inBatches } from "../store/send-pointers.ts";
import { hasLines, recentState } from "../store/topic-state.ts";
import { noteReceived } from "../store/workers-seen.ts";
import { carryOut } from "./carry-out.ts";
import { type Due, type Fate, readPointers, sentBack } from "./read-pointers.ts";

// What a pull worker's request does with the queue, in place of Lambda's pollers.

const MAX_SURPLUS_BATCHES = 10;

/** Acts on received pointers, and removes those that are used up. `onDue` says what becomes of one that could start. */
export async function workOff(
  topic: Topic,
  subscription: SubscriptionConfig,
  incoming: readonly Incoming[],
  onDue: (due: Due, handle: string) => Fate,
): Promise<Fate[]> {
  const { name } = subscription;
  const fates = await readPointers(
    topic,
    subscription,
    incoming.map(({ body }) => body),
  );
  const run = async (due: Due) => onDue(due, incoming[fates.indexOf(due)]?.handle ?? "");
  const [used] = await Promise.all([
    carryOut(topic, { subscription: name, run }, fates),
    noteReceived(topic, name, incoming.length),
  ]);
  await remove(
    topic,
    name,
    incoming.filter((_, position) => used[position]),
  );
  return fates;
}

/**
 * While the next turn is not free, this moves messages with no group from the queue to their line. Workers would
 * otherwise take those just as fast as the rate allows, and the pointer of every group's line would wait behind them all.
 */
export async function lineUpSurplus(topic: Topic, subscription: SubscriptionConfig): Promise<void> {
  const { name, rate } = subscription;
  if (!rate || !hasLines(await recentState(topic))) return;
  const turns = await readTurns(topic, name, rate);
  const untilMs = unclaimedTurns(turns) > 0 ? turns.firstMs : Infinity;
  const lineUp = (due: Due): Fate => (due.needsTurn ? { kind: "line-up", due } : sentBack(due));
  for (let batches = 0; batches < MAX_SURPLUS_BATCHES && topic.ports.clock.nowMs() < untilMs; batches++) {
    const incoming = await topic.ports.queue(topic.name, name).receive(SQS_MAX_BATCH, 0, undefined, true);
    const fates = await workOff(topic, subscription, incoming, lineUp);
    if (!fates.some((fate) => fate.kind === "run" && fate.needsTurn)) return;
  }
}

export async function remove(topic: Topic, subscription: string, done: readonly { handle: string }[]): Promise<void> {
  const queue = topic.ports.queue(topic.name, subscription);
  const batches = inBatches(done.map(({ handle }) => handle));
  await Promise.all(
    batches.map((batch) => tolerate(topic, { during: "remove pointers", subscription }, () => queue.remove(batch))),
  );
}
