import pMap from "p-map";
import { hexDigest } from "../../base/digest.ts";
import { MINUTE_MS, SECOND_MS } from "../../base/limits.ts";
import { findSubscription, type Rate } from "../../config/config.ts";
import { isEmpty, MOST_WANTED, rested, sinceRewind, withBeat } from "../../core/lines/line.ts";
import { beatMs, dueUnder, nextBeatMs, perSecond, startsInBeat } from "../../core/lines/rate.ts";
import { deal } from "../../core/lines/shares.ts";
import type { Topic } from "../service.ts";
import { FORMATS, jsonCodec } from "../store/codec.ts";
import { enter } from "../store/enter-lines.ts";
import { FIRST_KEY } from "../store/format.ts";
import {
  AFTER_ENTRIES,
  entryKey,
  type Line,
  lineKey,
  linePointer,
  lookPointer,
  momentOf,
  padded,
  readLine,
  saveLine,
  storedLineOf,
} from "../store/line-rows.ts";
import { type Sending, sendPointers } from "../store/send-pointers.ts";
import { recentState } from "../store/topic-state.ts";
import { WRITES_AT_ONCE } from "../store/write.ts";
import { noteWaiting, readRate } from "./rate-rows.ts";

// The lines that find a subscription's rate used up wait in its rota, which is a line whose entries are other lines.
// At each beat a cursor goes on round them, and wakes as many as the rate can serve, each with its share. A share is
// only a hint: the rate is spent at the start, so a pointer that is lost or comes to nothing costs one beat.

const POSITION_LENGTH = 13;
const MAX_TRIES = 6;

const memberCodec = jsonCodec<Pick<Line, "group" | "lane">>(FORMATS.lineEntry);

/** A group keeps its position in the round, but each stay has a key of its own, which no earlier delete can hit. */
export function newRotaKey(topic: Topic, line: Line): string {
  return positionOf(line) + topic.ports.random.token(8);
}

function positionOf({ group }: Line): string {
  return `0${hexDigest(group)}`.slice(0, POSITION_LENGTH);
}

/**
 * A line whose start was taken by another goes next. Under a slow rate, it could otherwise miss every round. A share
 * that the queue has delivered again is from a round that is over.
 */
export async function keepTurn(topic: Topic, line: Line, rate: Rate, dealtAtMs = 0): Promise<void> {
  const rota: Line = { subscription: line.subscription, isRota: true };
  const isRecent = dealtAtMs > topic.ports.clock.nowMs() - MINUTE_MS;
  const stored = perSecond(rate) < 1 && isRecent && (await readLine(topic, rota));
  const cursor = (Number.parseInt(positionOf(line), 16) - 1).toString(16).padStart(POSITION_LENGTH, "0");
  if (stored && !isEmpty(stored.state)) await saveLine(topic, rota, stored, { ...stored.state, cursor });
}

export async function joinRota(topic: Topic, { subscription, group, lane }: Line, rotaKey: string): Promise<void> {
  const rota: Line = { subscription, isRota: true };
  const pointers: Sending[] = [];
  try {
    await enter(topic, rota, memberCodec.row(entryKey(rota, rotaKey), { group, lane }), 0, pointers);
  } finally {
    await sendPointers(topic, pointers);
  }
}

/** For the sweep it deals nothing, and answers since when starts have been free with nobody come for them. */
export async function serveRota(topic: Topic, name: string, isSweep = false): Promise<number | undefined> {
  const rota: Line = { subscription: name, isRota: true };
  const subscription = findSubscription(topic, name);
  const rate = subscription?.rate;
  const begunMs = topic.ports.clock.nowMs();
  for (let tries = 1; tries <= MAX_TRIES; tries++) {
    const [rows, { paused, rewind }] = await Promise.all([rate && readRate(topic, subscription), recentState(topic)]);
    const stored = rows ? rows.rota : await readLine(topic, rota);
    if (!stored || paused) return undefined;
    const before = { ...sinceRewind(stored.state, rewind?.token), stalledSinceMs: undefined };
    const moment = momentOf(topic);
    const { nowMs } = moment;
    // The starts of a rate that has several parts take a while, and those that come due meanwhile count too.
    const byMs = nowMs + ((rows?.parts.length ?? 0) > 1 ? SECOND_MS / 2 : 0);
    const due = rows?.parts.reduce((sum, part) => sum + dueUnder(part.rate, part.spent, byMs), 0) ?? MOST_WANTED;
    // A second pointer in one beat would deal the same starts again, and those who came too late would lose a turn.
    const starts = nowMs < (before.dealtAtMs ?? 0) + SECOND_MS ? 0 : (rows?.quota(due) ?? due);
    // Others that share the rate must learn how much is wanted, even if none is to be had now.
    const counted = rate && subscription.sharedRate !== undefined ? startsInBeat(rate) : starts;
    const parties = await readParties(topic, rota, before.cursor, isSweep ? 1 : counted + 1);

    if (parties.length === 0) {
      const plan = rested({ ...before, hasSpare: undefined }, undefined, moment);
      if (!(await saveLine(topic, rota, stored, plan.state)).isWritten || plan.mustReadAgain) continue;
      if (subscription) await noteWaiting(topic, subscription);
      return undefined;
    }
    const { headAtMs = nowMs, listedAtMs = nowMs, pointerAtMs = 0 } = before;
    const busy = { ...before, headAtMs, listedAtMs: Math.min(listedAtMs, nowMs) };
    const beatAtMs = nowMs + (rate ? beatMs(rate, moment.lagMs) : SECOND_MS);
    if (isSweep && starts > 0) {
      // Between two beats, starts are always free.
      if (pointerAtMs > nowMs - SECOND_MS && pointerAtMs <= beatAtMs + SECOND_MS) return undefined;
      const { stalledSinceMs = nowMs } = stored.state;
      await saveLine(topic, rota, stored, { ...busy, stalledSinceMs });
      return stalledSinceMs;
    }

    const wants = parties.map(({ lines }) => lines.reduce((sum, line) => sum + line.wants, 0));
    const { shares, last } = deal(starts, wants);
    const wanted = wants.reduce((sum, each) => sum + each);
    const hasSpare = wanted < starts || undefined;
    const dealt = last === undefined ? busy : { ...busy, cursor: parties[last]?.position, dealtAtMs: nowMs, hasSpare };
    const freeAtMs = rows?.parts.map((part) => nextBeatMs(part.rate, part.spent, moment)) ?? [beatAtMs];
    const nextAtMs = due > 0 ? beatAtMs : Math.min(...freeAtMs);
    const plan = withBeat(dealt, nextAtMs, moment, isSweep ? topic.service.side : undefined);
    if (!(await saveLine(topic, rota, stored, plan.state)).isWritten) continue;
    const wakes = parties.flatMap((party, position) => wakesOf(topic, party, shares[position] as number));
    const beats = plan.sendsPointer ? [lookPointer(topic, rota, plan.state.pointerAtMs as number)] : [];
    const untilMs = nextAtMs + lateBeatMs(rate, topic.ports.clock.nowMs() - begunMs);
    const waiting = { wants: wanted, hasSpare: hasSpare === true, untilMs };
    // Only a consumer says that it waits, so that the others never wait for a subscription that has none.
    await Promise.all([
      sendPointers(topic, [...beats, ...wakes]),
      subscription && !isSweep && noteWaiting(topic, subscription, waiting),
    ]);
    return undefined;
  }
  if (!isSweep) await sendPointers(topic, [lookPointer(topic, rota, topic.ports.clock.nowMs() + SECOND_MS)]);
  return undefined;
}

/**
 * Others that share the rate count on a beat until it is this late. A quick rate would go unused meanwhile, whenever
 * this subscription's consumers are all busy.
 */
function lateBeatMs(rate: Rate | undefined, tookMs: number): number {
  return 2 * tookMs + (rate && perSecond(rate) < 1 ? 3 * SECOND_MS : SECOND_MS / 2);
}

/** One group's line, or all the lanes of the messages that have no group. */
interface Party {
  position: string;
  lines: { line: Line; wants: number; alone: true | undefined }[];
}

function wakesOf(topic: Topic, { lines }: Party, starts: number): Sending[] {
  const { ports } = topic;
  const first = lines.length > 1 ? Math.floor(ports.random.fraction() * lines.length) : 0;
  const inTurn = [...lines.slice(first), ...lines.slice(0, first)];
  const { shares } = deal(
    starts,
    inTurn.map(({ wants }) => wants),
  );
  return inTurn.flatMap(({ line, alone }, position) => {
    const share = shares[position];
    return share ? padded(topic, linePointer(line, ports.clock.nowMs(), { share, alone }), share) : [];
  });
}

/** At least `count` of those that wait, if there are so many: from after the cursor, and round again. */
async function readParties(topic: Topic, rota: Line, cursor = FIRST_KEY, count: number): Promise<Party[]> {
  const { table } = topic;
  const parties = new Map<string, Party["lines"]>();
  const past = `${cursor.slice(0, POSITION_LENGTH)}~`;
  for (const [from, before] of [
    [past, AFTER_ENTRIES],
    [FIRST_KEY, past],
  ] as const) {
    for (let after: string | undefined = from, limit = count + 1; after && parties.size <= count; limit *= 2) {
      const page = await table.query(lineKey(rota).pk, { after, before, limit: Math.min(limit, MOST_WANTED) });
      after = page.next;
      const members = page.items.map((row) => ({
        row,
        line: { ...memberCodec.read(row), subscription: rota.subscription },
      }));
      const keys = [...new Map(members.map(({ line }) => [lineKey(line).pk, lineKey(line)])).values()];
      const rows = keys.length > 0 ? await table.getMany(keys) : [];
      const states = new Map(rows.map((row) => [row?.pk, storedLineOf(row)?.state]));
      // A line stores its key before it joins, so an entry whose line has another key, or none, is past for good.
      const left = members.filter(({ row, line }) => {
        const { rotaKey, wants = 1, alone } = states.get(lineKey(line).pk) ?? {};
        const position = row.sk.slice(0, POSITION_LENGTH);
        if (rotaKey === row.sk) parties.set(position, [...(parties.get(position) ?? []), { line, wants, alone }]);
        return rotaKey !== row.sk;
      });
      await pMap(left, ({ row: { pk, sk } }) => table.delete({ pk, sk }), { concurrency: WRITES_AT_ONCE });
    }
  }
  return [...parties].map(([position, lines]) => ({ position, lines }));
}
