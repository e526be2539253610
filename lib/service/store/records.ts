import type { TransactItems } from "../../api/envelope.ts";
import { Refusal } from "../../base/errors.ts";
import { bodyOf, type Command } from "../../core/commands.ts";
import { decide } from "../../core/decide.ts";
import type { Decision } from "../../core/decision.ts";
import { countIn } from "../../core/lines/crowds.ts";
import { nudgesFor, ticketChanges } from "../../core/lines/tickets.ts";
import type { Result } from "../../core/record/idempotency.ts";
import { leftBehind } from "../../core/record/made.ts";
import {
  earliestWakeMs,
  findDelivery,
  isPastRetention,
  type MessageRecord,
  wakeAtMs,
} from "../../core/record/record.ts";
import type { Wakes } from "../../core/record/wakes.ts";
import { ItemsRejected, type Key, type Row, type Transactions } from "../ports.ts";
import { ruleContextOf, type Topic } from "../service.ts";
import { enterLines, leaveLines } from "./enter-lines.ts";
import { idOf, keys, messageOf, recordCodec, recordRow, wakeRow } from "./format.ts";
import { deleteLookups, lookupKeysOf, placeLookups, unusedBy } from "./lookups.ts";
import { madeRow } from "./made-rows.ts";
import type { Ranked } from "./ranks.ts";
import type { Sending } from "./send-pointers.ts";
import {
  deleteSideSet,
  dropErasedSets,
  hastenClearing,
  SIDE_ROW_GRACE_MS,
  type SideSet,
  sideSetsOf,
  without,
  writeSideSet,
} from "./side-rows.ts";
import { clearFlag, raiseShards } from "./topic-state.ts";

const MAX_TRIES = 40;
const MAX_BACKOFF_MS = 200;

export interface Stored {
  row: Row;
  message: MessageRecord;
}

export interface Applied extends Stored {
  result: Result;
  /** The command's nonce, which is the lease's id if it was a claim that took one. */
  nonce: string;
  /** Absent if nothing was written. The write path follows these up. */
  wakes?: Wakes;
  /** The record that was written over. */
  previous?: MessageRecord | undefined;
  /** The lookups that led to it, and that this version does not use. */
  spareLookups?: Key[];
}

export interface Updating {
  /** Saves the first read: the record as last seen, or null for an id that is probably new. */
  guess: Stored | null | undefined;
  ranked: Ranked | undefined;
  /** Takes the pointers that lines need. They are owed even if the write fails. */
  linePointers: Sending[];
}

export type Write = Extract<Decision, { kind: "write" }>;

/** Also answers a record that is past its retention, since a write must name the row that it replaces. */
export async function readStored(topic: Topic, id: string): Promise<Stored | undefined> {
  const row = await topic.table.get(keys.record(id));
  return row && storedOf(topic, row);
}

/** By id. An id with no record is left out. */
export async function readMany(topic: Topic, ids: readonly string[]): Promise<Map<string, Stored>> {
  const rows = ids.length > 0 ? await topic.table.getMany([...new Set(ids)].map(keys.record)) : [];
  return new Map(rows.flatMap((row) => (row ? [[idOf(row), storedOf(topic, row)] as const] : [])));
}

/** As `readMany`, but it also leaves out a record of a newer format, so that one does not fail a whole page. */
export async function readReadable(topic: Topic, ids: readonly string[]): Promise<Map<string, Stored>> {
  const rows = ids.length > 0 ? await topic.table.getMany([...new Set(ids)].map(keys.record)) : [];
  return new Map(
    rows.flatMap((row) => (row && recordCodec.canRead(row) ? [[idOf(row), storedOf(topic, row)] as const] : [])),
  );
}

export function storedOf(topic: Topic, row: Row): Stored {
  const message = messageOf(row);
  const { onlyProcess } = topic.service;
  for (const { lease } of message.deliveries) {
    if (onlyProcess && lease && lease.holder !== "pull" && !lease.id.startsWith(onlyProcess.leasePrefix)) {
      lease.untilMs = Math.min(lease.untilMs, onlyProcess.sinceMs);
      // Handlers run in processes of their own there, so the end of the last server was no attempt's fault.
      lease.holder = "company";
    }
  }
  return { row, message };
}

export function retained(topic: Topic, stored: Stored | undefined): Stored | undefined {
  return stored && !isPastRetention(stored.message, topic.ports.clock.nowMs()) ? stored : undefined;
}

export function newNonce({ service, ports }: Topic): string {
  return (service.onlyProcess?.leasePrefix ?? "") + ports.random.token(12);
}

/** Reads, decides, and writes if the record is still the one that was read; else decides again. Throws a Refusal. */
export async function update(topic: Topic, id: string, command: Command, updating: Updating): Promise<Applied> {
  const { guess, ranked, linePointers } = updating;
  const { clock, random } = topic.ports;
  const nonce = newNonce(topic);
  const startedAtMs = clock.nowMs();
  const written: SideSet[] = [];
  let isGuess = guess !== undefined;
  let stored = isGuess ? (guess ?? undefined) : await readStored(topic, id);

  for (let tries = 1; tries <= MAX_TRIES; tries++) {
    const context = ruleContextOf(topic, nonce, random.fraction());
    context.rank = ranked?.rank;
    context.nowMs = ranked?.nowMs ?? context.nowMs;
    context.crowds =
      ranked && topic.subscriptions.some(({ rate, perGroup }) => rate ?? perGroup) ? topic.crowds : undefined;
    const decision = decide(id, stored?.message, command, context);
    if (context.crowds && decision.kind === "write") countIn(context.crowds, decision.message, context.nowMs);
    if (decision.kind === "write" && !(isGuess && needsSideRows(stored, decision))) {
      const row = await stage(topic, stored, decision, command, written);
      const { entered } = ticketChanges(stored?.message, decision.message);
      if (!("subscription" in command)) entered.push(...nudgesFor(context, stored?.message, decision.message));
      if (entered.length > 0)
        await enterLines(topic, { id, expected: stored?.row.stamp ?? null }, entered, linePointers);
      if (ranked?.after) await ranked.after;
      // Side rows that are this old may have been cleared as nobody's.
      if (written.length > 0 && clock.nowMs() - startedAtMs > SIDE_ROW_GRACE_MS / 2) break;
      const found = await swap(topic, id, row, stored, commitOf(command)).catch(async (error) => {
        // The attempt has failed after all, so nothing may say that it was delivered.
        if (error instanceof ItemsRejected) await Promise.all(written.map((set) => deleteSideSet(topic, set)));
        throw error;
      });
      if (found === "written") return afterWrite(topic, stored, decision, row, nonce);
      await deleteLookups(topic, unusedBy(found, lookupKeysOf({ row, message: decision.message })));
      stored = found;
      await dropErasedSets(topic, written, found?.message);
      await leaveLines(
        topic,
        entered.filter(
          ({ subscription, ticket }) =>
            ticket.key !== (found && findDelivery(found.message, subscription)?.ticket?.key),
        ),
      );
      if (tries > 2) await clock.sleep(Math.ceil(random.fraction() * Math.min(MAX_BACKOFF_MS, 2 ** tries)));
    } else if (isGuess) {
      // Only a write's condition can confirm a guess, and a wrong one would waste the side rows.
      stored = await readStored(topic, id);
    } else if (decision.kind === "refused") {
      throw decision.refusal;
    } else {
      return { row: (stored as Stored).row, message: decision.message, result: decision.result, nonce };
    }
    isGuess = false;
  }
  throw new Refusal("contended", "Too many writes to this message at once. Try again.");
}

/** Writes all that must exist before the record does, and answers the record's row. */
export async function stage(
  topic: Topic,
  stored: Stored | undefined,
  { message, wakes }: { message: MessageRecord; wakes?: Wakes },
  command: Command | undefined,
  written: SideSet[] = [],
): Promise<Row> {
  if (message.generation !== stored?.message.generation) await raiseShards(topic);
  if (message.of && !stored?.message.of) await clearFlag(topic, "hasNoDeadFirings");
  if (message.noticeOf && !stored?.message.noticeOf) await clearFlag(topic, "hasNoNotices");
  const sets = without(sideSetsOf(message), [...sideSetsOf(stored?.message), ...written]);
  const stamp = topic.ports.random.token(12);
  const succeeded = command?.kind === "finish" && command.outcome.kind === "done" ? command.leaseId : undefined;
  const madeRows = (stored ? leftBehind(stored.message, message, succeeded, topic.ports.clock.nowMs()) : [])
    .map((made) => madeRow(topic, message, made))
    .filter(({ sk }) => !written.some(({ manifest }) => manifest.sk === sk));
  const { places, rows } = placeLookups(topic, stored, message, stamp);
  await Promise.all([
    ...sets.map((set) => writeSideSet(topic, message, set, command && bodyOf(command))),
    ...[...rows, ...madeRows, ...(wakes?.hidden ?? []).map((wake) => wakeRow(message, wake))].map((row) =>
      topic.table.put(row),
    ),
    hastenClearing(topic, stored?.message, message),
  ]);
  written.push(...sets, ...madeRows.map(({ pk, sk }) => ({ manifest: { pk, sk }, keys: [] })));
  // A prepared row goes through its caller's client, which may know only text and numbers.
  const compact = topic.compact !== false && !(command && "isPrepared" in command && command.isPrepared);
  return recordRow(message, stamp, stored?.row, { compact, listFinished: topic.listFinished ?? true, places });
}

/** Stores a record as it is, in today's format. A write that gets in first has done the same. */
export async function rewrite(topic: Topic, stored: Stored): Promise<void> {
  const row = await stage(topic, stored, stored, undefined);
  if (await topic.table.putIf(row, stored.row.stamp as string)) await deleteLookups(topic, lookupKeysOf(stored));
}

export function transactionsOf({ table, service }: Topic): Transactions {
  if (table.transactions) return table.transactions;
  throw new Refusal(
    "transactions-unavailable",
    service.config.regions
      ? "The config has regions, and a strongly consistent global table has no transactions."
      : "The embedded DynamoDB has no transactions. Run delayline dev with --endpoint, on an emulator that has them.",
  );
}

/** Answers what is stored instead, if the write lost a race. */
async function swap(
  topic: Topic,
  id: string,
  row: Row,
  stored: Stored | undefined,
  commit: TransactItems | undefined,
): Promise<"written" | Stored | undefined> {
  const expected = stored?.row.stamp ?? null;
  const transactions = commit && transactionsOf(topic);
  let failure: { error: unknown } | undefined;
  try {
    if (await (transactions ? transactions.putIfWith(row, expected, commit) : topic.table.putIf(row, expected)))
      return "written";
  } catch (error) {
    if (error instanceof ItemsRejected) throw error;
    failure = { error };
  }
  // A write can commit and still report a failure: its answer was lost, or its retry met its first try.
  const found = await readStored(topic, id);
  if (found?.row.stamp === row.stamp) return "written";
  if (failure) throw failure.error;
  return found;
}

function afterWrite(topic: Topic, stored: Stored | undefined, write: Write, row: Row, nonce: string): Applied {
  const { message, result, wakes } = write;
  emitEvents(topic, write);
  const spareLookups = unusedBy({ row, message }, lookupKeysOf(stored));
  return { row, message, result, nonce, wakes, previous: stored?.message, spareLookups };
}

export function emitEvents(topic: Topic, { message, events }: Write): void {
  for (const [, type, name, attempt, detail, facts] of events) {
    const subscription = name ?? undefined;
    const delivery = subscription === undefined ? undefined : findDelivery(message, subscription);
    const nextAtMs = delivery ? wakeAtMs(message, delivery) : earliestWakeMs(message);
    const about = { subscription, attempt: attempt ?? undefined, detail: detail ?? undefined };
    topic.ports.emit({ type, topic: topic.name, id: message.id, ...about, nextAtMs, ...facts });
  }
}

function needsSideRows(stored: Stored | undefined, { message }: Write): boolean {
  return without(sideSetsOf(message), sideSetsOf(stored?.message)).length > 0;
}

function commitOf(command: Command): TransactItems | undefined {
  const commit = command.kind === "finish" && command.outcome.kind === "done" ? command.outcome.commit : undefined;
  return commit?.length ? commit : undefined;
}
