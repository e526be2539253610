import pMap from "p-map";
import { Refusal } from "../../base/errors.ts";
import { runsErased } from "../../core/caller/erase.ts";
import type { CallerCommand } from "../../core/commands.ts";
import { unknownMessage } from "../../core/decision.ts";
import { etagOf, type MessageRecord } from "../../core/record/record.ts";
import type { Key } from "../ports.ts";
import type { Topic } from "../service.ts";
import { deleteErasedRows, hasPayloadRows, markErase } from "../store/erased-rows.ts";
import { linkOlderDeadFirings } from "../store/lift/walk.ts";
import { deleteLookups, lookups } from "../store/lookups.ts";
import { readStored, type Stored } from "../store/records.ts";
import { lookupsInAnyList } from "../store/sources.ts";
import { freshState } from "../store/topic-state.ts";
import { apply } from "../store/write.ts";

// An erase has three steps, any of which may be done again: a mark that brings the sweep by, the write that leaves a
// tombstone, and clearing up. So after a crash either the caller's retry or the sweep finishes it.

const MAX_TRIES = 5;
const DERIVED_AT_ONCE = 8;

export interface Erased {
  /** An attempt that had read the payload is still running. */
  running: boolean;
}

interface Derived {
  topic: Topic;
  id: string;
  ledBy: Key[];
}

type EraseHeaders = Pick<CallerCommand, "idempotencyKey" | "ifMatch">;

/** Erases a message, its dead firings and its notices. It refuses only an id of which nothing is stored. */
export async function erase(topic: Topic, id: string, headers: EraseHeaders = {}): Promise<Erased> {
  await linkOlderDeadFirings(topic);
  const stored = await readStored(topic, id);
  const isKnown = stored || (await hasPayloadRows(topic, id)) || (await derivedFrom(topic, id)).length > 0;
  if (!isKnown) throw unknownMessage(id);
  return eraseStored(topic, id, stored, headers);
}

/**
 * Erases the message that a lookup row led to, if it still `matches`. Undefined if it does not. `ledBy` are rows that an
 * earlier try may have left. They are deleted, so that each try has less to do.
 */
export async function eraseIfMatching(
  topic: Topic,
  id: string,
  matches: (message: MessageRecord) => boolean,
  ledBy: readonly Key[] = [],
): Promise<Erased | undefined> {
  for (let tries = 0; tries < MAX_TRIES; tries++) {
    const stored = await readStored(topic, id);
    if (stored?.message.erased) return finishAndUnlink(topic, stored.message, ledBy);
    // A large payload's row outlives its record for a while.
    if (stored ? !matches(stored.message) : !(await hasPayloadRows(topic, id))) return undefined;
    try {
      return await eraseStored(topic, id, stored, { ifMatch: stored ? [etagOf(stored.message)] : [] });
    } catch (error) {
      if (!(error instanceof Refusal && error.code === "etag-mismatch")) throw error;
    }
  }
  throw new Refusal("contended", `${JSON.stringify(id)} keeps changing while it is being erased. Try again.`);
}

/** Clears up after the record's last erase. If a PUT has taken up its id since, all that is newer stays. */
export async function finishErase(topic: Topic, message: MessageRecord): Promise<Erased> {
  const { id, erased, erasure } = message;
  if (!erasure) return { running: false };
  const topics = topic.service.config.topics.map(({ name }) => name);
  const unreported = (erasure.unreported ?? []).filter((each) => topics.includes(each.topic ?? topic.name));
  const stopped = await pMap(unreported, async (death) => {
    const home = death.topic === undefined ? topic : topic.service.topic(death.topic);
    const stored = await readStored(home, death.id);
    return stored?.message.erased ? finishErase(home, stored.message) : eraseStored(home, death.id, stored, {});
  });
  const found = await derivedFrom(topic, id);
  // This is asked after they were listed, so none of them is of a PUT that has come meanwhile.
  const isStillErased = erased && found.length > 0 && (await readStored(topic, id))?.message.erased;
  const isOfErased = ({ of, noticeOf = [], createdAtMs }: MessageRecord) =>
    (of?.id === id || noticeOf.some((each) => each.topic === topic.name && each.id === id)) &&
    (isStillErased || createdAtMs < erasure.atMs);
  const eraseOne = (each: Derived) => eraseIfMatching(each.topic, each.id, isOfErased, each.ledBy);
  const derived = await pMap(found, eraseOne, { concurrency: DERIVED_AT_ONCE });
  await deleteErasedRows(topic, id, erasure.atMs);

  const isRunning = runsErased(message, topic.ports.clock.nowMs());
  return { running: isRunning || [...stopped, ...derived].some((each) => each?.running) };
}

async function eraseStored(
  topic: Topic,
  id: string,
  stored: Stored | undefined,
  headers: EraseHeaders,
): Promise<Erased> {
  await markErase(topic, id, stored?.message);
  const { message, spareLookups = [] } = await apply(topic, id, { kind: "erase", ...headers }, stored ?? null);
  return finishAndUnlink(topic, message, spareLookups);
}

/** The lookups go last, and not while it runs, since they are how an erase that is repeated finds it. */
async function finishAndUnlink(topic: Topic, message: MessageRecord, ledBy: readonly Key[]): Promise<Erased> {
  const erased = await finishErase(topic, message);
  if (!runsErased(message, topic.ports.clock.nowMs())) await deleteLookups(topic, ledBy);
  return erased;
}

/** Its dead firings, and its notices in every topic, since `onDead` may have named another when they were made. */
async function derivedFrom(topic: Topic, id: string): Promise<Derived[]> {
  const { service } = topic;
  const found = await pMap(
    service.config.topics,
    async ({ name }) => {
      const home = name === topic.name ? topic : service.topic(name);
      if (home !== topic && !(await mayHaveNotices(home))) return [];
      const rows = await lookupsInAnyList(home, home === topic ? lookups.of(id) : lookups.noticeOf(topic.name, id));
      return [...rows].map(([each, ledBy]) => ({ topic: home, id: each, ledBy }));
    },
    { concurrency: DERIVED_AT_ONCE },
  );
  return found.flat();
}

/** An older version writes a notice without clearing the flag, so that is not trusted where `onDead` leads. */
async function mayHaveNotices(topic: Topic): Promise<boolean> {
  const { topics } = topic.service.config;
  if (topics.some(({ subscriptions }) => subscriptions.some(({ onDead }) => onDead === topic.name))) return true;
  const { shards, hasNoNotices } = await freshState(topic);
  return shards !== undefined && !hasNoNotices;
}
