import type { Share } from "../../core/lines/turns.ts";
import type { Topic } from "../service.ts";
import { sendPointers } from "../store/send-pointers.ts";
import { type Line, linePointer } from "./line-rows.ts";
import { readSeen, type SeenLine, type Visited, visit } from "./visit.ts";

// A line is served from its head: whoever comes by lets go as many as its limits have room for, by sending their
// pointers. Any number may do so at once, since only one's write of the line's row succeeds.

const MAX_VISITS = 8;
/** A record usually follows its entry within a few milliseconds, which is not worth a pointer's second. */
const UNWRITTEN_WAIT_MS = 15;
const UNWRITTEN_WAITS = 3;
/** After a lost race, all that hold places may be at it. Spread out, one of them frees the places of the rest. */
const BACKOFF_MS_A_PLACE = 4;
const MAX_BACKOFF_MS = 100;

export interface Serving {
  /** The keys of tickets that are void. */
  freed?: readonly string[] | undefined;
  /**
   * Set by an attempt that gives up its place. It may still be recording its outcome, while the line is read. This
   * says whether it has then left the line for good.
   */
  isFreed?: Promise<boolean> | undefined;
  /** Set by the rota, which has taken these turns already. */
  share?: Share;
  /** The caller acts on the first pointer itself, which saves its way through the queue. */
  keepsFirst?: boolean;
  /** Saves the first read. */
  seen?: SeenLine | undefined;
  /** For the sweep: it lets nothing go, and only tells whether something could start. */
  onlyLooks?: boolean;
}

export type Served = Omit<Visited, "end">;

export async function serveLine(topic: Topic, line: Line, serving: Serving = {}): Promise<Served> {
  const { clock, random } = topic.ports;
  const { freed = [], isFreed, share, onlyLooks = false } = serving;
  let served: Served = { admitted: 0 };
  let hasLost = false;
  for (let visits = 1; visits <= MAX_VISITS; visits++) {
    const guess = visits === 1 ? serving.seen : undefined;
    const seen = guess ?? (await readSeen(topic, line));
    const places = seen.stored?.state.places ?? [];
    // Whoever won the race has found this place free, and has filled it.
    if (hasLost && isFreed && !places.some(({ key }) => freed.includes(key))) return served;
    const { end, ...visited } = await visit(topic, line, {
      seen,
      isGuess: guess !== undefined,
      freed: visits === 1 || (await isFreed) !== false ? freed : [],
      isFreed: visits === 1 ? isFreed : undefined,
      checksPlaces: hasLost,
      share: share && { ...share, turns: share.turns - served.admitted },
      keepsFirst: serving.keepsFirst === true && !served.first,
      onlyLooks,
    });
    served = { ...visited, admitted: served.admitted + visited.admitted, first: served.first ?? visited.first };
    if (end === "done" || (end === "unwritten" && (visits > UNWRITTEN_WAITS || served.first))) return served;
    if (end === "unwritten") await clock.sleep(visits * UNWRITTEN_WAIT_MS);
    hasLost = end === "lost";
    const backoffMs = Math.min(MAX_BACKOFF_MS, BACKOFF_MS_A_PLACE * (places.length - 1) + 2 ** visits - 2);
    if (hasLost && backoffMs > 0) await clock.sleep(Math.ceil(random.fraction() * backoffMs));
  }
  // Others are at it, but they may not know of the places that were freed.
  if (!onlyLooks)
    await sendPointers(topic, [linePointer(line, clock.nowMs(), (await isFreed) === false ? [] : [...freed])]);
  return served;
}
