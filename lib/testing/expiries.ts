import { PriorityQueue } from "js-sdsl";
import { isInLine } from "../core/record/record.ts";
import type { IndexEntry, Row } from "../service/ports.ts";
import { isRecord, messageOf, summaryOf } from "../service/store/format.ts";
import { type Line, lineKey, lineOfTicket } from "../service/store/line-rows.ts";

interface Expiry {
  pk: string;
  atMs: number;
  lines: Line[];
}

/** A message that waits in line has no pointer for its expiry, which a sweep finds. This knows in which lines, and when. */
export class Expiries {
  /** By record. What the queue has beside these is out of date. */
  readonly #current = new Map<string, Expiry>();
  readonly #inOrder = new PriorityQueue<Expiry>([], (a, b) => a.atMs - b.atMs);

  noteChange(before: Row | undefined, after: Row | undefined): void {
    if (before && isRecord(before)) this.#current.delete(before.pk);
    const expiry = after && expiryOf(after);
    if (!expiry) return;
    this.#current.set(expiry.pk, expiry);
    this.#inOrder.push(expiry);
  }

  nextMs(): number {
    for (let first = this.#inOrder.top(); first; first = this.#inOrder.top()) {
      if (this.#current.get(first.pk) === first) return first.atMs;
      this.#inOrder.pop();
    }
    return Infinity;
  }

  /** The lines in which something has expired since they were last taken. */
  take(nowMs: number): Line[] {
    const lines = new Map<string, Line>();
    while (this.nextMs() <= nowMs) {
      for (const line of this.#inOrder.pop()?.lines ?? []) lines.set(lineKey(line).pk, line);
    }
    return [...lines.values()];
  }
}

function expiryOf(row: Row): Expiry | undefined {
  if (!isRecord(row) || !row.summary || !summaryOf(row as IndexEntry)?.some((each) => each.isInLine)) return undefined;
  const { schedule, deliveries } = messageOf(row);
  if (schedule.expiresAtMs === undefined) return undefined;
  const lines = deliveries
    .filter(isInLine)
    .flatMap(({ subscription, ticket }) => (ticket ? lineOfTicket({ subscription, ticket }) : []));
  return { pk: row.pk, atMs: schedule.expiresAtMs + 1, lines };
}
