import pMap from "p-map";
import { findSubscription } from "../../config/config.ts";
import { underBackoff } from "../../core/lines/backoff.ts";
import type { Limits } from "../../core/lines/limits.ts";
import {
  CHOSEN_MS,
  isBusy,
  type LineState,
  roomInGroup,
  shareOf,
  sinceRewind,
  tailOf,
  unlessEmpty,
  withRoom,
} from "../../core/lines/line.ts";
import { type Arrival, arrived, type Plan, planAfter } from "../../core/lines/visit.ts";
import { findDelivery, isInLine } from "../../core/record/record.ts";
import { tolerate } from "../errors.ts";
import type { Topic } from "../service.ts";
import {
  entryKey,
  type Line,
  linePointer,
  lookPointer,
  momentOf,
  padded,
  type StoredLine,
  saveLine,
} from "../store/line-rows.ts";
import { type Sending, sendPointers } from "../store/send-pointers.ts";
import { recentState } from "../store/topic-state.ts";
import { WRITES_AT_ONCE } from "../store/write.ts";
import { type Candidate, type Choice, choose, type Purse, readSeen, type Seats, type SeenLine } from "./choose.ts";
import { type Holder, readHolders, unseatIdle } from "./places.ts";
import { type Head, readHead } from "./read-head.ts";
import { joinRota, keepTurn, newRotaKey } from "./rota.ts";

// A visit to a line: it reads the head, chooses what the visitor is to start, writes the line's row, and sees to it
// that someone comes for the rest.

const MAX_TRIES = 8;
/** A record usually follows its entry within a few milliseconds, which is not worth a pointer's second. */
const UNWRITTEN_WAIT_MS = 15;
const UNWRITTEN_WAITS = 3;
/** After a lost race, all that hold places may be at it, so they spread out. */
const BACKOFF_MS_A_PLACE = 4;
const MAX_BACKOFF_MS = 100;

export const NO_SEATS: Seats = { most: 0, take: () => 0, giveBack() {} };

export interface Visitor extends Arrival {
  seats: Seats;
  /** Set if `freed` is not certain yet. Nothing is chosen until this says that it holds. */
  isFreed?: Promise<boolean> | undefined;
  /** Saves the first read. */
  seen?: SeenLine | undefined;
  isSweep?: boolean;
  /** Asks the records which places are taken, even if the line has room. */
  checksPlaces?: boolean;
}

export interface Visit {
  choices: Choice[];
  /** What must follow, and need not delay the attempts. It never throws, and the visitor must wait for it. */
  followUp?: Promise<unknown>;
  seen?: SeenLine;
  found?: Found;
}

export interface Found {
  limits: Limits;
  head: Head;
  holders: Holder[];
  /** For the sweep: since when something could have started. */
  stalledSinceMs: number | undefined;
}

/** Why a visit must be made again: it lost the race for the row, has closed the row, or has met an entry too early. */
type Again = "lost" | "closed" | "unwritten";

export async function visitLine(topic: Topic, line: Line, given: Visitor): Promise<Visit> {
  const { clock, random } = topic.ports;
  let visitor = given;
  const purse: Purse = {};
  for (let tries = 1; tries <= MAX_TRIES; tries++) {
    const seen = (tries === 1 && visitor.seen) || (await readSeen(topic, line));
    const places = seen.stored?.state.places ?? [];
    const { again, ...visit } = await visitOnce(topic, line, { ...visitor, seen }, purse);
    // The place may be free all the same, which its record will tell.
    if ((await visitor.isFreed) === false) visitor = { ...visitor, freed: [], isFreed: undefined, checksPlaces: true };
    if (!again || (again === "unwritten" && tries > UNWRITTEN_WAITS)) return visit;
    await visit.followUp;
    const backoffMs = Math.min(MAX_BACKOFF_MS, BACKOFF_MS_A_PLACE * (places.length - 1) + 2 ** tries - 2);
    if (again === "unwritten") await clock.sleep(tries * UNWRITTEN_WAIT_MS);
    if (again === "lost" && backoffMs > 0) await clock.sleep(Math.ceil(random.fraction() * backoffMs));
  }
  // Others are at it, but they may not know of the places that were freed.
  if (!visitor.isSweep)
    await sendPointers(topic, [linePointer(line, clock.nowMs(), { freed: visitor.freed?.slice() })]);
  return { choices: [] };
}

async function visitOnce(
  topic: Topic,
  line: Line,
  visitor: Visitor & { seen: SeenLine },
  purse: Purse,
): Promise<Visit & { again?: Again | undefined }> {
  const { seats, seen, isSweep, checksPlaces } = visitor;
  const { stored } = seen;
  const { paused, rewind } = await recentState(topic);
  // A paused topic drops its pointers, and its resume sends one for each line.
  if (!stored || paused) return { choices: [] };
  const arrival = { ...momentOf(topic), jitter: visitor.timedOut ? topic.ports.random.fraction() : 0 };
  const subscription = findSubscription(topic, line.subscription) ?? {};
  const state = arrived(sinceRewind(stored.state, rewind?.token), visitor, subscription, arrival);
  const limits = underBackoff(seen.limits, state.backoff, arrival.nowMs);
  const isQuiet = visitor.pointerAtMs === undefined && !checksPlaces && !isBusy(state, arrival.nowMs) && !state.chosen;
  // One whose time in the index has come may leave it now, so this may be its last look.
  const needsNoLook = state.listedAtMs === undefined || (isQuiet && state.listedAtMs > arrival.nowMs);
  const read = needsNoLook ? undefined : await survey(topic, line, state, limits, visitor);
  if ((await visitor.isFreed) === false) return { choices: [], again: "lost" };
  if (!read) {
    // Nothing waits, so there are only places to free.
    const saved = await saveLine(topic, line, stored, state);
    return { choices: [], seen: { ...seen, stored: saved.stored }, again: saved.isWritten ? undefined : "lost" };
  }

  const { head, holders, ready } = read;
  const { choices, state: taken } = await choose(topic, line, { state: read.state, limits }, ready, { seats, purse });
  if (limits.rate && visitor.share && purse.grant?.count === 0)
    await keepTurn(topic, line, limits.rate, visitor.pointerAtMs);
  const moment = momentOf(topic);
  const marks = [...read.marks, ...choices.map(({ key }) => [tailOf(key), moment.nowMs] as const)];
  const chosen = marks.length > 0 ? Object.fromEntries(marks) : undefined;
  const left = ready.filter(({ key }) => !choices.some((choice) => choice.key === key));
  const [next] = withRoom(taken, left, limits);
  const alone = next && findDelivery(next.stored.message, line.subscription)?.alone;
  const findings = {
    isSweep,
    hasChosen: choices.length > 0,
    waiting: left.length + head.unread,
    hasRoom: next !== undefined || (taken.places?.length ?? 0) < (limits.concurrency ?? Infinity),
    alone,
    isUnsure: head.isUnsure || head.isUnwritten,
    isHeld: head.dead !== undefined,
    nextAtMs: head.nextAtMs,
    grant: purse.grant,
    newRotaKey: () => newRotaKey(topic, line),
  };
  const plan = planAfter({ ...taken, chosen }, findings, limits, moment);
  let done: Awaited<ReturnType<typeof commit>>;
  try {
    done = await commit(topic, line, stored, plan, { stale: head.stale, alone, isSweep });
  } finally {
    if (!done) seats.giveBack(choices.length);
  }
  if (!done) return { choices: [], again: "lost" };
  const isEarly = head.isUnwritten && left.length === 0 && read.room > 0;
  return {
    choices,
    followUp: done.followUp,
    seen: { ...seen, stored: done.stored },
    found: { limits, head, holders, stalledSinceMs: plan.state.stalledSinceMs },
    again: choices.length > 0 ? undefined : plan.mustReadAgain ? "closed" : isEarly ? "unwritten" : undefined,
  };
}

/** Which places are still taken, which entries others have just chosen, and which could start. */
async function survey(
  topic: Topic,
  line: Line,
  before: LineState,
  limits: Limits,
  { seats, isSweep = false, checksPlaces }: Visitor,
) {
  const nowMs = topic.ports.clock.nowMs();
  const { concurrency = Infinity } = limits;
  // Places are checked before entries are read: a message gets its next entry before it gives up its place.
  const known = before.places ?? [];
  const mustCheck = isSweep || checksPlaces || known.length >= concurrency;
  const holders = mustCheck ? await readHolders(topic, line, known) : [];
  const places = mustCheck ? holders.map(({ place }) => place) : known;
  await unseatIdle(topic, holders, limits);

  const marks = Object.entries(before.chosen ?? {}).filter(([, atMs]) => atMs > nowMs - CHOSEN_MS);
  const skipped = new Set(marks.map(([tail]) => tail));
  const share = shareOf(before, nowMs) || (before.rotaKey ? 1 : Infinity);
  const room = Math.min(seats.most, concurrency - places.length, roomInGroup(before, limits, nowMs), share);
  // The sweep also wants to know whether anything waits behind the first of an ordered line.
  const count = Math.max(Number(isSweep), room);
  const head = await readHead(topic, line, { count, limits, skipped });
  // One that was given a place and never claimed goes first, wherever its entry is.
  const stranded = holders.flatMap(({ place: { key }, stored, delivery }) =>
    isInLine(delivery) && !skipped.has(tailOf(key)) ? [{ key, stored }] : [],
  );
  const isStranded = ({ stored }: Candidate) => stranded.some((other) => other.stored.message.id === stored.message.id);
  const ready = [...stranded, ...head.ready.filter((each) => !isStranded(each))];
  const state = { ...before, places: unlessEmpty(places) };
  return { state, holders, head, ready, room, marks: marks.filter(([tail]) => head.passed.has(tail)) };
}

/** Writes the row, and begins what must follow. Undefined if another visitor was first. */
async function commit(
  topic: Topic,
  line: Line,
  stored: StoredLine,
  { state, sendsPointer, sendsRelay, wants = 1 }: Plan,
  { stale, alone, isSweep }: { stale: string[]; alone: true | undefined; isSweep: boolean | undefined },
) {
  const { subscription } = line;
  const { pointerAtMs = 0, relayAtMs = 0, rotaKey } = state;
  const clear = () => pMap(stale, (key) => topic.table.delete(entryKey(line, key)), { concurrency: WRITES_AT_ONCE });
  // A line that rests may never be read again. One that stays busy need not wait for its stale entries to go.
  const staysBusy = isBusy(state, topic.ports.clock.nowMs());
  const rests = !staysBusy && !state.chosen;
  if (rests) await clear();
  const saved = await saveLine(topic, line, stored, state);
  if (!saved.isWritten) return undefined;

  const sendings: Sending[] = [];
  if (sendsPointer) sendings.push(staysBusy ? lookPointer(topic, line, pointerAtMs) : linePointer(line, pointerAtMs));
  if (sendsRelay) sendings.push({ ...linePointer(line, relayAtMs, { alone }), delaySeconds: 0 });
  // The sweep repeats the joining, in case the one that chose the key did not get this far.
  const joins = rotaKey !== undefined && (rotaKey !== stored.state.rotaKey || isSweep);
  const followUp = Promise.all([
    sendPointers(
      topic,
      sendings.flatMap((sending) => padded(topic, sending, wants)),
    ),
    rests || tolerate(topic, { during: "clear a queue", subscription }, clear),
    joins && tolerate(topic, { during: "wait for a rate", subscription }, () => joinRota(topic, line, rotaKey)),
  ]);
  return { stored: saved.stored, followUp };
}
