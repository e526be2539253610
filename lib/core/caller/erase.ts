import { deathId } from "../attempt/dead-letters.ts";
import { blankDraft } from "../record/content.ts";
import { addDelivery, type Draft, note, type RuleContext, stop } from "../record/draft.ts";
import {
  ERASED_SERIAL,
  type Erasure,
  findDelivery,
  holdsLease,
  type MessageRecord,
  unfinishedDeliveries,
} from "../record/record.ts";

// What an erase leaves of a record. The service then deletes its side rows, and erases what its deaths left elsewhere.

/** It is built from nothing, so that no field is kept by oversight. `earlier` is the id's last erase. */
export function erasedDraft(
  id: string,
  stored: MessageRecord | undefined,
  earlier: Erasure | undefined,
  context: RuleContext,
): Draft {
  const { nowMs, topic } = context;
  const draft = blankDraft(id, { startMs: nowMs }, context);
  const { message } = draft;
  if (stored) {
    const { generation, version, shard, tokens } = stored;
    Object.assign(message, { generation, version: version + 1, shard, tokens });
    if (unfinishedDeliveries(stored).length > 0) note({ ...draft, cause: undefined }, "cancelled");
  }
  const subscriptions =
    stored?.deliveries.map((each) => each.subscription) ?? topic.subscriptions.map(({ name }) => name);
  for (const name of subscriptions) stop(addDelivery(draft, name, { dueAtMs: nowMs }), "cancelled");
  if (stored) keepLeases(draft, stored);

  // Whoever is reporting one of these deaths has read the payload already, and is stopped only by a tombstone.
  const deaths = stored?.deliveries.flatMap((delivery) => delivery.deaths ?? []) ?? [];
  const unreported = [
    ...(stored?.erased ? (earlier?.unreported ?? []) : []),
    ...deaths.map((death) => ({ topic: death.keep ? undefined : death.notify, id: deathId(death) })),
  ];
  message.erased = true;
  message.erasure = {
    atMs: Math.max(nowMs, (earlier?.atMs ?? 0) + 1),
    unreported: unreported.length > 0 ? unreported : undefined,
  };
  return draft;
}

/** An attempt that is running keeps its lease and its place, so that none overlaps it. Its outcome will not be stored. */
export function keepLeases({ message, nowMs }: Draft, from: MessageRecord): void {
  for (const delivery of message.deliveries) {
    const before = findDelivery(from, delivery.subscription);
    if (!before?.lease || !holdsLease(before, nowMs)) continue;
    delivery.lease = { ...before.lease, serial: ERASED_SERIAL };
    delivery.ticket = before.ticket;
  }
}

/** An attempt that had read the payload before the erase is still running. */
export function runsErased({ erased, deliveries }: MessageRecord, nowMs: number): boolean {
  return erased === true && deliveries.some((delivery) => holdsLease(delivery, nowMs));
}
