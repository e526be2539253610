import pMap from "p-map";
import { findSubscription } from "../../../config/config.ts";
import { canReplay, isWithdrawn, replayId } from "../../../core/caller/replay.ts";
import type { Made } from "../../../core/record/made.ts";
import type { Cause, MessageRecord } from "../../../core/record/record.ts";
import { ignoring, tolerate } from "../../errors.ts";
import type { Topic } from "../../service.ts";
import { readMany, retained, type Stored } from "../../store/records.ts";
import { readPayload } from "../../store/side-rows.ts";
import { apply, applyTogether, WRITES_AT_ONCE } from "../../store/write.ts";
import { eraseIfMatching } from "../erase.ts";
import { eachInTurn } from "../group-order.ts";
import { type FindPosition, type Found, findMade, firstPosition, type ReplayFilter } from "./find.ts";

/** A call ends with the step that reaches either of these. Those of an ordered group are written one by one. */
const FIRINGS_PER_CALL = 200;
const STEPS_PER_CALL = 20;

export interface Replaying {
  filter: ReplayFilter;
  position?: FindPosition | undefined;
  /** A firing is replayed once for each key. */
  key: string;
  cause: Cause;
  dryRun: boolean;
}

export interface ReplayedPage {
  matched: number;
  replayed: number;
  repeated: number;
  skipped: number;
  next?: FindPosition | undefined;
}

interface Wanted {
  made: Made;
  source: MessageRecord;
}

/** Does one page. If it throws, the same call can be made again under the same key. */
export async function replay(topic: Topic, replaying: Replaying): Promise<ReplayedPage> {
  const { filter, key, cause, dryRun } = replaying;
  const { found, next } = await findPage(topic, replaying);
  const candidates = found.flatMap(({ made, source }) => (source && canReplay(source, made) ? [{ made, source }] : []));
  const originals = await readOriginals(topic, candidates, dryRun);
  const standing = candidates.filter((each) => {
    const original = originals.get(originalIdOf(each));
    return !original || !isWithdrawn(original, each.made);
  });
  // A call that is made again writes only what is missing, so that it gets further each time.
  const existing = await readMany(
    topic,
    standing.map(({ made }) => replayId(key, made)),
  );
  const wanted = standing.filter(({ made }) => !retained(topic, existing.get(replayId(key, made))));
  const counts = { repeated: standing.length - wanted.length, skipped: found.length - standing.length };
  const page = { matched: found.length, replayed: 0, ...counts, next };
  if (dryRun) return page;

  const isOrdered = findSubscription(topic, filter.subscription)?.perGroup?.ordered;
  await applyTogether(topic, (applyOne) =>
    eachInTurn(
      wanted,
      ({ source }) => (isOrdered ? source.group : undefined),
      async (each) => {
        const body = await readPayload(topic, each.source);
        const original = originals.get(originalIdOf(each));
        const written =
          body !== undefined &&
          (await applyOne(
            replayId(key, each.made),
            { kind: "replay", replay: { ...each, body, original }, cause },
            null,
          ));
        page[!written ? "skipped" : written.result === "created" ? "replayed" : "repeated"] += 1;
      },
    ),
  );
  await eraseLate(topic, wanted, originals, key);
  return page;
}

/** Each firing once, in the order in which they were delivered. */
async function findPage(
  topic: Topic,
  { filter, position }: Replaying,
): Promise<{ found: Found[]; next?: FindPosition | undefined }> {
  const byKey = new Map<string, Found>();
  const limit = Math.min(FIRINGS_PER_CALL, topic.service.tuning.pageSize);
  let next: FindPosition | undefined = position ?? firstPosition(filter);
  for (let steps = 0; next && steps < STEPS_PER_CALL && byKey.size < limit; steps++) {
    const from: FindPosition = next;
    const find = () => findMade(topic, filter, from);
    // A step that fails ends the page, so that the next call does not have to make the earlier ones again.
    const step = await (steps === 0 ? find() : tolerate(topic, { during: "replay" }, find));
    if (!step) break;
    for (const each of step.found) byKey.set(each.made.idempotencyKey, each);
    next = step.next;
  }
  return { found: [...byKey.values()].sort((a, b) => a.made.atMs - b.made.atMs), next };
}

/** Unless it is a dry run, each is told before its replays exist. */
async function readOriginals(
  topic: Topic,
  wanted: readonly Wanted[],
  dryRun: boolean,
): Promise<Map<string, MessageRecord>> {
  const stored = await readMany(topic, wanted.map(originalIdOf));
  const tell = async ([id, guess]: [string, Stored]) => {
    const isTold = dryRun || guess.message.hasDeadFirings;
    const told = isTold
      ? guess
      : await ignoring("unknown-message", () => apply(topic, id, { kind: "note-replay" }, guess));
    return [id, (told ?? guess).message] as const;
  };
  return new Map(await pMap(stored, tell, { concurrency: WRITES_AT_ONCE }));
}

/** An erase that came while the replays were being written may have looked for them too early. The sweep looks again. */
async function eraseLate(
  topic: Topic,
  written: readonly Wanted[],
  originals: ReadonlyMap<string, MessageRecord>,
  key: string,
): Promise<void> {
  const present = await readMany(topic, written.map(originalIdOf));
  const late = written.filter((each) => {
    const id = originalIdOf(each);
    return (present.get(id)?.message.erasure?.atMs ?? 0) > (originals.get(id)?.erasure?.atMs ?? 0);
  });
  await pMap(late, ({ made }) => eraseIfMatching(topic, replayId(key, made), () => true), {
    concurrency: WRITES_AT_ONCE,
  });
}

function originalIdOf({ source }: Wanted): string {
  return source.of?.id ?? source.id;
}
