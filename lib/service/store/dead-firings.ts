import pMap from "p-map";
import { Refusal } from "../../base/errors.ts";
import { isDeathId } from "../../core/attempt/dead-letters.ts";
import { isDiscardedBy } from "../../core/caller/cancel-and-redrive.ts";
import type { Command } from "../../core/commands.ts";
import { etagOf, isFinished, type MessageRecord, unfinishedDeliveries } from "../../core/record/record.ts";
import { ignoring, tolerate } from "../errors.ts";
import type { Topic } from "../service.ts";
import { requireLinkedDeadFirings } from "./lift/walk.ts";
import { lookups } from "./lookups.ts";
import { readStored, retained, type Stored } from "./records.ts";
import { idsIn } from "./sources.ts";
import { recentState } from "./topic-state.ts";

// A dead reminder or occurrence is a record of its own, but what its caller does to the original still holds for it.
// A cancel is one write, which notes that it has dead firings to reach. They are then discarded one by one, and a
// redrive that gets there first is refused.

/** A cancel leaves more than this to a consumer, so that its caller need not wait. */
const MAX_WHILE_CALLER_WAITS = 200;
const DISCARDS_AT_ONCE = 16;

type Guess = Stored | null | undefined;
type Write = (id: string, command: Command, guess: Guess) => Promise<unknown>;

/** Adds to a cancel or a redrive what other records know. The record that it had to read is the write's guess. */
export async function withKin<Given extends Command>(
  topic: Topic,
  id: string,
  command: Given,
  guess: Guess,
): Promise<{ command: Given; guess: Guess }> {
  if (command.kind !== "cancel" && !(command.kind === "redrive" && isDeathId(id))) return { command, guess };
  const stored = guess === undefined ? await readStored(topic, id) : (guess ?? undefined);
  const message = retained(topic, stored)?.message;
  if (command.kind === "redrive") {
    const original = message?.of && (await readStored(topic, message.of.id))?.message;
    return { command: { ...command, original: original?.erased ? undefined : original }, guess: stored ?? null };
  }
  // They outlast a message that has ended, and even its retention. So a record knows only of those of its own life.
  const isTold = message?.hasDeadFirings && unfinishedDeliveries(message).length > 0;
  const mayHaveAny = !message || message.hasDeadFirings || !(await recentState(topic)).hasNoDeadFirings;
  const hasDeadFirings = !isTold && mayHaveAny && (await isAnyLeft(topic, id));
  return { command: { ...command, hasDeadFirings }, guess: stored ?? null };
}

/** Never throws: the record has a pointer for whatever is left. */
export async function discardAfterCancel(topic: Topic, cancelled: Stored, write: Write): Promise<void> {
  const { id, isDiscarding, deliveries } = cancelled.message;
  if (!isDiscarding) return;
  await tolerate(topic, { during: "discard dead firings", id }, async () => {
    const discardedMs = await discardDeadFirings(topic, cancelled.message, write, MAX_WHILE_CALLER_WAITS);
    const subscription = deliveries[0]?.subscription;
    if (discardedMs === undefined || subscription === undefined || deliveries.some(({ deaths }) => deaths)) return;
    await write(id, { kind: "maintain", subscription, discardedMs }, cancelled);
  });
}

/** Answers the time of the cancel that it has carried out in full, if any. */
export async function discardDeadFirings(
  topic: Topic,
  original: MessageRecord,
  write: Write,
  limit = Infinity,
): Promise<number | undefined> {
  if (!original.isDiscarding) return undefined;
  await requireLinkedDeadFirings(topic);
  const ids = await idsOf(topic, original.id);
  const cause = original.history.findLast(([, event, subscription]) => event === "cancelled" && !subscription)?.[5];
  const discard = async (id: string): Promise<void> => {
    const stored = await readStored(topic, id);
    if (!stored || !isDiscardedBy(original, stored.message)) return;
    const cancel = { kind: "cancel", fields: {}, cause, ifMatch: [etagOf(stored.message)] } as const;
    await ignoring(["finished", "unknown-message"], () => write(id, cancel, stored)).catch((error) => {
      // Several may be discarding at once. One that gave up would hold up the original until its pointer came again.
      if (error instanceof Refusal && error.code === "etag-mismatch") return discard(id);
      throw error;
    });
  };
  await pMap(ids.slice(0, limit), discard, { concurrency: DISCARDS_AT_ONCE, stopOnError: false });
  return ids.length <= limit ? original.cancelledAtMs : undefined;
}

/** A cancel, an erase or a move may have yet to reach a redriven firing or a replay. So each of their attempts asks. */
export async function readOriginal(topic: Topic, { of }: MessageRecord): Promise<MessageRecord | undefined> {
  return of && (await readStored(topic, of.id))?.message;
}

async function isAnyLeft(topic: Topic, id: string): Promise<boolean> {
  for (const each of await idsOf(topic, id)) {
    const { of, deliveries = [] } = (await readStored(topic, each))?.message ?? {};
    if (of?.id === id && deliveries.some(({ state }) => state === "dead" || !isFinished(state))) return true;
  }
  return false;
}

function idsOf(topic: Topic, id: string): Promise<string[]> {
  return idsIn(topic, lookups.of(id), ["pending", "dead"]);
}
