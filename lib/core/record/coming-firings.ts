import type { FiringView } from "../../api/responses.ts";
import { formatLocal } from "../../time/zone.ts";
import { afterDowntime, nextFiring, nextOwedFiring } from "./firings.ts";
import { type Delivery, type Firing, isFinished, isPastExpiry, type MessageRecord } from "./record.ts";
import { iso } from "./view.ts";

/** What is still to be delivered to the subscription that is furthest behind. One that is running is not counted. */
export function comingFirings(message: MessageRecord, nowMs: number, limit: number): FiringView[] {
  if (isPastExpiry(message, nowMs)) return [];
  const { schedule } = message;
  const after = (firing: Firing): Firing | undefined => {
    if (message.of) return undefined;
    const delivery = message.deliveries.find((each) => each.firing === firing);
    return delivery ? nextOwedFiring(schedule, delivery) : nextFiring(schedule, firing);
  };
  const unstarted = (firing: Firing | undefined) => firing && afterDowntime(schedule, firing, nowMs);
  const firstOf = ({ state, firing, attempts, lease, serial }: Delivery): Firing | undefined => {
    if (isFinished(state)) return undefined;
    if (lease?.serial === serial) return unstarted(after(firing));
    return attempts > 0 ? firing : unstarted(firing);
  };

  const views: FiringView[] = [];
  let [firing] = message.deliveries.flatMap((each) => firstOf(each) ?? []).sort((a, b) => a.dueAtMs - b.dueAtMs);
  while (firing && views.length < limit && !isPastExpiry(message, firing.dueAtMs)) {
    const { dueAtMs, reminder, occurrence } = firing;
    const local = formatLocal(dueAtMs, schedule.timezone);
    views.push({ dueAt: iso(dueAtMs), local, reminder, occurrence: occurrence?.number });
    firing = unstarted(after(firing));
  }
  return views;
}
