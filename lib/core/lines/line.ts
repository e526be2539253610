import { LAMBDA_MAX_RUN_MS, MINUTE_MS, SECOND_MS } from "../../base/limits.ts";
import type { Limits } from "./limits.ts";
import { type Sent, withSent } from "./sent.ts";
import { intervalMsOf, lookForTurnAtMs, type Turns } from "./turns.ts";

// The one row that a line has beside its entries, and how a writer and a server change it.
//
// A writer stores its entry and then reads this row, while a server reads the entries and then moves `headAtMs` later.
// So that neither misses the other, the server may move it only if the row was not `open` before it read the entries,
// and a writer that finds it not open writes the row, which makes the server's write fail.

/** An empty line is kept until no writer that saw it can still be at work. Its last look then finds any stray entry. */
export const LINGER_MS = LAMBDA_MAX_RUN_MS + 5 * MINUTE_MS;

/** One attempt's share of its group's concurrency. It lasts as long as the message's record has this ticket. */
export interface Place {
  id: string;
  key: string;
  /** When its pointer was sent, or its record last checked. */
  atMs: number;
}

export interface LineState {
  shard: number;
  /** Its time in the due index. It is in the past, and stays as it is, for as long as the line is busy. */
  listedAtMs: number;
  /** Set if the second region chose that time, and so sends the pointer for it. */
  side?: 1 | undefined;
  /** No entry that has yet to be let go is due before this. */
  headAtMs?: number | undefined;
  open?: true | undefined;
  places?: Place[] | undefined;
  sent?: Sent | undefined;
  /** The last turn that was given out under the group's rate. */
  lastTurnMs?: number | undefined;
  /** Set while it waits for turns under the subscription's rate: the key of its entry in the rota. */
  rotaKey?: string | undefined;
  /** In a rota, the entry that had the last turn. */
  cursor?: string | undefined;
  /** The time of the last pointer that was sent for the line itself. */
  pointerAtMs?: number | undefined;
  /** The topic's last rewind that it knows of. */
  rewind?: string | undefined;
  /** When a sweep first found that something could start, and that nobody had come for it. */
  stalledSinceMs?: number | undefined;
}

export interface Moment {
  nowMs: number;
  horizonMs: number;
}

/** A row to write, and whether its `pointerAtMs` is then to be sent. */
export interface LineChange {
  state: LineState;
  sendsPointer?: boolean;
}

export function isEmpty(state: LineState): boolean {
  return state.headAtMs === undefined && !hasLetGo(state);
}

/** After a pause or a restart, every pointer that the line has sent may be gone. */
export function sinceRewind(state: LineState, rewind: string | undefined): LineState {
  if (state.rewind === rewind) return state;
  const places = state.places?.map((place) => ({ ...place, atMs: 0 }));
  return { ...state, rewind, places, sent: undefined, pointerAtMs: undefined };
}

/** The row once it covers an entry that is due at `atMs`, or undefined if it does already. */
export function announced(state: LineState, atMs: number, moment: Moment, isOwnHead: boolean): LineChange | undefined {
  const headAtMs = Math.max(atMs, moment.nowMs);
  if ((state.headAtMs ?? Infinity) <= headAtMs) {
    // It stays closed for the writer that set the head, so that a line with one message can be emptied in one write.
    return state.open ? undefined : { state: { ...state, open: isOwnHead ? undefined : true } };
  }
  const listedAtMs = hasLetGo(state) ? state.listedAtMs : headAtMs;
  return withPointer({ ...state, headAtMs, listedAtMs, open: undefined }, headAtMs, moment);
}

/** Plans a pointer for `atMs`, unless one is on its way in time, or the sweep will send it. */
export function withPointer(state: LineState, atMs: number, { nowMs, horizonMs }: Moment): LineChange {
  const { pointerAtMs = 0 } = state;
  if ((pointerAtMs > nowMs && pointerAtMs <= atMs) || atMs - nowMs > horizonMs) return { state };
  return { state: { ...state, pointerAtMs: atMs }, sendsPointer: true };
}

/** What a server has found at the head of a line. */
export interface Findings {
  /** Those that it lets go. */
  admitted: Pick<Place, "id" | "key">[];
  /** Something is due that it does not let go. */
  hasMore: boolean;
  /** Something due is in doubt for a moment: its record may yet come, or it is about to expire. */
  isUnsure: boolean;
  /** A dead message holds it. */
  isHeld: boolean;
  /** The first entry that is not due yet. */
  nextAtMs: number | undefined;
  groupTurns: Turns | undefined;
}

export interface Plan extends LineChange {
  /** It could go on by its rota's next look, but for the subscription's rate. */
  wantsTurns?: boolean;
  /** It was open, so its entries must be read once more before it may rest. */
  mustReadAgain?: boolean;
}

/** The row after a server's visit. A line that waits for a place needs no pointer: whoever frees one comes by. */
export function served(before: LineState, found: Findings, limits: Limits, moment: Moment): Plan {
  const { nowMs } = moment;
  const { groupRate, rate, stopped, concurrency = Infinity } = limits;
  const { groupTurns } = found;
  const admitted = found.admitted.length;
  const [placed, unplaced] = concurrency < Infinity ? [found.admitted, []] : [[], found.admitted];
  const places = [...(before.places ?? []), ...placed.map((each) => ({ ...each, atMs: nowMs }))];
  const sent = withSent(
    before.sent,
    unplaced.map(({ key }) => key),
    nowMs,
  );
  const state = { ...before, places: places.length > 0 ? places : undefined, sent };
  const intervalMs = groupRate ? intervalMsOf(groupRate) : 0;
  if (groupTurns && admitted > 0) state.lastTurnMs = groupTurns.firstMs + (admitted - 1) * intervalMs;
  if (!found.hasMore && !found.isUnsure && !found.isHeld) return rested(state, found.nextAtMs, limits, moment);

  state.headAtMs = Math.min(before.headAtMs ?? nowMs, nowMs);
  state.listedAtMs = Math.min(before.listedAtMs, nowMs);
  if (stopped || found.isHeld || places.length >= concurrency) return { state };
  const isOutOfTurns = groupTurns !== undefined && admitted >= groupTurns.count;
  const againMs = isOutOfTurns ? lookForTurnAtMs(groupTurns.firstMs + admitted * intervalMs, nowMs) : nowMs;
  // One that left the rota and joined again a second later would just miss its next look.
  const staysInRota = before.rotaKey !== undefined && againMs <= nowMs + SECOND_MS;
  const wantsTurns = found.hasMore && rate !== undefined && (!isOutOfTurns || staysInRota);
  const looks = [found.isUnsure ? nowMs + SECOND_MS : Infinity, found.hasMore && !wantsTurns ? againMs : Infinity];
  return { ...withPointer(state, Math.min(...looks), moment), wantsTurns };
}

/** The row of a line in which nothing is due before `nextAtMs`. */
export function rested(before: LineState, nextAtMs: number | undefined, { groupRate }: Limits, moment: Moment): Plan {
  const { nowMs } = moment;
  const isLater = (nextAtMs ?? Infinity) > (before.headAtMs ?? Infinity);
  if (isLater && before.open) return { state: { ...before, open: undefined }, mustReadAgain: true };

  // An empty line also outlasts its rate, or a group that sent one message at a time would have none.
  const lingerMs = Math.max(LINGER_MS, groupRate ? Math.ceil(2 * intervalMsOf(groupRate)) : 0);
  const listedAtMs = hasLetGo(before) ? Math.min(before.listedAtMs, nowMs) : (nextAtMs ?? nowMs + lingerMs);
  return withPointer({ ...before, headAtMs: nextAtMs, listedAtMs }, nextAtMs ?? Infinity, moment);
}

/** Such a line stays overdue, so that the sweep comes by in case a pointer or a process is lost. */
function hasLetGo({ places, sent }: LineState): boolean {
  return places !== undefined || sent !== undefined;
}
