import pMap from "p-map";
import { findSubscription } from "../../config/config.ts";
import { repairBeforeMs } from "../../core/attempt/timing.ts";
import type { LineEntry } from "../../core/lines/entries.ts";
import { type GroupSettings, type Limits, limitsOf } from "../../core/lines/limits.ts";
import { isEmpty, type LineState, served, sinceRewind } from "../../core/lines/line.ts";
import { sentSince, sentTails, stillThere, tailOf } from "../../core/lines/sent.ts";
import { intervalMsOf, type Share, spreadMs, type Turns, turnFreeAtMs, turnsFrom } from "../../core/lines/turns.ts";
import type { Pointer } from "../../core/record/pointer.ts";
import { findDelivery } from "../../core/record/record.ts";
import { tolerate } from "../errors.ts";
import { settingsOf } from "../groups/settings-row.ts";
import type { Topic } from "../service.ts";
import { keys } from "../store/format.ts";
import type { Stored } from "../store/records.ts";
import { type Sending, sendPointers } from "../store/send-pointers.ts";
import { recentState } from "../store/topic-state.ts";
import { WRITES_AT_ONCE } from "../store/write.ts";
import { readGatesMs, readTurns, returnTurns, takeTurns, unclaimedTurns } from "./counters.ts";
import { joinRota, newRotaKey } from "./join-rota.ts";
import {
  entryKey,
  type Line,
  lineKey,
  linePointer,
  lookPointer,
  momentOf,
  type StoredLine,
  storedLineOf,
  swapLine,
} from "./line-rows.ts";
import { checkPlaces, type Holder, unseatIdle } from "./places.ts";
import { type Candidate, type Head, readHead } from "./read-head.ts";

// One visit to a line: it reads the head, lets go as many as the limits have room for, and writes the line's row.

/** What one visit lets go where no rate decides. It sends the line a pointer for the rest. */
const MAX_AT_ONCE = 200;
/** A line takes this many of the subscription's free turns by itself. For more it joins the rota, where others may be. */
const MAX_DIRECT_TURNS = 2;

/** A line's row and its group's settings, as they were last seen. */
export interface SeenLine {
  stored: StoredLine | undefined;
  settings: GroupSettings;
  front?: LineEntry[];
}

export interface Visiting {
  seen: SeenLine;
  /** `seen` was not read just now, so only a write's condition can confirm it. */
  isGuess: boolean;
  /** The keys of tickets that are void. */
  freed: readonly string[];
  /** Set if `freed` is not certain yet. Nothing is let go until this says that it holds. */
  isFreed?: Promise<boolean> | undefined;
  /** Other places may be free too, so each is checked against its record. */
  checksPlaces: boolean;
  /** Set by the rota, which has taken these turns already. */
  share?: Share | undefined;
  keepsFirst: boolean;
  onlyLooks: boolean;
}

/** A message that has been let go. */
export interface Admitted {
  pointer: Pointer;
  stored: Stored;
}

/** What a visit found. */
export interface Found {
  limits: Limits;
  head: Head;
  holders: Holder[];
  /** Set by a visit that only looks, if something could start. */
  stalledSinceMs?: number;
}

export interface Visited {
  /** After "lost", someone else has changed the line. After "unwritten", a record may follow in a moment. */
  end: "done" | "again" | "lost" | "unwritten";
  admitted: number;
  /** The one that the caller keeps. It need not wait for `cleared`, but the caller must before it ends. */
  first?: (Admitted & { cleared: Promise<unknown> | undefined }) | undefined;
  found?: Found;
  /** The row as it is now, where that is known. */
  seen?: SeenLine;
}

export async function readSeen(topic: Topic, line: Line): Promise<SeenLine> {
  const { group } = line;
  const [row, settings] = await topic.table.getMany([
    lineKey(line),
    ...(group === undefined ? [] : [keys.groupSettings(group)]),
  ]);
  return { stored: storedLineOf(row), settings: settingsOf(settings) };
}

/** The turns that are free under the group's own rate. */
export async function readGroupTurns(
  topic: Topic,
  line: Line,
  { lastTurnMs }: LineState,
  { rate, groupRate }: Limits,
): Promise<Turns | undefined> {
  if (!groupRate) return undefined;
  const [gateMs = 0] = await readGatesMs(topic, [{ line, rate: groupRate }]);
  // Under both rates, its gate is as far ahead as the subscription's.
  const freeAtMs = turnFreeAtMs((lastTurnMs ?? -Infinity) + intervalMsOf(groupRate), gateMs, rate !== undefined);
  return turnsFrom(groupRate, freeAtMs, topic.ports.clock.nowMs());
}

export async function visit(topic: Topic, line: Line, visiting: Visiting): Promise<Visited> {
  const { stored, settings } = visiting.seen;
  const { onlyLooks, share } = visiting;
  const { paused, rewind } = await recentState(topic);
  // A paused topic drops its pointers, and its resume sends one for each line.
  if (!stored || paused) return { end: "done", admitted: 0, seen: visiting.seen };
  const limits = limitsOf(findSubscription(topic, line.subscription), line.group, settings);
  const { rate, concurrency = Infinity } = limits;
  const before = sinceRewind(stored.state, rewind?.token);
  const lostBeforeMs = repairBeforeMs(topic.ports.clock.nowMs(), topic.service.config.sweepEveryMs);

  // Places are checked before entries are read: a message gets its next entry before it gives up its place.
  const known = (before.places ?? []).filter(({ key }) => !visiting.freed.includes(key));
  const mustCheck = onlyLooks || visiting.checksPlaces || known.length >= concurrency;
  const [{ places, holders, lost }, groupTurns, shared] = await Promise.all([
    checkPlaces(topic, line, known, { lostBeforeMs, mustCheck, renews: !onlyLooks }),
    readGroupTurns(topic, line, before, limits),
    rate && !share ? readTurns(topic, line.subscription, rate) : undefined,
  ]);
  if (onlyLooks) await unseatIdle(topic, line, holders, limits);
  const turns = share?.turns ?? (shared ? Math.min(unclaimedTurns(shared), MAX_DIRECT_TURNS) : MAX_AT_ONCE);
  const room = Math.min(concurrency - places.length, groupTurns?.count ?? Infinity, turns);
  const count = limits.stopped ? 0 : Math.max(0, room);
  const sent = sentSince(before.sent, lostBeforeMs);
  const head = await readHead(topic, line, {
    // The sweep also wants to know whether anything waits behind the first of an ordered line.
    count: onlyLooks ? Number(limits.ordered !== undefined && places.length === 0) : count,
    limits,
    skipped: new Set([...sentTails(sent), ...places.map(({ key }) => tailOf(key))]),
    fromMs: Math.max(groupTurns?.firstMs ?? 0, shared?.firstMs ?? 0),
    likely: visiting.seen.front,
  });
  if (visiting.isFreed && !(await visiting.isFreed)) return { end: "lost", admitted: 0 };

  const found = { limits, head, holders };
  const moment = momentOf(topic);
  if (onlyLooks && (lost.length > 0 || (count > 0 && head.ready.length > 0))) {
    const { stalledSinceMs = moment.nowMs } = stored.state;
    if (stored.state.stalledSinceMs === undefined)
      await swapLine(topic, line, stored, { ...stored.state, stalledSinceMs });
    return { end: "done", admitted: 0, found: { ...found, stalledSinceMs } };
  }

  const wanted = Math.min(count, head.ready.length);
  const taken = rate && shared ? await takeTurns(topic, line.subscription, rate, { ...shared, count: wanted }) : wanted;
  const chosen = head.ready.slice(0, taken);
  const plan = served(
    { ...before, places, sent: stillThere(sent, head.seen, head.readThrough), stalledSinceMs: undefined },
    {
      admitted: chosen.map(({ key, stored: { message } }) => ({ id: message.id, key })),
      hasMore: head.ready.length > chosen.length,
      isUnsure: head.isUnsure || head.isUnwritten,
      isHeld: head.dead !== undefined,
      nextAtMs: head.nextAtMs,
      groupTurns,
    },
    limits,
    moment,
  );
  const state = { ...plan.state, rotaKey: plan.wantsTurns ? (before.rotaKey ?? newRotaKey(topic, line)) : undefined };
  const clear = () =>
    pMap(head.stale, ({ key }) => topic.table.delete(entryKey(line, key)), { concurrency: WRITES_AT_ONCE });
  // A line that rests may never be read again. One that stays busy need not wait for its stale entries to go.
  const rests = isEmpty(state) || state.listedAtMs > moment.nowMs;
  if (rests) await clear();
  const saved = await save(topic, line, stored, state);
  const seen = { stored: saved.stored, settings, front: head.front };
  if (!saved.isWritten) {
    if (rate && shared) await returnTurns(topic, line.subscription, rate, taken);
    return { end: "lost", admitted: 0, found };
  }

  const cleared = rests
    ? undefined
    : tolerate(topic, { during: "clear a line", subscription: line.subscription }, clear);
  const turnMsOf = (position: number) =>
    Math.max(
      groupTurns && limits.groupRate ? Math.ceil(groupTurns.firstMs + position * intervalMsOf(limits.groupRate)) : 0,
      moment.nowMs + (share ? spreadMs(share, position, limits) : 0),
    );
  const admissions = [
    ...lost.map(({ place, stored: holder }) => admissionOf(line, { key: place.key, stored: holder }, true)),
    ...chosen.map((candidate, position) => admissionOf(line, candidate, concurrency < Infinity, turnMsOf(position))),
  ];
  const kept = visiting.keepsFirst ? admissions.shift() : undefined;
  const first = kept && { ...kept, cleared };
  const sendings: Sending[] = admissions.map(({ pointer }) => ({ subscription: line.subscription, pointer }));
  if (plan.sendsPointer) {
    const { pointerAtMs = moment.nowMs, headAtMs = Infinity } = state;
    sendings.push(headAtMs <= moment.nowMs ? lookPointer(topic, line, pointerAtMs) : linePointer(line, pointerAtMs));
  }
  await Promise.all([sendPointers(topic, sendings), first ? undefined : cleared]);
  // The sweep repeats it, or the visit that it asks for, in case the one that chose the key did not get this far.
  const { rotaKey } = state;
  if (rotaKey && (rotaKey !== before.rotaKey || onlyLooks || before.stalledSinceMs !== undefined)) {
    await tolerate(topic, { during: "join a rota", subscription: line.subscription }, () =>
      joinRota(topic, line, rotaKey),
    );
  }

  const result = { admitted: taken, first, found };
  if (plan.mustReadAgain || (visiting.isGuess && saved.stored === stored)) return { ...result, end: "again" };
  return { ...result, seen, end: head.isUnwritten && count > taken && !onlyLooks ? "unwritten" : "done" };
}

/** Writes the row if it has changed. An empty line whose time has come is deleted. */
async function save(topic: Topic, line: Line, stored: StoredLine, state: LineState): ReturnType<typeof swapLine> {
  const staysEmpty = isEmpty(stored.state) && isEmpty(state);
  const isOver = staysEmpty && stored.state.listedAtMs <= topic.ports.clock.nowMs();
  if (isOver) await topic.table.deleteIf(lineKey(line), stored.stamp);
  const isSame = staysEmpty || JSON.stringify(state) === JSON.stringify(stored.state);
  return isSame ? { isWritten: true, stored } : swapLine(topic, line, stored, state);
}

function admissionOf(line: Line, { key, stored }: Candidate, hasPlace: boolean, turnMs?: number): Admitted {
  const { message } = stored;
  const atMs = findDelivery(message, line.subscription)?.nextAtMs ?? 0;
  return { pointer: { id: message.id, atMs, admission: { key, hasPlace: hasPlace || undefined, turnMs } }, stored };
}
