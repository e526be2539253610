import type { Outcome, RawEnvelope } from "../../api/envelope.ts";
import { Refusal } from "../../base/errors.ts";
import { type Claim, envelopeOf } from "../../core/attempt/claim.ts";
import { mustNotRun } from "../../core/caller/replay.ts";
import { lagAfter } from "../../core/lines/rate.ts";
import { holdsPlace } from "../../core/lines/tickets.ts";
import {
  type Delivery,
  findDelivery,
  isFinished,
  isInLine,
  isPastExpiry,
  type Lease,
} from "../../core/record/record.ts";
import { closedForMs, closedUntilMs } from "../../core/record/windows.ts";
import { ignoring, tolerate } from "../errors.ts";
import type { Choice } from "../lines/choose.ts";
import { askRate } from "../lines/rate-rows.ts";
import { ItemsRejected } from "../ports.ts";
import type { Topic } from "../service.ts";
import { readOriginal } from "../store/dead-firings.ts";
import { linePointer } from "../store/line-rows.ts";
import { type Applied, readStored, type Stored } from "../store/records.ts";
import { sendPointers } from "../store/send-pointers.ts";
import { readPayload } from "../store/side-rows.ts";
import { apply, type WriteOptions } from "../store/write.ts";
import { reportDeaths } from "./maintain.ts";
import { afterNoAttempt, DROP, type Due, type Fate, KEEP } from "./read-pointers.ts";

// Claim and finish, which are the same for every kind of subscription.

const RENEW_WITHIN_MS = 1500;
const RENEW_EVERY_MS = 100;

export interface Claimed {
  kind: "claimed";
  stored: Stored;
  subscription: string;
  lease: Lease;
  envelope: RawEnvelope;
  /** It was claimed ahead if this is still to come. */
  notBeforeMs: number;
  /** When the attempt could first have started. */
  startableAtMs: number;
  choice: Choice | undefined;
}

/** If there is no attempt to make after all, it answers what becomes of the pointer. */
export async function claimDue(
  topic: Topic,
  subscription: string,
  { pointer, stored: seen, choice }: Due,
  terms: Pick<Claim, "leaseMs" | "holder" | "aheadMs">,
  options: WriteOptions,
): Promise<Claimed | Fate> {
  // One from a line has had no pointer to see to this.
  if (choice) await reportDeaths(topic, seen, subscription);
  const claim = { ...terms, group: seen.message.group, key: choice?.key, hasPlace: choice?.hasPlace };
  const stored = await ignoring("unknown-message", () =>
    apply(topic, pointer.id, { kind: "claim", subscription, claim }, seen, options),
  );
  // An edit came between the choice and the claim. Its writer knew of no place, and so has freed none.
  if (choice?.hasPlace && !(stored && holdsPlace(stored.message, subscription, choice.key))) {
    const line = { subscription, group: claim.group };
    await sendPointers(topic, [linePointer(line, topic.ports.clock.nowMs(), { freed: [choice.key] })]);
  }
  const delivery = stored && findDelivery(stored.message, subscription);
  if (!stored || !delivery) return DROP;
  const { lease } = delivery;
  if (lease?.id !== stored.nonce) {
    await reportDeaths(topic, stored, subscription);
    if (isInLine(delivery) && delivery.ticket?.key === choice?.key) return KEEP;
    return afterNoAttempt(topic, subscription, pointer, stored, terms.aheadMs);
  }
  const held = { stored, subscription, lease };
  // A claim whose answer was lost reads the record again, and a caller may have replaced or cancelled it since.
  if (lease.serial !== delivery.serial || isFinished(delivery.state)) {
    await releaseClaim(topic, held);
    return DROP;
  }
  const envelope = await readEnvelope(topic, held, delivery);
  if (!envelope) return DROP;
  // A time that was already past when it was written is not lateness of ours, and nor is a wait in line.
  const before = findDelivery(seen.message, subscription);
  const readyAtMs = before && isInLine(before) ? choice?.atMs : delivery.sentAtMs;
  const startableAtMs = Math.max(delivery.nextAtMs, readyAtMs ?? 0);
  return { kind: "claimed", ...held, envelope, notBeforeMs: delivery.nextAtMs, startableAtMs, choice };
}

/**
 * A claim that was too slow for its subscription's rate alone takes another start of that, if one comes within a beat.
 * To give the claim back would waste its group's start, which may be the only one of the day.
 */
export async function renewStart(topic: Topic, { choice, subscription }: Claimed): Promise<void> {
  const { clock } = topic.ports;
  const nowMs = clock.nowMs();
  if (choice?.groupByMs === undefined || nowMs <= (choice.byMs as number)) return;
  topic.startLagMs = lagAfter(topic.startLagMs, nowMs - choice.atMs);
  const untilMs = Math.min(choice.groupByMs, nowMs + RENEW_WITHIN_MS);
  for (; clock.nowMs() < untilMs; await clock.sleep(RENEW_EVERY_MS)) {
    const ask = () => askRate(topic, subscription, { count: 1, share: 1 });
    const grant = await tolerate(topic, { during: "wait for a rate", subscription }, ask);
    if (!grant?.count) continue;
    Object.assign(choice, { atMs: grant.atMs, byMs: Math.min(grant.byMs, choice.groupByMs) });
    return;
  }
}

/** The last check before an attempt: the claim may have run past `expiresAt`, its window, or the time that a rate has allowed. */
export function start(topic: Topic, { stored, subscription, envelope, startableAtMs, choice }: Claimed): boolean {
  const nowMs = topic.ports.clock.nowMs();
  if (choice?.byMs !== undefined) topic.startLagMs = lagAfter(topic.startLagMs, nowMs - choice.atMs);
  if (isPastExpiry(stored.message, nowMs) || nowMs > (choice?.byMs ?? Infinity)) return false;
  if (closedUntilMs(topic, subscription, stored.message, nowMs) !== undefined) return false;
  const waitedMs = closedForMs(topic, subscription, stored.message, startableAtMs, nowMs);
  const latenessMs = Math.max(0, nowMs - startableAtMs - waitedMs);
  const { attempt } = envelope;
  topic.ports.emit({ type: "started", topic: topic.name, id: stored.message.id, subscription, attempt, latenessMs });
  return true;
}

type Held = Pick<Claimed, "stored" | "subscription" | "lease">;

export async function releaseClaim(topic: Topic, { stored, subscription, lease }: Held): Promise<void> {
  await apply(topic, stored.message.id, { kind: "release", subscription, leaseId: lease.id }, stored);
}

/** Throws "lease-lost" if the lease is no longer this one. */
export async function finishClaim(
  topic: Topic,
  { id, subscription, leaseId }: { id: string; subscription: string; leaseId: string },
  outcome: Outcome,
  { guess, ...options }: WriteOptions & { guess?: Stored } = {},
): Promise<Applied> {
  const finish = (ending: Outcome) =>
    apply(topic, id, { kind: "finish", subscription, leaseId, outcome: ending }, guess, options);
  const applied = await finish(outcome).catch((error) => {
    const isCommitRefused =
      error instanceof ItemsRejected || (error instanceof Refusal && error.code === "transactions-unavailable");
    if (!isCommitRefused) throw error;
    return finish({ kind: "retry", error: `context.commit failed: ${error.message}` });
  });
  await tolerate(topic, { during: "report death", id, subscription }, () => reportDeaths(topic, applied, subscription));
  return applied;
}

/** Gives the claim up if the payload cannot be had, or must not be sent. */
async function readEnvelope(topic: Topic, held: Held, delivery: Delivery): Promise<RawEnvelope | undefined> {
  const { stored, subscription, lease } = held;
  const { id, payload } = stored.message;
  const read = async () => {
    const original = await readOriginal(topic, stored.message);
    if (!original || !mustNotRun(original, stored.message))
      return { original, body: await readPayload(topic, stored.message) };
    await ignoring("unknown-message", () => apply(topic, id, { kind: "cancel", fields: {} }));
    return { original, body: null };
  };
  const { body, original } = await read().catch(async (error) => {
    await releaseClaim(topic, held);
    throw error;
  });
  if (body != null) return envelopeOf(topic.name, stored.message, delivery, body, original);
  if (
    body === undefined &&
    JSON.stringify((await readStored(topic, id))?.message.payload) === JSON.stringify(payload)
  ) {
    const outcome = { kind: "fail", error: "The payload's row is missing from the table." } as const;
    await finishClaim(topic, { id, subscription, leaseId: lease.id }, outcome);
  } else {
    await releaseClaim(topic, held);
  }
  return undefined;
}
