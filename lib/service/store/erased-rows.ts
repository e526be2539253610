import pMap from "p-map";
import { MINUTE_MS } from "../../base/limits.ts";
import { shardOf } from "../../core/record/content.ts";
import type { MessageRecord } from "../../core/record/record.ts";
import type { Key, Row } from "../ports.ts";
import type { Topic } from "../service.ts";
import { dueSkOf, FIRST_KEY, keys, LAST_KEY, timeKey, timeOfKey } from "./format.ts";
import { MADE_PREFIX } from "./made-rows.ts";
import { isFromBefore, manifestRow, manifestRows, SIDE_ROW_GRACE_MS } from "./side-rows.ts";

// The rows beside a record, as an erase finds and deletes them.

const PAGE_SIZE = 1000;
const DELETES_AT_ONCE = 32;
const MANIFEST_PREFIX = keys.manifest("", "").sk;
const MARK_PREFIX = keys.manifest("", "erase#").sk;
const PAYLOAD_PREFIX = keys.payload("", "").sk;

/**
 * Brings the sweep by once every writer that raced the erase has ended. It then finishes an erase that crashed, and
 * deletes what such a writer left. The retries of one minute share a mark, since each mark is a whole erase's work.
 */
export async function markErase(topic: Topic, id: string, message: MessageRecord | undefined): Promise<void> {
  const checkAtMs = Math.ceil((topic.ports.clock.nowMs() + SIDE_ROW_GRACE_MS) / MINUTE_MS) * MINUTE_MS;
  const set = { manifest: keys.manifest(id, `erase#${timeKey(checkAtMs)}`), keys: [] };
  await topic.table.put(manifestRow({ shard: message?.shard ?? shardOf(topic, id) }, set, checkAtMs));
}

export function isEraseMark({ sk }: Key): boolean {
  return sk.startsWith(MARK_PREFIX);
}

/** Deletes every side row from before an erase, those of replaced versions included. */
export async function deleteErasedRows(topic: Topic, id: string, erasedAtMs: number): Promise<void> {
  const rows = (await rowsIn(topic, keys.record(id).pk)).filter((row) => isFromBefore(row, erasedAtMs));
  const contents = rows.filter(({ sk }) => sk.startsWith(PAYLOAD_PREFIX) || sk.startsWith(MADE_PREFIX));
  await pMap(contents, ({ pk, sk }) => topic.table.delete({ pk, sk }), { concurrency: DELETES_AT_ONCE });
  const manifests = rows.filter((row) => row.sk.startsWith(MANIFEST_PREFIX) && !isEraseMark(row));
  await Promise.all(manifests.map((manifest) => emptyManifest(topic, manifest)));
}

/** The manifest stays until the sweep comes by, since a row that it lists may still be on its way to the table. */
async function emptyManifest({ table, ports }: Topic, manifest: Row): Promise<void> {
  await Promise.all(manifestRows.read(manifest).keys.map((key) => table.delete(key)));
  const dueSk = dueSkOf(manifest, ports.clock.nowMs() + SIDE_ROW_GRACE_MS);
  if (dueSk < (manifest.dueSk ?? "")) await table.put({ ...manifest, dueSk });
}

export async function hasPayloadRows({ table }: Topic, id: string): Promise<boolean> {
  const range = { after: PAYLOAD_PREFIX, before: PAYLOAD_PREFIX + LAST_KEY, limit: 1 };
  return (await table.query(keys.record(id).pk, range)).items.length > 0;
}

/** When the sweep will have looked at all of an id's large payloads, or 0 if it has none. */
export async function lastPayloadCheckMs({ table }: Topic, id: string): Promise<number> {
  const { pk, sk } = keys.manifest(id, "payload#");
  const { items } = await table.query(pk, { after: sk, before: sk + LAST_KEY, limit: PAGE_SIZE });
  return Math.max(0, ...items.map(({ dueSk = "" }) => timeOfKey(dueSk)));
}

async function rowsIn({ table }: Topic, partition: string): Promise<Row[]> {
  const rows: Row[] = [];
  for (let after: string | undefined = FIRST_KEY; after !== undefined; ) {
    const page = await table.query(partition, { after, before: LAST_KEY, limit: PAGE_SIZE });
    // A debounce leaves a large payload's row for each recent PUT.
    rows.push(...page.items.map((row) => ({ ...row, body: undefined })));
    after = page.next;
  }
  return rows;
}
