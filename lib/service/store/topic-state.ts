import { batched } from "../../base/batched.ts";
import { Refusal } from "../../base/errors.ts";
import { SECOND_MS } from "../../base/limits.ts";
import type { Topic } from "../service.ts";
import { type IndexSection, keys, type TopicState, topicStateCodec } from "./format.ts";
import { liftTopicState } from "./lift/topic-state.ts";

/** How long a consumer goes on trusting that its topic, or a group, is not paused. */
export const CACHE_MS = 2 * SECOND_MS;
const MAX_TRIES = 20;
const NEW_TOPIC = { lifted: true, hasNoDeadFirings: true, hasNoNotices: true } as const;

export const SHARDS_AT_ONCE = 32;

export async function readState(topic: Topic): Promise<TopicState> {
  const row = await topic.table.get(keys.topicState());
  return row ? liftTopicState(topicStateCodec.read(row)) : {};
}

/** `change` answers undefined to leave the state as it is. */
export async function changeState(
  topic: Topic,
  change: (state: TopicState) => TopicState | undefined,
): Promise<TopicState> {
  const { table, ports } = topic;
  for (let tries = 0; tries < MAX_TRIES; tries++) {
    const row = await table.get(keys.topicState());
    const state: TopicState = row ? liftTopicState(topicStateCodec.read(row)) : {};
    const next = change(state);
    if (!next) return state;
    const written = { ...row, ...topicStateCodec.row(keys.topicState(), next), stamp: ports.random.token(12) };
    if (await table.putIf(written, row?.stamp ?? null)) {
      topic.cachedState = undefined;
      return next;
    }
  }
  throw new Refusal("contended", "Too many changes to this topic at once. Try again.");
}

export function shardsOf(topic: Topic, state: TopicState): number[] {
  return Array.from({ length: Math.max(topic.shards, state.shards ?? 0) }, (_, shard) => shard);
}

/** The sections of the index that hold unfinished records. */
export function pendingSections(state: TopicState): IndexSection[] {
  if (state.olderWaiting) return ["pending", "older-waiting", "waiting"];
  return state.hasLines ? ["pending", "waiting"] : ["pending"];
}

/** Called before a write, so that a sweeper with a smaller config still visits every shard in use. */
export async function raiseShards(topic: Topic, section: "pending" | "waiting" = "pending"): Promise<void> {
  const raise = (state: TopicState): TopicState | undefined => {
    const shards = Math.max(topic.shards, state.shards ?? 0);
    const hasLines = section === "waiting" || state.hasLines;
    if (state.shards === undefined) return { ...state, shards, hasLines, ...NEW_TOPIC };
    return shards === state.shards && hasLines === state.hasLines ? undefined : { ...state, shards, hasLines };
  };
  topic.shardsRaised[section] ??= changeState(topic, raise);
  try {
    await topic.shardsRaised[section];
  } catch (error) {
    topic.shardsRaised[section] = undefined;
    throw error;
  }
}

/** Called before a dead firing, a replay or a notice is first written. */
export async function clearFlag(topic: Topic, flag: "hasNoDeadFirings" | "hasNoNotices"): Promise<void> {
  await changeState(topic, (state) => state[flag] && { ...state, [flag]: undefined });
}

/**
 * The state as it was a moment ago. A pause is always read afresh: a pointer that was dropped on a stale one, after a
 * resume, would not be sent again.
 */
export async function recentState(topic: Topic): Promise<TopicState> {
  const nowMs = topic.ports.clock.nowMs();
  const cached = topic.cachedState;
  if (cached && Math.abs(nowMs - cached.readAtMs) < CACHE_MS) {
    const known = await cached.state.catch(() => undefined);
    if (known && !known.paused) return known;
  }
  const state = readState(topic);
  topic.cachedState = { state, readAtMs: nowMs };
  return state;
}

const freshReads = new WeakMap<Topic, (nothing: undefined) => Promise<TopicState>>();

/** The state as it is now. Those who ask together share one read. */
export function freshState(topic: Topic): Promise<TopicState> {
  const readFor = async (asks: undefined[]) => Array<TopicState>(asks.length).fill(await readState(topic));
  const ask = freshReads.get(topic) ?? batched(readFor);
  freshReads.set(topic, ask);
  return ask(undefined);
}

export async function isPaused(topic: Topic): Promise<boolean> {
  return (await recentState(topic)).paused === true;
}

export function rewound(topic: Topic, state: TopicState): TopicState {
  return { ...state, rewind: { token: topic.ports.random.token(8), atMs: topic.ports.clock.nowMs() } };
}
