import { findSubscription } from "../../config/config.ts";
import { underBackoff } from "../../core/lines/backoff.ts";
import { type GroupSettings, type Limits, limitsOf } from "../../core/lines/limits.ts";
import { type Grant, isBusy, type LineState, roomInGroup, shareOf, started, withRoom } from "../../core/lines/line.ts";
import type { Topic } from "../service.ts";
import { keys } from "../store/format.ts";
import { settingsOf } from "../store/group-settings.ts";
import { type Line, lineKey, momentOf, newLine, type StoredLine, storedLineOf, swapLine } from "../store/line-rows.ts";
import type { Stored } from "../store/records.ts";
import { recentState } from "../store/topic-state.ts";
import { readHolders } from "./places.ts";
import { askRate } from "./rate-rows.ts";

// Whoever chooses a message also starts it. This is the choice, for one that waits in line and for a newcomer alike.
// It holds once the line's row has been written, on a condition, so any number may choose at once.

const MAX_TRIES = 4;

export interface Candidate {
  /** Its ticket's, or else that of its next attempt: see `keyOf`. */
  key: string;
  stored: Stored;
}

export interface Choice extends Candidate {
  hasPlace: boolean;
  atMs: number;
  /** Under a rate: it must start by then, or not at all. */
  byMs: number | undefined;
  /** The same for its group's rate alone. */
  groupByMs: number | undefined;
}

/** The attempts that a consumer, or a pull worker's request, still has room for. */
export interface Seats {
  /** It never has room for more than this. */
  most: number;
  /** Answers how many of them, from the first, it has taken seats for. */
  take(candidates: readonly { stored: Stored }[]): number;
  giveBack(count: number): void;
}

/** A line's row and its group's settings, as they were last seen. */
export interface SeenLine {
  stored: StoredLine | undefined;
  settings: GroupSettings;
  limits: Limits;
  atMs: number;
}

export async function readSeen(topic: Topic, line: Line, readsSettings = true): Promise<SeenLine> {
  const { subscription, group } = line;
  const atMs = topic.ports.clock.nowMs();
  const settingsKeys = group !== undefined && readsSettings ? [keys.groupSettings(group)] : [];
  const [row, settingsRow] = await topic.table.getMany([lineKey(line), ...settingsKeys]);
  const settings = settingsOf(settingsRow);
  const limits = limitsOf(findSubscription(topic, subscription), group, settings);
  return { stored: storedLineOf(row), settings, limits, atMs };
}

/** The starts that a chooser has got from the subscription's rate. It keeps them if it loses the race for the row. */
export interface Purse {
  grant?: Grant | undefined;
}

function hasStarts({ grant }: Purse, nowMs: number): boolean {
  return grant !== undefined && grant.count > 0 && grant.byMs > nowMs;
}

/** Those that every limit has room for, and the row that says so. They have taken their seats. */
export async function choose(
  topic: Topic,
  line: Line,
  { state, limits }: { state: LineState; limits: Limits },
  candidates: readonly Candidate[],
  { seats, purse }: { seats?: Seats | undefined; purse: Purse },
): Promise<{ choices: Choice[]; state: LineState }> {
  const nowMs = topic.ports.clock.nowMs();
  const wanted = withRoom(state, candidates, limits).slice(0, roomInGroup(state, limits, nowMs));
  const seated = seats ? seats.take(wanted) : wanted.length;
  let count = 0;
  try {
    if (!hasStarts(purse, nowMs)) {
      const ask = { count: seated, share: shareOf(state, nowMs) };
      purse.grant = limits.rate && seated > 0 ? await askRate(topic, line.subscription, ask) : undefined;
    }
    count = Math.min(seated, purse.grant?.count ?? Infinity);
  } finally {
    seats?.giveBack(seated - count);
  }
  const chosen = wanted.slice(0, count);
  const moment = momentOf(topic);
  const starting = chosen.map(({ key, stored }) => ({ id: stored.message.id, key }));
  const after = started(state, starting, limits, moment);
  const byMs = Math.min(after.byMs ?? Infinity, purse.grant?.byMs ?? Infinity);
  const terms = {
    hasPlace: limits.concurrency !== undefined,
    atMs: purse.grant?.atMs ?? moment.nowMs,
    byMs: byMs < Infinity ? byMs : undefined,
    groupByMs: after.byMs,
  };
  return { choices: chosen.map((candidate) => ({ ...candidate, ...terms })), state: after.state };
}

/**
 * For messages that have come by their own pointers. Those that are not chosen must enter the line. Only one that has
 * its place already may pass others who wait, or start in an ordered group.
 */
export async function chooseNewcomers(
  topic: Topic,
  line: Line,
  newcomers: readonly Candidate[],
): Promise<{ choices: Choice[]; seen?: SeenLine }> {
  const { clock, random } = topic.ports;
  const { groupSettings } = await recentState(topic);
  const purse: Purse = {};
  for (let tries = 1; tries <= MAX_TRIES; tries++) {
    const seen = await readSeen(topic, line, groupSettings !== undefined);
    const { stored } = seen;
    const limits = underBackoff(seen.limits, stored?.state.backoff, clock.nowMs());
    let state = stored?.state ?? newLine(topic, line);
    const { places = [] } = state;
    // Those that have the rate's starts in hand came before any that have begun to wait since.
    const isOpen = !limits.ordered && (!isBusy(state, clock.nowMs()) || hasStarts(purse, clock.nowMs()));
    const candidates = newcomers.filter(({ key }) => isOpen || places.some((place) => place.key === key));
    const isOverfull = candidates.length > 0 && places.length > (limits.concurrency ?? Infinity);
    if (isOverfull || withRoom(state, candidates, limits).length < candidates.length) {
      state = { ...state, places: (await readHolders(topic, line, places)).map(({ place }) => place) };
    }
    const { choices, state: next } = await choose(topic, line, { state, limits }, candidates, { purse });
    if (choices.length === 0 || (limits.concurrency ?? limits.groupRate) === undefined) return { choices };
    const swapped = await swapLine(topic, line, stored, next);
    if (swapped.isWritten) return { choices, seen: { ...seen, stored: swapped.stored } };
    if (tries > 1) await clock.sleep(Math.ceil(random.fraction() * 4 * tries));
  }
  return { choices: [] };
}
