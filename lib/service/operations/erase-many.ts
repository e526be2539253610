import pMap from "p-map";
import { invalid } from "../../base/errors.ts";
import { isDeathId } from "../../core/attempt/dead-letters.ts";
import { LISTS } from "../../core/record/lists.ts";
import type { MessageRecord } from "../../core/record/record.ts";
import { removeEndpoints } from "../endpoints/remove.ts";
import { forgetGroup } from "../groups/settings.ts";
import type { Topic } from "../service.ts";
import { FIRST_KEY, LAST_KEY } from "../store/format.ts";
import { linkOlderDeadFirings } from "../store/lift/walk.ts";
import { readMany } from "../store/records.ts";
import { isOwnPlace, lookupSources } from "../store/sources.ts";
import { eraseIfMatching } from "./erase.ts";
import { type Heads, headsLast } from "./group-order.ts";
import { narrowestLookup } from "./list.ts";

/** An erase makes about ten calls to the table, so a page is shorter than a bulk cancel's. */
const ROWS_PER_CALL = 250;
const ERASED_AT_ONCE = 16;

export interface EraseFilter {
  tag?: string | undefined;
  group?: string | undefined;
}

/** Which of the sources is being walked, and the last of its lookups that was done. */
export interface ErasePlace {
  source: number;
  after: string;
  heads?: Heads | undefined;
}

export interface ErasedPage {
  matched: number;
  erased: number;
  running: number;
  next?: ErasePlace | undefined;
}

/**
 * Does one page, in every state. It walks the topic, and then its `onDead` topics, for the notices of messages that
 * are gone. Only the topic's own messages are counted. If it throws, the same call can be made again.
 */
export async function eraseMany(
  topic: Topic,
  { filter, place, dryRun }: { filter: EraseFilter; place?: ErasePlace | undefined; dryRun: boolean },
): Promise<ErasedPage> {
  const { tag, group } = filter;
  const name = narrowestLookup(group === undefined ? { tag } : { group });
  if (name === undefined) throw invalid("tag", "or group is needed, to say which messages to erase.");
  if (!dryRun) await linkOlderDeadFirings(topic);
  const homes = dryRun ? [topic] : withNotifiedTopics(topic);
  const { found, next } = await readPage(homes, name, place);
  const { steps, heads } = dryRun ? { steps: [found], heads: undefined } : headsLast(topic, found, place?.heads, !next);
  const answer: ErasedPage = { matched: 0, erased: 0, running: 0 };

  const visit = async ({ home, id, message, isCounted }: Found) => {
    const isOwn = home === topic;
    const matches = ({ noticeOf, tags, group: its }: MessageRecord) =>
      (isOwn || noticeOf?.some((each) => each.topic === topic.name) === true) &&
      (tag === undefined || tags?.names.includes(tag) === true) &&
      (group === undefined || its === group);
    const isMatch = message !== undefined && matches(message);
    if (dryRun) {
      if (isMatch && isCounted) answer.matched += 1;
    } else if (isMatch || message?.erased || (!message && (isOwn || isDeathId(id)))) {
      const erased = await eraseIfMatching(home, id, matches);
      if (isOwn && erased?.running) answer.running += 1;
      if (!isMatch || !isOwn) return;
      answer.matched += 1;
      if (erased) answer.erased += 1;
    }
  };
  for (const step of steps) await pMap(step, visit, { concurrency: ERASED_AT_ONCE });
  if (next) return { ...answer, next: { ...next, heads } };
  if (heads === "passed") return { ...answer, next: { source: 0, after: FIRST_KEY, heads: "now" } };
  // Last, or messages that were still pending would die for want of their endpoint.
  if (group !== undefined && tag === undefined && !dryRun) {
    await removeEndpoints(topic, group);
    await forgetGroup(topic, group);
  }
  return answer;
}

/** The topic, its `onDead` topics, and theirs. */
function withNotifiedTopics(topic: Topic): Topic[] {
  const topics = new Map([[topic.name, topic]]);
  for (const { subscriptions } of topics.values()) {
    for (const { onDead } of subscriptions)
      if (onDead && !topics.has(onDead)) topics.set(onDead, topic.service.topic(onDead));
  }
  return [...topics.values()];
}

interface Found {
  home: Topic;
  id: string;
  message: MessageRecord | undefined;
  /** A message can have several lookups, on several pages. It is counted at the one for its own state. */
  isCounted: boolean;
}

async function readPage(
  homes: readonly Topic[],
  name: string,
  place: ErasePlace = { source: 0, after: FIRST_KEY },
): Promise<{ found: Found[]; next?: ErasePlace }> {
  // Whatever is retrying is pending too.
  const lists = LISTS.filter((list) => list !== "retrying");
  const sources = homes.flatMap((home) => lookupSources(home, name, lists).map((source) => ({ home, source })));
  const found = new Map<string, Found>();
  let room = Math.min(ROWS_PER_CALL, homes[0]?.service.tuning.pageSize ?? ROWS_PER_CALL);
  for (const [position, { home, source }] of [...sources.entries()].slice(place.source)) {
    const after = position === place.source ? place.after : FIRST_KEY;
    if (room === 0) return { found: [...found.values()], next: { source: position, after } };
    const { items, next } = await source.read({ after, before: LAST_KEY, limit: room });
    const records = await readMany(
      home,
      items.map(({ id }) => id),
    );
    for (const nominee of items) {
      const { id } = nominee;
      const key = JSON.stringify([home.name, id]);
      const isCounted = found.get(key)?.isCounted || isOwnPlace(nominee, records.get(id));
      found.set(key, { home, id, message: records.get(id)?.message, isCounted });
    }
    if (next !== undefined) return { found: [...found.values()], next: { source: position, after: next } };
    room -= items.length;
  }
  return { found: [...found.values()] };
}
