import type { HistoryEvent } from "../../api/responses.ts";
import type { Config, TopicConfig } from "../../config/config.ts";
import type { Delivery, Firing, HistoryEntry, MessageRecord } from "./record.ts";
import type { Side } from "./regions.ts";

const MAX_HISTORY = 16;
const MAX_DETAIL_LENGTH = 80;

/** All that a rule may know beyond the record and the command. */
export interface RuleContext {
  config: Config;
  topic: TopicConfig;
  nowMs: number;
  /** Random, and the same each time that one command is decided again. New generations, leases and refs take it. */
  nonce: string;
  /** Random, from 0 to 1. */
  jitter: number;
  /** Rises with each of the callers' writes, and breaks ties in a line. In microseconds. */
  rank?: number | undefined;
  /** The region that writes. */
  side?: Side | undefined;
}

/** A private copy of a record, which the rules change in place. */
export interface Draft extends RuleContext {
  message: MessageRecord;
  /** The history entries that this change adds. */
  events: HistoryEntry[];
}

export function note(draft: Draft, event: HistoryEvent, delivery?: Delivery, detail?: string): void {
  const entry: HistoryEntry = delivery
    ? [draft.nowMs, event, delivery.subscription, delivery.attempts]
    : [draft.nowMs, event];
  if (delivery && detail !== undefined) entry.push(cut(detail, MAX_DETAIL_LENGTH));
  draft.events.push(entry);
  draft.message.history = [...draft.message.history, entry].slice(-MAX_HISTORY);
}

export function cut(text: string, maxLength: number): string {
  return (text.length > maxLength ? `${text.slice(0, maxLength - 1)}…` : text).toWellFormed();
}

export function addDelivery(draft: Draft, subscription: string, firing: Firing): Delivery {
  const serial = ++draft.message.firings;
  const delivery: Delivery = {
    subscription,
    state: "scheduled",
    firing,
    serial,
    attempts: 0,
    nextAtMs: firing.dueAtMs,
  };
  draft.message.deliveries.push(delivery);
  return delivery;
}

/** Points a delivery at a new firing. A lease stays: the attempt that holds it is still running. */
export function arm(draft: Draft, delivery: Delivery, firing: Firing): void {
  delivery.firing = firing;
  delivery.serial = ++draft.message.firings;
  delivery.attempts = 0;
  delivery.alone = undefined;
  delivery.spent = undefined;
  delivery.skipsBeforeMs = undefined;
  reopen(delivery, firing.dueAtMs);
}

/** Gives the current firing a fresh set of attempts. */
export function reopen(delivery: Delivery, nextAtMs: number): void {
  delivery.state = "scheduled";
  delivery.failures = undefined;
  postpone(delivery, nextAtMs);
}

export function postpone(delivery: Delivery, nextAtMs: number): void {
  delivery.nextAtMs = nextAtMs;
  delivery.parked = undefined;
  delivery.hurried = undefined;
}
