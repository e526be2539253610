import type { Limits } from "../../core/lines/limits.ts";
import type { Place } from "../../core/lines/line.ts";
import { holdsPlace, isIdleHolder } from "../../core/lines/tickets.ts";
import { type Delivery, findDelivery } from "../../core/record/record.ts";
import { ignoring } from "../errors.ts";
import type { Topic } from "../service.ts";
import type { Line } from "../store/line-rows.ts";
import { readMany, type Stored } from "../store/records.ts";
import { apply } from "../store/write.ts";

export interface Holder {
  place: Place;
  stored: Stored;
  delivery: Delivery;
}

/**
 * The places that are still taken. Their records tell, so a crash leaks none. Those that are running come first, since
 * under a limit that was lowered only the first places may be used.
 */
export async function readHolders(topic: Topic, { subscription }: Line, places: readonly Place[]): Promise<Holder[]> {
  const records = await readMany(
    topic,
    places.map(({ id }) => id),
  );
  const holders = places.flatMap((place) => {
    const stored = records.get(place.id);
    const delivery = stored && findDelivery(stored.message, subscription);
    return delivery && holdsPlace(stored.message, subscription, place.key) ? [{ place, stored, delivery }] : [];
  });
  return holders.sort((a, b) => Number(!a.delivery.lease) - Number(!b.delivery.lease));
}

/** A write takes the place of a holder that will not use it. */
export async function unseatIdle(topic: Topic, holders: readonly Holder[], limits: Limits): Promise<void> {
  for (const { stored, delivery } of holders) {
    if (!isIdleHolder(delivery, limits, topic.ports.clock.nowMs())) continue;
    const command = { kind: "maintain", subscription: delivery.subscription } as const;
    await ignoring("unknown-message", () => apply(topic, stored.message.id, command, stored));
  }
}
