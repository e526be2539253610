import type { FinishedState } from "../../api/responses.ts";
import { digest } from "../../base/digest.ts";
import { SECOND_MS } from "../../base/limits.ts";
import type { TopicConfig } from "../../config/config.ts";
import { deliveredAtMsOf } from "../../core/record/made.ts";
import {
  earliestPointerMs,
  earliestWakeMs,
  findDelivery,
  hasExpiredFailing,
  listedAtMs,
  type MessageRecord,
  messageState,
  type Pause,
  pointerAtMs,
  wakeAtMs,
} from "../../core/record/record.ts";
import type { Side } from "../../core/record/regions.ts";
import type { Wake } from "../../core/record/wakes.ts";
import type { IndexEntry, Key, Row } from "../ports.ts";
import { FORMATS, jsonCodec } from "./codec.ts";
import { compacted, expanded } from "./compact.ts";
import { liftRecord } from "./lift/record.ts";
import { OLDER_WAITING_FROM } from "./lift/topic-state.ts";

// The table's layout, which docs/architecture.md describes. What is stored stays for years: only ever add to it.

/** Below and above every sort key. */
export const FIRST_KEY = "!";
export const LAST_KEY = "~";

const MESSAGE_PREFIX = "m#";
const RECORD_SK = "m";

/** The due index has one partition for each section and shard. A "waiting" record has all its deliveries in lines. */
export type IndexSection =
  "pending" | "waiting" | "older-waiting" | FinishedState | "made" | "manifest" | "lines" | "paused" | "expiring";

/** The one row that all of a topic's processes share. */
export interface TopicState {
  /** The highest shard count that any writer has used. */
  shards?: number;
  /** Until a topic has had a line, its lists and sweeps do not look for any. */
  hasLines?: true;
  /** Until a topic has had a dead firing or a replay, a cancel does not look for any. */
  hasNoDeadFirings?: true | undefined;
  /** Until a topic has had an `onDead` notice, an erase elsewhere does not look for any. */
  hasNoNotices?: true | undefined;
  /** Set until the sweep has moved the waiting records of an older format. */
  olderWaiting?: { emptySinceMs?: number };
  /** Set while some group may have settings. Otherwise nobody looks for any. */
  groupSettings?: string;
  /** The config has declared schedules, or once had. */
  hasSchedules?: true;
  /** A check is running, and has probes for the sweep to find. */
  checkUntilMs?: number;
  paused?: boolean;
  pause?: Pause;
  /** True if no older record lacks a lookup. Until then, how far the walk that finds them has come. */
  lifted?: true | { partition: number; after: string; againAtMs?: number };
  /** The last time that pointers may have been dropped wholesale. The sweep then starts from the beginning. */
  rewind?: { token: string; atMs: number };
  /** Subscriptions that have overdue deliveries and are not in the sweeper's config. */
  missing?: { subscription: string; sinceMs: number }[];
}

export const topicStateCodec = jsonCodec<TopicState>(FORMATS.topicState);
export const recordCodec = jsonCodec<Omit<MessageRecord, "id">>(FORMATS.record);

export const keys = {
  record: (id: string): Key => ({ pk: MESSAGE_PREFIX + id, sk: RECORD_SK }),
  payload: (id: string, ref: string): Key => ({ pk: MESSAGE_PREFIX + id, sk: `payload#${ref}` }),
  manifest: (id: string, name: string): Key => ({ pk: MESSAGE_PREFIX + id, sk: `manifest#${name}` }),
  wake: (id: string, wake: Wake): Key => ({ pk: MESSAGE_PREFIX + id, sk: `wake#${wake.subscription}#${wake.atMs}` }),
  topicState: (): Key => ({ pk: "topic", sk: "state" }),
  cursor: (shard: number): Key => ({ pk: `cursor#${shard}`, sk: "sweep" }),
  linesCursor: (shard: number): Key => ({ pk: `cursor#${shard}`, sk: "lines" }),
  lookupsCursor: (): Key => ({ pk: "cursor#lookups", sk: "sweep" }),
  groupSettings: (group: string): Key => ({ pk: `group#${group}`, sk: "settings" }),
  lastSweep: (): Key => ({ pk: "region", sk: "swept" }),
  workersSeen: (subscription: string): Key => ({ pk: `workers#${subscription}`, sk: "seen" }),
};

/** For a row that describes one region's queues. */
export function onSide({ pk, sk }: Key, side: Side): Key {
  return { pk, sk: side === 0 ? sk : `${sk}#${side}` };
}

export function partitionOf(section: IndexSection, shard: number): string {
  return section === "older-waiting" ? `pending#${OLDER_WAITING_FROM + shard}` : `${section}#${shard}`;
}

/** Sorts below every key that was made for this time, and above those for any earlier one. */
export function timeKey(atMs: number): string {
  return String(Math.max(0, Math.floor(atMs))).padStart(14, "0");
}

export function timeOfKey(sortKey: string): number {
  return Number(sortKey.slice(0, 14));
}

/** Times tie, so a digest of the row's key makes each place in the index unique. */
export function dueSkOf(key: Key, atMs: number): string {
  return `${timeKey(atMs)}#${digest(16, key.pk, key.sk)}`;
}

export function idOf({ pk }: Key): string {
  return pk.slice(MESSAGE_PREFIX.length);
}

export function isRecord({ sk }: Key): boolean {
  return sk === RECORD_SK;
}

export type Storing = Pick<TopicConfig, "compact" | "listFinished"> & Pick<Row, "places">;

export function recordRow(
  message: MessageRecord,
  stamp: string,
  previous: Row | undefined,
  { compact = true, listFinished = true, places }: Storing = {},
): Row {
  const { id, payload, keepUntilMs } = message;
  // An inline payload is an attribute of its own, where it needs no escaping.
  const body = typeof payload === "string" ? payload : undefined;
  const key = keys.record(id);
  const section = sectionOf(message, listFinished);
  const row: Row = {
    pk: key.pk,
    sk: key.sk,
    format: FORMATS.record,
    stamp,
    doc: JSON.stringify({ ...message, id: undefined, payload: body === undefined ? payload : undefined }),
    body,
    places,
    duePk: section && partitionOf(section, message.shard),
    dueSk: section && dueSkOf(key, listedAtMs(message)),
    summary:
      section &&
      encodeSummary(section === "pending" || section === "waiting" ? summarize(message) : summarizeEnded(message)),
    ttl: keepUntilMs === undefined ? undefined : Math.ceil((message.rememberUntilMs ?? keepUntilMs) / SECOND_MS),
    unknown: previous?.unknown,
  };
  return compact ? compacted(row) : row;
}

/** Undefined for a record that no list shows and no sweep needs. */
function sectionOf(message: MessageRecord, listFinished: boolean): IndexSection | undefined {
  if (earliestPointerMs(message) !== undefined) return "pending";
  if (earliestWakeMs(message) !== undefined) return "waiting";
  // With nothing left to do there is no lease, so the state does not depend on the time.
  const state = messageState(message, 0) as FinishedState;
  return message.erased || (!listFinished && (state === "delivered" || state === "cancelled")) ? undefined : state;
}

export function messageOf(stored: Row): MessageRecord {
  const row = recordCodec.canRead(stored) ? expanded(stored) : stored;
  const doc = recordCodec.read(row);
  const message = Object.assign(doc, { id: idOf(row), payload: row.body ?? doc.payload });
  return row.format < FORMATS.record ? liftRecord(message) : message;
}

export function wakeRow(message: MessageRecord, wake: Wake): Row {
  const key = keys.wake(message.id, wake);
  const place = { duePk: partitionOf("pending", message.shard), dueSk: dueSkOf(key, wake.atMs) };
  const side = findDelivery(message, wake.subscription)?.side;
  const summary = encodeSummary([{ ...wake, side }]);
  return { ...key, format: FORMATS.wake, ...place, summary };
}

/** What the index knows of a delivery, or of a line. One with nothing left to do has no `atMs`. */
export interface Summarized {
  subscription: string;
  atMs?: number | undefined;
  sentAtMs?: number | undefined;
  /** It is in line, so the sweep sends it no pointer. */
  isInLine?: boolean;
  isRetrying?: boolean;
  /** Of a line: something could have started since `atMs`. */
  isStalled?: boolean;
  /** The region that sends its pointer. */
  side?: Side | undefined;
}

type SummaryTuple = [subscription: string, atMs?: number, sentAtMs?: number | null, marks?: string];

/** Undefined for a newer format. */
export function summaryOf(entry: IndexEntry): Summarized[] | undefined {
  const [format, ...tuples]: [number, ...SummaryTuple[]] = JSON.parse(entry.summary);
  if (format > FORMATS.summary) return undefined;
  return tuples.map(([subscription, atMs, sentAtMs, marks = ""]) => ({
    subscription,
    atMs,
    sentAtMs: sentAtMs ?? undefined,
    isInLine: marks.includes("l"),
    isRetrying: marks.includes("r"),
    isStalled: marks.includes("s"),
    side: marks.includes("2") ? 1 : 0,
  }));
}

export function isRetrying(entry: IndexEntry): boolean {
  return summaryOf(entry)?.some((each) => each.isRetrying) === true;
}

function summarize(message: MessageRecord): Summarized[] {
  return message.deliveries.map((delivery) => ({
    subscription: delivery.subscription,
    atMs: wakeAtMs(message, delivery),
    sentAtMs: delivery.sentAtMs,
    isInLine: pointerAtMs(message, delivery) === undefined,
    isRetrying: delivery.state === "retrying",
    side: delivery.side,
  }));
}

/** Only the deliveries of which the section and the time do not say all. */
function summarizeEnded({ deliveries }: MessageRecord): Summarized[] {
  return deliveries.flatMap((delivery): Summarized[] => {
    const { subscription, lastError } = delivery;
    if (hasExpiredFailing(delivery)) return [{ subscription, atMs: lastError?.atMs, isRetrying: true }];
    const atMs = deliveredAtMsOf(delivery);
    return atMs === undefined || deliveries.length === 1 ? [] : [{ subscription, atMs }];
  });
}

export function encodeSummary(deliveries: readonly Summarized[]): string {
  const tuples = deliveries.map(
    ({ subscription, atMs, sentAtMs, isInLine, isRetrying, isStalled, side }): SummaryTuple => {
      const marks = (isInLine ? "l" : "") + (isRetrying ? "r" : "") + (isStalled ? "s" : "") + (side ? "2" : "");
      if (atMs === undefined) return [subscription];
      if (marks !== "") return [subscription, atMs, sentAtMs ?? null, marks];
      return sentAtMs === undefined ? [subscription, atMs] : [subscription, atMs, sentAtMs];
    },
  );
  return JSON.stringify([FORMATS.summary, ...tuples]);
}
