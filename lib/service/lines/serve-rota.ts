import pMap from "p-map";
import { findSubscription } from "../../config/config.ts";
import { isEmpty, type LineChange, rested, sinceRewind, withPointer } from "../../core/lines/line.ts";
import { intervalMsOf, lookForTurnAtMs } from "../../core/lines/turns.ts";
import { tolerate } from "../errors.ts";
import type { Row } from "../ports.ts";
import type { Topic } from "../service.ts";
import { FIRST_KEY } from "../store/format.ts";
import { sendPointers } from "../store/send-pointers.ts";
import { recentState } from "../store/topic-state.ts";
import { readTurns, returnTurns, spreadsTurns, takeTurns } from "./counters.ts";
import { memberCodec, pastPositionOf } from "./join-rota.ts";
import {
  AFTER_ENTRIES,
  type Line,
  lineKey,
  linePointer,
  momentOf,
  readLine,
  type StoredLine,
  swapLine,
} from "./line-rows.ts";
import { serveLine } from "./serve.ts";

// The lines that wait under one subscription's rate take turns. A cursor goes round them, and each gets an equal share
// of the turns that are free.

const LINES_AT_ONCE = 32;
const MAX_ROUNDS = 6;
/** What one round gives out once the rate has left the config. */
const TURNS_WITHOUT_RATE = 1000;
/** The sweep reads one member, and this many times more after each round in which all had left. */
const LOOK_GROWTH = 4;

/** With `onlyLooks` it gives out nothing, and answers since when turns have been free with nobody come for them. */
export async function serveRota(topic: Topic, subscription: string, onlyLooks = false): Promise<number | undefined> {
  const rota: Line = { subscription, isRota: true };
  const rate = findSubscription(topic, subscription)?.rate;
  /** The members that have had all the turns which they can use in this look. */
  const sated = new Set<string>();
  for (let rounds = 0; rounds < MAX_ROUNDS; rounds++) {
    const [turns, { paused, rewind }] = await Promise.all([
      rate
        ? readTurns(topic, subscription, rate)
        : readLine(topic, rota).then((row) => ({ rota: row, count: TURNS_WITHOUT_RATE, firstMs: 0 })),
      recentState(topic),
    ]);
    const stored = turns.rota;
    if (!stored || paused) return undefined;
    const before = { ...sinceRewind(stored.state, rewind?.token), stalledSinceMs: undefined };
    const wanted = onlyLooks ? LOOK_GROWTH ** rounds : Math.max(1, turns.count);
    const found = await readMembers(topic, rota, before.cursor, wanted);
    const members = found.filter(({ sk }) => !sated.has(sk));
    const moment = momentOf(topic);
    const { nowMs } = moment;

    if (found.length === 0) {
      if (isEmpty(before)) {
        if (before.listedAtMs <= nowMs) await topic.table.deleteIf(lineKey(rota), stored.stamp);
        return undefined;
      }
      const plan = rested(before, undefined, {}, moment);
      if ((await change(topic, rota, stored, plan)) && !plan.mustReadAgain) return undefined;
      continue;
    }
    if (members.length === 0) return undefined;
    // A pull subscription can have no worker for days, and its rota is not overdue for lines that have left.
    if (onlyLooks && (await haveAllLeft(topic, subscription, members))) continue;
    const busy = { ...before, headAtMs: before.headAtMs ?? nowMs, listedAtMs: Math.min(before.listedAtMs, nowMs) };
    if (onlyLooks && turns.count > 0) {
      // Between two looks a second apart, turns are always free.
      if ((before.pointerAtMs ?? 0) > nowMs && (before.pointerAtMs ?? 0) <= lookForTurnAtMs(0, nowMs)) return undefined;
      const { stalledSinceMs = nowMs } = stored.state;
      await change(topic, rota, stored, { state: { ...stored.state, stalledSinceMs } });
      return stalledSinceMs;
    }

    // The next look is planned first, so that the time which this one takes is not lost to the rate.
    const nextTurnMs = rate ? turns.firstMs + turns.count * intervalMsOf(rate) : nowMs;
    const cursor = turns.count > 0 ? members.at((turns.count % members.length) - 1)?.sk : before.cursor;
    const planned = withPointer({ ...busy, cursor }, lookForTurnAtMs(nextTurnMs, nowMs), moment);
    if (!(await change(topic, rota, stored, planned))) continue;
    const count = rate ? await takeTurns(topic, subscription, rate, turns) : turns.count;
    const unusedByEach = await giveOut(topic, subscription, members, count);
    for (const [position, { sk }] of members.entries()) if (unusedByEach[position]) sated.add(sk);
    const unused = unusedByEach.reduce((sum, each) => sum + each, 0);
    if (unused === 0) return undefined;
    if (rate) await returnTurns(topic, subscription, rate, unused);
  }
  // Many of its lines had nothing to start after all, or others are at it.
  if (!onlyLooks) await sendPointers(topic, [linePointer(rota, lookForTurnAtMs(0, topic.ports.clock.nowMs()))]);
  return undefined;
}

/** Answers how many of its turns each has left unused. */
async function giveOut(topic: Topic, subscription: string, members: readonly Row[], count: number): Promise<number[]> {
  const spreads = await spreadsTurns(topic, subscription);
  const serve = async (member: Row, position: number): Promise<number> => {
    const turns = Math.floor(count / members.length) + Number(position < count % members.length);
    if (turns === 0) return 0;
    const phase = spreads ? position / members.length : undefined;
    const used = await tolerate(topic, { during: "serve a line", subscription }, async () => {
      const line = lineOfMember(subscription, member);
      const { admitted, seen } = await serveLine(topic, line, { share: { turns, phase } });
      await dropIfLeft(topic, member, seen?.stored ?? (await readLine(topic, line)));
      return admitted;
    });
    return turns - (used ?? turns);
  };
  return pMap(members, serve, { concurrency: LINES_AT_ONCE });
}

/** Deletes each member whose line has left the rota. */
async function haveAllLeft(topic: Topic, subscription: string, members: readonly Row[]): Promise<boolean> {
  const drop = async (member: Row) =>
    dropIfLeft(topic, member, await readLine(topic, lineOfMember(subscription, member)));
  return (await pMap(members, drop, { concurrency: LINES_AT_ONCE })).every(Boolean);
}

/** A line stores its key before it joins, so a member whose line has another key, or none, is past for good. */
async function dropIfLeft(topic: Topic, { pk, sk }: Row, line: StoredLine | undefined): Promise<boolean> {
  const hasLeft = line?.state.rotaKey !== sk;
  if (hasLeft) await topic.table.delete({ pk, sk });
  return hasLeft;
}

function lineOfMember(subscription: string, member: Row): Line {
  return { subscription, group: memberCodec.read(member).group };
}

/** Up to `count` of them, from after the cursor's line, even if that has joined anew, and round again. */
async function readMembers(topic: Topic, rota: Line, cursor: string | undefined, count: number): Promise<Row[]> {
  const members: Row[] = [];
  const ranges = cursor
    ? [
        { from: pastPositionOf(cursor), before: AFTER_ENTRIES },
        { from: FIRST_KEY, before: pastPositionOf(cursor) },
      ]
    : [{ from: FIRST_KEY, before: AFTER_ENTRIES }];
  for (const { from, before } of ranges) {
    for (let after: string | undefined = from; after !== undefined && members.length < count; ) {
      const page = await topic.table.query(lineKey(rota).pk, { after, before, limit: count - members.length });
      members.push(...page.items);
      after = page.next;
    }
  }
  return members;
}

async function change(
  topic: Topic,
  rota: Line,
  stored: StoredLine,
  { state, sendsPointer }: LineChange,
): Promise<boolean> {
  if (JSON.stringify(state) === JSON.stringify(stored.state)) return true;
  const { isWritten } = await swapLine(topic, rota, stored, state);
  if (isWritten && sendsPointer) await sendPointers(topic, [linePointer(rota, state.pointerAtMs ?? 0)]);
  return isWritten;
}
