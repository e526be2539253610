import type { HistoryEvent } from "./answers.ts";
import { claim, extend, finish, leaseLost, park, release } from "./attempts.ts";
import type { CallerCommand, Command, ConsumerCommand } from "./commands.ts";
import { deadFiring, forgetDeaths } from "./deaths.ts";
import { type Circumstances, type Draft, note } from "./draft.ts";
import { cancel, redrive, tombstone } from "./endings.ts";
import {
  earliestWakeMs,
  etagOf,
  findDelivery,
  type HistoryEntry,
  isPastRetention,
  type Message,
  messageState,
} from "./message.ts";
import { Refusal } from "./refusal.ts";
import { type Result, recall, remember, tokenFor } from "./tokens.ts";
import { catchUp, joinSubscriptions, retire } from "./upkeep.ts";
import { planWakes, type Wakes } from "./wakes.ts";
import { change, checkSameRequest, create, fire, replace } from "./writes.ts";

export type Decision =
  | { kind: "refused"; refusal: Refusal }
  | { kind: "unchanged"; message: Message; result: Result }
  | { kind: "write"; message: Message; result: Result; events: HistoryEntry[]; wakes: Wakes };

/** All the rules. It changes nothing that it is given, so it can be asked again after a lost race. */
export function decide(
  id: string,
  stored: Message | undefined,
  command: Command,
  circumstances: Circumstances,
): Decision {
  const current = stored && !isPastRetention(stored, circumstances.nowMs) ? stored : undefined;
  try {
    if (command.kind === "keep-dead") {
      return current ? unchanged(current) : conclude(deadFiring(command.report, circumstances), undefined, "created");
    }
    if (!("subscription" in command)) return decideForCaller(id, current, command, circumstances);
    if (!current) throw "leaseId" in command ? leaseLost() : unknownMessage(id);
    return decideForConsumer(current, command, circumstances);
  } catch (error) {
    if (error instanceof Refusal) return { kind: "refused", refusal: error };
    throw error;
  }
}

/** The message as any write would find it now: leases that ran out have ended, and expiry has struck. */
export function asOfNow(message: Message, circumstances: Circumstances): Message {
  const { nowMs } = circumstances;
  const hasLapsed = message.deliveries.some(({ lease }) => lease && lease.untilMs <= nowMs);
  if (!hasLapsed && nowMs <= (message.schedule.expiresAtMs ?? Infinity)) return message;
  const draft = draftOf(JSON.stringify(message), circumstances);
  catchUp(draft, () => true);
  return draft.message;
}

export function unknownMessage(id: string): Refusal {
  const detail = `There is no message ${JSON.stringify(id)}: it was never scheduled, or its retention has passed.`;
  return new Refusal("unknown-message", detail);
}

const EVENT_OF: Record<CallerCommand["kind"], HistoryEvent> = {
  create: "scheduled",
  put: "replaced",
  patch: "changed",
  fire: "fired",
  cancel: "cancelled",
  redrive: "redriven",
};

function decideForCaller(
  id: string,
  stored: Message | undefined,
  command: CallerCommand,
  circumstances: Circumstances,
): Decision {
  // A write with no key of the caller's still has to recognise itself when the SDK has retried it.
  const token = tokenFor(command.idempotencyKey ?? circumstances.nonce, command.kind, command.fields);
  const earlier = stored && recall(stored, token);
  if (stored && earlier) return unchanged(stored, earlier);
  checkEtag(stored, command);

  const sign = (draft: Draft, result: Result): Decision => {
    if (command.kind === "create" || command.kind === "put") draft.message.traceparent = command.traceparent;
    remember(draft.message, token, result);
    return conclude(draft, stored, result, !command.isPrepared);
  };
  if (!stored) {
    if (command.kind === "create" || command.kind === "put") {
      return sign(create(id, command.fields, circumstances), "created");
    }
    if (command.kind === "cancel" && command.fields.tombstone) return sign(tombstone(id, circumstances), "ok");
    throw unknownMessage(id);
  }
  if (command.kind === "create") {
    checkSameRequest(stored, command.fields);
    return unchanged(stored);
  }

  const storedJson = JSON.stringify(stored);
  const draft = draftOf(storedJson, circumstances);
  catchUp(draft, () => true);
  joinSubscriptions(draft);
  const before = JSON.stringify(draft.message);
  edit(draft, command);
  const isRunning = messageState(draft.message, draft.nowMs) === "running";
  const result = command.kind === "cancel" && isRunning ? "running" : "ok";
  if (JSON.stringify(draft.message) !== before) {
    draft.message.version += 1;
    note(draft, EVENT_OF[command.kind]);
  } else if (before === storedJson || command.kind === "put") {
    // A cancel must store the end of a lease that ran out. A sync at boot must not, or a late ack would be refused.
    return unchanged(stored, result);
  }
  return sign(draft, result);
}

function edit(draft: Draft, command: CallerCommand): void {
  if (command.kind === "put") replace(draft, command.fields);
  else if (command.kind === "patch") change(draft, command.fields);
  else if (command.kind === "fire") fire(draft, command.fields.body);
  else if (command.kind === "cancel") cancel(draft);
  else if (command.kind === "redrive") redrive(draft);
}

function decideForConsumer(stored: Message, command: ConsumerCommand, circumstances: Circumstances): Decision {
  const storedJson = JSON.stringify(stored);
  const draft = draftOf(storedJson, circumstances);
  const isOwn = ({ subscription }: { subscription: string }) => subscription === command.subscription;
  // A claim that was stored, although its answer was lost, finds its own lease.
  if (command.kind === "claim" && findDelivery(stored, command.subscription)?.lease?.id === draft.nonce) {
    return unchanged(stored);
  }
  // The holder of a lease may be late, so long as no one else has taken over.
  catchUp(draft, (delivery) => isOwn(delivery) && !("leaseId" in command));
  joinSubscriptions(draft);
  const delivery = draft.message.deliveries.find(isOwn);

  if (command.kind === "finish") finish(draft, delivery, command.leaseId, command.outcome);
  else if (command.kind === "extend") extend(draft, delivery, command.leaseId, command.leaseMs);
  else if (delivery && command.kind === "claim") claim(draft, delivery, command.claim);
  else if (delivery && command.kind === "release") release(delivery, command.leaseId);
  else if (delivery && command.kind === "park") park(draft, delivery, command.untilMs);
  else if (delivery && command.kind === "tidy") {
    forgetDeaths(delivery, command.reported ?? []);
    if (command.retire) retire(draft, delivery);
  }
  catchUp(draft, () => false);
  const isChanged = draft.events.length > 0 || JSON.stringify(draft.message) !== storedJson;
  return isChanged ? conclude(draft, stored, "ok") : unchanged(stored);
}

function checkEtag(stored: Message | undefined, { ifMatch, kind }: CallerCommand): void {
  if (!ifMatch || (!stored && kind !== "put")) return;
  if (stored && (ifMatch.includes("*") || ifMatch.includes(etagOf(stored)))) return;
  throw new Refusal("etag-mismatch", "is not the message's ETag. Read the message again, then retry.", "If-Match");
}

function draftOf(messageJson: string, circumstances: Circumstances): Draft {
  return { message: JSON.parse(messageJson), events: [], ...circumstances };
}

function unchanged(message: Message, result: Result = "ok"): Decision {
  return { kind: "unchanged", message, result };
}

function conclude(draft: Draft, stored: Message | undefined, result: Result, canSend = true): Decision {
  const { message, nowMs, events } = draft;
  if (earliestWakeMs(message) !== undefined) {
    message.finishedAtMs = undefined;
    message.keepUntilMs = undefined;
  } else {
    const state = messageState(message, nowMs);
    if (message.finishedAtMs === undefined || (stored && messageState(stored, nowMs) !== state)) {
      message.finishedAtMs = nowMs;
    }
    message.keepUntilMs = state === "dead" ? undefined : nowMs + draft.topic.retentionMs;
  }
  return { kind: "write", message, result, events, wakes: planWakes(draft, stored, canSend) };
}
