import type { Outcome, RawEnvelope } from "../../api/envelope.ts";
import { Refusal } from "../../base/errors.ts";
import { type Claim, envelopeOf } from "../../core/attempt/claim.ts";
import { nextStep } from "../../core/attempt/next-step.ts";
import type { Pointer } from "../../core/record/pointer.ts";
import { type Delivery, findDelivery, isFinished, isPastExpiry, type Lease } from "../../core/record/record.ts";
import { ignoring, tolerate } from "../errors.ts";
import { ItemsRejected } from "../ports.ts";
import type { Topic } from "../service.ts";
import { type Applied, readStored, type Stored } from "../store/records.ts";
import { readPayload } from "../store/side-rows.ts";
import { apply } from "../store/write.ts";
import { reportDeaths } from "./maintain.ts";
import { DROP, type Due, type Fate } from "./read-pointers.ts";

// Claim and finish, which are the same for every kind of subscription.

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
}

/** If there is no attempt to make after all, it answers what becomes of the pointer. */
export async function claimDue(
  topic: Topic,
  subscription: string,
  { pointer, stored: seen }: Due,
  terms: Pick<Claim, "leaseMs" | "holder" | "aheadMs">,
): Promise<Claimed | Fate> {
  const ticketKey = findDelivery(seen.message, subscription)?.ticket?.key;
  const claim = { ...terms, group: seen.message.group, ticketKey, admission: pointer.admission };
  const stored = await ignoring("unknown-message", () =>
    apply(topic, pointer.id, { kind: "claim", subscription, claim }, seen),
  );
  const delivery = stored && findDelivery(stored.message, subscription);
  if (!stored || !delivery) return DROP;
  const { lease } = delivery;
  if (lease?.id !== stored.nonce) {
    await reportDeaths(topic, stored, subscription);
    // Its group or ticket has changed since it was read, so its limits must be judged again.
    const nowMs = topic.ports.clock.nowMs();
    const isStillDue =
      nextStep(stored.message, subscription, pointer, { nowMs, isPaused: false, claimAheadMs: terms.aheadMs }).kind ===
      "run";
    const hasPointer = stored.wakes?.near.some((wake) => wake.subscription === subscription);
    return isStillDue && !hasPointer ? { kind: "send-again", pointer, arriveAtMs: nowMs } : DROP;
  }
  const held = { stored, subscription, lease };
  // A claim whose answer was lost reads the record again, and a caller may have replaced or cancelled it since.
  if (lease.serial !== delivery.serial || isFinished(delivery.state)) {
    await releaseClaim(topic, held);
    return DROP;
  }
  const body = await readClaimedBody(topic, held);
  if (body === undefined) return DROP;
  const envelope = envelopeOf(topic.name, stored.message, delivery, body);
  return {
    kind: "claimed",
    ...held,
    envelope,
    notBeforeMs: delivery.nextAtMs,
    startableAtMs: startableAtMsOf(delivery, pointer),
  };
}

/** The last check before an attempt: the claim, or the wait for a slot, may have run past `expiresAt`. */
export function start(topic: Topic, { stored, subscription, envelope, startableAtMs }: Claimed): boolean {
  const nowMs = topic.ports.clock.nowMs();
  if (isPastExpiry(stored.message, nowMs)) return false;
  const latenessMs = Math.max(0, nowMs - startableAtMs);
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
  { guess, servesLine }: { guess?: Stored; servesLine?: boolean } = {},
): Promise<Applied> {
  const finish = (ending: Outcome) =>
    apply(topic, id, { kind: "finish", subscription, leaseId, outcome: ending }, guess, {
      serves: servesLine ? subscription : undefined,
    });
  const applied = await finish(outcome).catch((error) => {
    const isCommitRefused =
      error instanceof ItemsRejected || (error instanceof Refusal && error.code === "transactions-unavailable");
    if (!isCommitRefused) throw error;
    return finish({ kind: "retry", error: `context.commit failed: ${error.message}` });
  });
  await tolerate(topic, { during: "report death", id, subscription }, () => reportDeaths(topic, applied, subscription));
  return applied;
}

/** Gives the claim up if the payload cannot be had. */
async function readClaimedBody(topic: Topic, held: Held): Promise<string | undefined> {
  const { stored, subscription, lease } = held;
  const { id, payload } = stored.message;
  const body = await readPayload(topic, stored.message).catch(async (error) => {
    await releaseClaim(topic, held);
    throw error;
  });
  if (body !== undefined) return body;
  if (JSON.stringify((await readStored(topic, id))?.message.payload) === JSON.stringify(payload)) {
    const outcome = { kind: "fail", error: "The payload's row is missing from the table." } as const;
    await finishClaim(topic, { id, subscription, leaseId: lease.id }, outcome);
  } else {
    await releaseClaim(topic, held);
  }
  return undefined;
}

/** A time that was already past when it was written is not lateness of ours, and nor is a wait in line. */
function startableAtMsOf({ nextAtMs, sentAtMs = 0 }: Delivery, { admission }: Pointer): number {
  return Math.max(nextAtMs, admission ? (admission.turnMs ?? 0) : sentAtMs);
}
