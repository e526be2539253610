import pMap from "p-map";
import { LISTS, type List, listsOf } from "../../core/record/lists.ts";
import type { Key, Page, Range } from "../ports.ts";
import type { Topic } from "../service.ts";
import { type IndexPartition, readShard } from "./due-index.ts";
import { FIRST_KEY, idOf, isRecord, LAST_KEY, type Summarized, summaryOf } from "./format.ts";
import { olderLookupPrefix } from "./lift/lookups.ts";
import { hasLookup, idInSummary, isInOrder, lookupPrefix, lookupRows, namePrefix } from "./lookups.ts";
import type { Stored } from "./records.ts";
import { SHARDS_AT_ONCE } from "./topic-state.ts";

// The sorted sources that messages are found in, which are the index's shards and each name's lookups.

const PAGE_SIZE = 1000;

/** A message that may belong in a list. Only its record can tell. */
export interface Nominee {
  id: string;
  /** Its place in its source, which begins with a time. */
  key: string;
  /** The lookup that nominated it, and that row's list. */
  lookup?: Key;
  list?: List | undefined;
  /** Of a delivered firing that has a row of its own. */
  row?: Key;
  /** What the index knows of its deliveries. */
  summary?: () => Summarized[];
  /** The time in its key may not be the one that it is listed by. */
  isOutOfOrder?: boolean;
}

export interface Source {
  isInOrder: boolean;
  list?: List | undefined;
  read(range: Range): Promise<Page<Nominee>>;
}

export function indexSource(topic: Topic, { section, shard }: IndexPartition): Source {
  return {
    isInOrder: true,
    async read(range) {
      const { items, next } = await readShard(topic, section, shard, range);
      const nominees = items.flatMap((entry): Nominee[] => {
        const { pk, sk, dueSk: key } = entry;
        if (isRecord(entry)) return [{ id: idOf(entry), key, summary: () => summaryOf(entry) ?? [] }];
        if (section === "made") return [{ id: idOf(entry), key, row: { pk, sk } }];
        return section === "dead" ? [{ id: idInSummary(entry.summary), key, lookup: { pk, sk } }] : [];
      });
      return { items: nominees, next };
    },
  };
}

/** In the order in which messages move, so that a walk of one after the other misses none that moves meanwhile. */
export function lookupSources(topic: Topic, name: string, lists: readonly List[] = LISTS): Source[] {
  const current = lists.map((list) => lookupSource(topic, lookupPrefix(name, list), list));
  return [lookupSource(topic, olderLookupPrefix(name)), ...current];
}

function lookupSource(topic: Topic, prefix: Key, list?: List): Source {
  const inOrder = list !== undefined && isInOrder(list);
  return {
    isInOrder: inOrder,
    list,
    async read({ after, before, ...rest }) {
      if (after >= before) return { items: [] };
      const page = await topic.table.query(prefix.pk, {
        after: prefix.sk + after,
        before: prefix.sk + before,
        ...rest,
      });
      const items = page.items.map((row) => ({
        id: lookupRows.read(row).id,
        key: row.sk.slice(prefix.sk.length),
        lookup: { pk: row.pk, sk: row.sk },
        list,
        isOutOfOrder: !inOrder,
      }));
      return { items, next: page.next?.slice(prefix.sk.length) };
    },
  };
}

/** Whether the lookup that nominated a record is one that it uses, and is in the list of its own state. */
export function isOwnPlace({ lookup, list }: Nominee, stored: Stored | undefined): boolean {
  if (!stored || !lookup || !hasLookup(stored, lookup)) return false;
  return list === undefined || list === listsOf(stored.message)[0];
}

/** The ids that one of the `lookups` leads to in these lists, or once did. */
export async function idsIn(topic: Topic, name: string, lists: readonly List[]): Promise<string[]> {
  return [...(await lookupsFrom(lookupSources(topic, name, lists), false)).keys()];
}

/**
 * The same for all lists, with the rows that lead to each id. It takes one query for each partition. Going down,
 * "pending" comes before "dead", as it must.
 */
export function lookupsInAnyList(topic: Topic, name: string): Promise<Map<string, Key[]>> {
  const prefixes = [olderLookupPrefix(name), namePrefix(name, "open"), namePrefix(name, "ended")];
  const sources = prefixes.map((prefix) => lookupSource(topic, prefix));
  return lookupsFrom(sources, true);
}

async function lookupsFrom(sources: readonly Source[], descending: boolean): Promise<Map<string, Key[]>> {
  const whole = { after: FIRST_KEY, before: LAST_KEY, limit: PAGE_SIZE };
  const byId = new Map<string, Key[]>();
  for (const source of sources) {
    let past: string | undefined;
    do {
      const page = await source.read(beyond(whole, past, descending));
      for (const { id, lookup = [] } of page.items) byId.set(id, (byId.get(id) ?? []).concat(lookup));
      past = page.next;
    } while (past !== undefined);
  }
  return byId;
}

export interface Reading {
  source: Source;
  range: Range;
}

/** Which way a walk goes, and how far it has come. */
export interface Walk {
  descending: boolean;
  past?: string | undefined;
  /** Where to stop. Without it, that is where the first source's page ends. */
  through?: string | undefined;
}

export function comparing(descending: boolean): (a: string, b: string) => number {
  return (a, b) => (a === b ? 0 : a < b === descending ? 1 : -1);
}

/** The next stretch of several sources, in one order. `through` is where it ends, unless all of them have. */
export async function readMerged(
  readings: readonly Reading[],
  walk: Walk,
): Promise<{ nominees: Nominee[]; through: string | undefined }> {
  const compare = comparing(walk.descending);
  const readOne = async ({ source, range }: Reading): Promise<Page<Nominee>> => {
    const items: Nominee[] = [];
    for (let { past } = walk; ; ) {
      const { items: more, next } = await source.read(beyond(range, past, walk.descending));
      items.push(...more);
      if (next === undefined || walk.through === undefined || compare(next, walk.through) >= 0) return { items, next };
      past = next;
    }
  };
  const pages = await pMap(readings, readOne, { concurrency: SHARDS_AT_ONCE });
  // Beyond the first source to have been cut short, the merged order would have holes.
  const through = walk.through ?? pages.flatMap(({ next }) => next ?? []).sort(compare)[0];
  const nominees = pages
    .flatMap(({ items }) => items)
    .filter(({ key }) => through === undefined || compare(key, through) <= 0)
    .sort((a, b) => compare(a.key, b.key));
  return { nominees, through };
}

function beyond(range: Range, past: string | undefined, descending: boolean): Range {
  if (descending)
    return { ...range, descending, before: past !== undefined && past < range.before ? past : range.before };
  return { ...range, after: past !== undefined && past > range.after ? past : range.after };
}
