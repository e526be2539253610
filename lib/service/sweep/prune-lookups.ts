import { runsErased } from "../../core/caller/erase.ts";
import { tolerate } from "../errors.ts";
import { finishErase } from "../operations/erase.ts";
import type { Row } from "../ports.ts";
import type { Topic } from "../service.ts";
import { FORMATS, jsonCodec } from "../store/codec.ts";
import { FIRST_KEY, keys, LAST_KEY } from "../store/format.ts";
import { deleteLookups, hasLookup, lookupRows, OPEN_PARTITIONS } from "../store/lookups.ts";
import { mapLimited } from "../store/map-limited.ts";
import { readMany } from "../store/records.ts";

// A crash leaves a spare lookup, and so does a prepared write, whose outcome the service never learns. They only cost
// reads, so the sweep looks at a few of each partition, and goes on for as long as it finds some.

const ROWS_PER_PAGE = 100;
const PARTITIONS_AT_ONCE = 4;

const cursorRows = jsonCodec<{ atMs: number; after: (string | null)[] }>(FORMATS.cursor);

export async function pruneLookups(topic: Topic, deadlineMs: number): Promise<void> {
  const { table, ports } = topic;
  const row = await table.get(keys.lookupsCursor());
  const cursor = row && cursorRows.read(row);
  const atMs = ports.clock.nowMs();
  if (cursor && Math.abs(atMs - cursor.atMs) < topic.service.tuning.pruneEveryMs) return;

  const prune = async (partition: string, position: number): Promise<string | null> => {
    let after = cursor?.after[position] ?? FIRST_KEY;
    while (ports.clock.nowMs() < deadlineMs) {
      const { items, next } = await table.query(partition, { after, before: LAST_KEY, limit: ROWS_PER_PAGE });
      const spares = await sparesAmong(topic, items, deadlineMs);
      await deleteLookups(topic, spares);
      if (next === undefined || spares.length === 0) return next ?? null;
      after = next;
    }
    return after;
  };
  const after = await mapLimited(OPEN_PARTITIONS, prune, PARTITIONS_AT_ONCE);
  await table.put(cursorRows.row(keys.lookupsCursor(), { atMs, after }));
}

/** No record uses a spare, and the write that would have cannot land any more. */
async function sparesAmong(topic: Topic, rows: readonly Row[], deadlineMs: number): Promise<Row[]> {
  const records = await readMany(
    topic,
    rows.map((row) => lookupRows.read(row).id),
  );
  const spares = rows.filter((row) => {
    const { id, over, landsByMs } = lookupRows.read(row);
    const stored = records.get(id);
    const nowMs = topic.ports.clock.nowMs();
    const mayLand = (stored?.row.stamp ?? null) === over && nowMs <= landsByMs;
    return !mayLand && !hasLookup(stored, row) && !(stored && runsErased(stored.message, nowMs));
  });
  // An erase that has failed finds the message again by these, so they may go only once it is finished.
  const unfinished = new Set<string>();
  for (const id of new Set(spares.map((row) => lookupRows.read(row).id))) {
    const message = records.get(id)?.message;
    if (!message?.erasure) continue;
    const finish = () => tolerate(topic, { during: "prune lookups", id }, () => finishErase(topic, message));
    if (topic.ports.clock.nowMs() >= deadlineMs || !(await finish())) unfinished.add(id);
  }
  return spares.filter((row) => !unfinished.has(lookupRows.read(row).id));
}
