import pMap from "p-map";
import { Refusal } from "../../base/errors.ts";
import { announced, isEmpty, LINGER_MS } from "../../core/lines/line.ts";
import { type IssuedTicket, timeOfTicket } from "../../core/lines/tickets.ts";
import { tolerate, unlessGroupBusy } from "../errors.ts";
import type { Expected, Row } from "../ports.ts";
import type { Topic } from "../service.ts";
import {
  entryKey,
  entryRow,
  type Line,
  lineOfTicket,
  linePointer,
  momentOf,
  newLine,
  readLine,
  type StoredLine,
  swapLine,
} from "./line-rows.ts";
import type { Sending } from "./send-pointers.ts";
import { raiseShards } from "./topic-state.ts";

const MAX_TRIES = 20;
const MAX_BACKOFF_MS = 100;
const DELETES_AT_ONCE = 32;

/** Stores the entries of a record that is about to be written over the stamp `expected`. */
export async function enterLines(
  topic: Topic,
  { id, expected }: { id: string; expected: Expected },
  tickets: readonly IssuedTicket[],
  pointers: Sending[],
): Promise<void> {
  const enterOne = (issued: IssuedTicket) => {
    const { key, group, state } = issued.ticket;
    const line = lineOfTicket(issued);
    const entry = { key, id, expected, writtenAtMs: topic.ports.clock.nowMs(), isDead: state === "dead" || undefined };
    return unlessGroupBusy(group, enter(topic, line, entryRow(line, entry), timeOfTicket(key), pointers));
  };
  // Each must have ended before the caller sends the pointers.
  const failed = (await Promise.allSettled(tickets.map(enterOne))).find((result) => result.status === "rejected");
  if (failed) throw failed.reason;
}

/** Never throws: whoever reads the line deletes an entry that is left here. */
export async function leaveLines(topic: Topic, tickets: readonly IssuedTicket[]): Promise<void> {
  if (tickets.length === 0) return;
  const leave = (issued: IssuedTicket) =>
    tolerate(topic, { during: "leave a queue", subscription: issued.subscription }, () =>
      topic.table.delete(entryKey(lineOfTicket(issued), issued.ticket.key)),
    );
  await pMap(tickets, leave, { concurrency: DELETES_AT_ONCE });
}

/**
 * Stores an entry that is due at `atMs`, and makes sure that its line will be looked at by then. A pointer that the
 * line needs is added to `pointers`. Other writers rely on it, so it must be sent even if the caller's write fails.
 */
export async function enter(topic: Topic, line: Line, entry: Row, atMs: number, pointers: Sending[]): Promise<void> {
  const { clock, random } = topic.ports;
  let isOwnHead = false;
  async function announce(seen: StoredLine | undefined): Promise<StoredLine | undefined> {
    let stored = seen;
    for (let tries = 1; tries <= MAX_TRIES; tries++) {
      // A row takes its shard as it enters the index, since only this process has made sure that the sweep reads that.
      const isListed = stored?.state.listedAtMs !== undefined;
      const state = stored && isListed ? stored.state : { ...stored?.state, ...newLine(topic, line) };
      const change = announced(state, atMs, momentOf(topic), isOwnHead);
      if (!change) return stored;
      const swapped = await swapLine(topic, line, stored, change.state);
      if (swapped.isWritten) {
        isOwnHead = change.state.headAtMs !== state.headAtMs;
        if (change.sendsPointer) pointers.push(linePointer(line, change.state.pointerAtMs ?? atMs));
        return swapped.stored;
      }
      stored = swapped.stored;
      if (tries > 2) await clock.sleep(Math.ceil(random.fraction() * Math.min(MAX_BACKOFF_MS, 2 ** tries)));
    }
    throw new Refusal("group-busy", "Too many writes to this group at once. Try again.");
  }

  const [found] = await Promise.all([readLine(topic, line), raiseShards(topic, "waiting")]);
  // The row comes first where it is missing or about to go, so that a crash leaves no entry that nothing leads to.
  const isGoing = !found || (isEmpty(found.state) && (found.state.listedAtMs ?? 0) < clock.nowMs() + LINGER_MS / 2);
  const known = isGoing ? await announce(found) : found;
  await topic.table.put(entry);
  // A row that is known to need a write needs no read: the write's condition does the same.
  const mustWrite = known && announced(known.state, atMs, momentOf(topic), isOwnHead) !== undefined;
  await announce(mustWrite ? known : await readLine(topic, line));
}
