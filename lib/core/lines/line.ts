import { LAMBDA_MAX_RUN_MS, MINUTE_MS, SECOND_MS } from "../../base/limits.ts";
import { CLOCKS_AGREE_WITHIN_MS } from "../record/draft.ts";
import type { Side } from "../record/regions.ts";
import type { Backoff } from "./backoff.ts";
import type { Limits } from "./limits.ts";
import { type Pace, paceUnder, roomUnder, type Spent, spend } from "./rate.ts";

// The one row that a line has beside its entries, and how a writer and a visitor change it.
//
// A writer stores its entry and then reads this row, while a visitor reads the entries and then moves `headAtMs` later.
// So that neither misses the other, the visitor may move it only if the row was not `open` before it read the entries,
// and a writer that finds it not open writes the row, which makes the visitor's write fail.

/** An empty line is kept until no writer that saw it can still be at work. Its last look then finds any stray entry. */
export const LINGER_MS = LAMBDA_MAX_RUN_MS + 5 * MINUTE_MS;
/** An entry that was chosen, and is still waiting after this long, has lost its consumer. */
export const CHOSEN_MS = 5 * SECOND_MS;
/** No rate starts more than this in one beat. */
export const MOST_WANTED = 2000;

/** One attempt's share of its group's concurrency. It belongs to its message: see `holdsPlace`. */
export interface Place {
  id: string;
  key: string;
  atMs: number;
}

export interface LineState {
  shard: number;
  /** Its time in the due index, once it has had an entry. It stays in the past for as long as the line is busy. */
  listedAtMs?: number | undefined;
  /** Set if the second region chose that time, and so sends the pointer for it. */
  side?: 1 | undefined;
  /** No entry that has yet to be chosen is due before this. */
  headAtMs?: number | undefined;
  open?: true | undefined;
  places?: Place[] | undefined;
  /** When each entry that is being claimed was chosen, by the tail of its key. Other visitors pass over it. */
  chosen?: Record<string, number> | undefined;
  backoff?: Backoff | undefined;
  /** Of the group's rate. */
  spent?: Spent | undefined;
  /** Set while it waits for the subscription's rate: the key of its entry in the rota, and how many it could start. */
  rotaKey?: string | undefined;
  wants?: number | undefined;
  /** The first of those must run alone, so the rota wakes a consumer that can. */
  alone?: true | undefined;
  /** What is left of the starts that the rota last dealt it. */
  share?: { left: number; untilMs: number } | undefined;
  /** How long its last attempt held a place, which tells how much of a share it can use. */
  tookMs?: number | undefined;
  /** The time of the last pointer that was sent for a later look. */
  pointerAtMs?: number | undefined;
  /** The time of the pointer that asks another consumer to go on at once. One is enough: more would only collide. */
  relayAtMs?: number | undefined;
  /** The topic's last rewind that it knows of. */
  rewind?: string | undefined;
  /** When a sweep first found that something could start, and that nobody had come for it. */
  stalledSinceMs?: number | undefined;
  /** In a rota: the entry that had the last turn, when that was, and whether there was more than all wanted. */
  cursor?: string | undefined;
  dealtAtMs?: number | undefined;
  hasSpare?: true | undefined;
  /** In a rota: the region whose sweep alone has sent the pointer for the next beat. */
  sweptIn?: Side | undefined;
}

export interface Moment extends Pace {
  horizonMs: number;
}

/** A row to write, and whether its `pointerAtMs` is then to be sent. */
export interface LineChange {
  state: LineState;
  sendsPointer?: boolean;
  /** It was open, so its entries must be read once more before it may rest. */
  mustReadAgain?: boolean;
}

export function isEmpty({ headAtMs, chosen }: LineState): boolean {
  return headAtMs === undefined && chosen === undefined;
}

/** Something in it is due, so a newcomer may not pass. */
export function isBusy({ headAtMs = Infinity }: LineState, nowMs: number): boolean {
  return headAtMs <= nowMs;
}

/** A key ends in random characters, so these tell it from the others of one line. */
export function tailOf(key: string): string {
  return key.slice(-6);
}

export function shareOf({ share }: LineState, nowMs: number): number {
  return share && nowMs < share.untilMs ? share.left : 0;
}

/** After a pause or a restart, every pointer that the line has sent may be gone. */
export function sinceRewind(state: LineState, rewind: string | undefined): LineState {
  if (state.rewind === rewind) return state;
  return { ...state, rewind, chosen: state.chosen && {}, pointerAtMs: undefined, relayAtMs: undefined };
}

/** The row once it covers an entry that is due at `atMs`, or undefined if it does already. */
export function announced(state: LineState, atMs: number, moment: Moment, isOwnHead: boolean): LineChange | undefined {
  const headAtMs = Math.max(atMs, moment.nowMs);
  if ((state.headAtMs ?? Infinity) <= headAtMs) {
    // It stays closed for the writer that set the head, so that a line with one message can be emptied in one write.
    return state.open ? undefined : { state: { ...state, open: isOwnHead ? undefined : true } };
  }
  const listedAtMs = state.chosen ? state.listedAtMs : headAtMs;
  // A pointer that is about to come could find the line still empty, before this write has landed.
  const pointerAtMs = (state.pointerAtMs ?? 0) > moment.nowMs + CLOCKS_AGREE_WITHIN_MS ? state.pointerAtMs : undefined;
  return withPointer({ ...state, headAtMs, listedAtMs, open: undefined, pointerAtMs }, headAtMs, moment);
}

/** Plans a pointer for `atMs`, unless one is on its way in time, or the sweep will send it. */
export function withPointer(state: LineState, atMs: number, { nowMs, horizonMs }: Moment): LineChange {
  const { pointerAtMs = 0 } = state;
  if ((pointerAtMs > nowMs && pointerAtMs <= atMs) || atMs - nowMs > horizonMs) return { state };
  return { state: { ...state, pointerAtMs: atMs }, sendsPointer: true };
}

/** The same for a rota. A sweeper may outlive its region's consumers, so the other region's sends a pointer too. */
export function withBeat(before: LineState, atMs: number, moment: Moment, sweeping: Side | undefined): LineChange {
  const isSecond = sweeping !== undefined && before.sweptIn === 1 - sweeping;
  const { state, sendsPointer } = withPointer(isSecond ? { ...before, pointerAtMs: undefined } : before, atMs, moment);
  return sendsPointer
    ? { state: { ...state, sweptIn: isSecond ? undefined : sweeping }, sendsPointer }
    : { state: before };
}

/** How many may start as far as the group's pause and rate are concerned. */
export function roomInGroup({ spent }: LineState, { stopped, groupRate }: Limits, nowMs: number): number {
  return stopped ? 0 : groupRate ? roomUnder(groupRate, spent, nowMs) : Infinity;
}

/** Those of them, in order, for which the group's concurrency has room. One may have its place already. */
export function withRoom<Each extends { key: string }>(
  { places = [] }: LineState,
  candidates: readonly Each[],
  { concurrency = Infinity }: Limits,
): Each[] {
  let free = concurrency - places.length;
  return candidates.filter(({ key }) => {
    const position = places.findIndex((place) => place.key === key);
    return position < 0 ? free-- > 0 : position < concurrency;
  });
}

/** The row once these have their places and their starts, and by when the group's rate needs them to start. */
export function started(
  before: LineState,
  starting: readonly Omit<Place, "atMs">[],
  { concurrency, groupRate, rate }: Limits,
  moment: Moment,
): { state: LineState; byMs?: number | undefined } {
  if (starting.length === 0) return { state: before };
  const { places = [], share } = before;
  const added = starting.filter(({ key }) => concurrency !== undefined && !places.some((place) => place.key === key));
  const { spent, byMs } = groupRate ? spend(groupRate, before.spent, starting.length, paceUnder(rate, moment)) : {};
  const state = {
    ...before,
    places: unlessEmpty([...places, ...added.map(({ id, key }) => ({ id, key, atMs: moment.nowMs }))]),
    share: share && share.left > starting.length ? { ...share, left: share.left - starting.length } : undefined,
    spent,
  };
  return { state, byMs };
}

export interface Ask {
  count: number;
  /** What the rota has dealt the line. */
  share: number;
}

/** Starts under the subscription's rate, which were spent at `atMs` and must be made by `byMs`. */
export interface Grant {
  count: number;
  atMs: number;
  byMs: number;
  /** Others wait for the rate, so a line gets no more than its share. */
  isContested: boolean;
  /** When the line can get more, if that is before the next beat. */
  againAtMs: number | undefined;
}

/** The row of a line in which nothing is due before `nextAtMs`. */
export function rested(before: LineState, nextAtMs: number | undefined, moment: Moment): LineChange {
  const { nowMs } = moment;
  const isLater = (nextAtMs ?? Infinity) > (before.headAtMs ?? Infinity);
  if (isLater && before.open) return { state: { ...before, open: undefined }, mustReadAgain: true };

  const { listedAtMs: wasListedAtMs = nowMs } = before;
  const lingersUntilMs = isEmpty(before) && wasListedAtMs > nowMs ? wasListedAtMs : nowMs + LINGER_MS;
  // With something chosen it stays overdue, so that the sweep comes by in case the consumer has died.
  const listedAtMs = before.chosen ? Math.min(wasListedAtMs, nowMs) : (nextAtMs ?? lingersUntilMs);
  return withPointer({ ...before, headAtMs: nextAtMs, listedAtMs }, nextAtMs ?? Infinity, moment);
}

export function unlessEmpty<Item>(items: Item[]): Item[] | undefined {
  return items.length > 0 ? items : undefined;
}
