import { OVERDUE_AFTER_MS } from "../../base/limits.ts";
import { findSubscription } from "../../config/config.ts";
import { repairBeforeMs } from "../../core/attempt/timing.ts";
import { heldSinceMs } from "../../core/lines/explain.ts";
import { keepsFront } from "../../core/lines/tickets.ts";
import { closedForMs, lateSinceMs } from "../../core/record/windows.ts";
import { tolerate } from "../errors.ts";
import { serveRota } from "../lines/rota.ts";
import { type Found, NO_SEATS, visitLine } from "../lines/visit.ts";
import type { IndexEntry } from "../ports.ts";
import type { Topic } from "../service.ts";
import { pagesOf } from "../store/due-index.ts";
import { FIRST_KEY, summaryOf, timeKey } from "../store/format.ts";
import { relistSettings } from "../store/lift/group-settings.ts";
import { entryPages, type Line, lineOfKey, linePointer } from "../store/line-rows.ts";
import { mapLimited } from "../store/map-limited.ts";
import { type Sending, sendPointers } from "../store/send-pointers.ts";
import { moveCursor, type ShardSweep } from "./cursor.ts";
import { type Repair, retire } from "./repair.ts";

const LINES_AT_ONCE = 8;
const LINES_A_PAGE = 100;
/** Lines that are only to be deleted count for this share of a busy one. */
const EMPTY_LINE_SHARE = 0.05;

/**
 * Looks at the head of each line that is overdue, and sends a pointer to one in which something could start. That
 * costs the same however long the line is. It also deletes the lines that have stayed empty.
 */
export async function repairLines(sweep: ShardSweep, repair: Repair, deadlineMs: number): Promise<void> {
  const { topic, shard, cursor } = sweep;
  const { config, tuning, ports } = topic.service;
  const before = timeKey(repairBeforeMs(ports.clock.nowMs(), config.sweepEveryMs));
  const range = { after: cursor.repair, before, limit: Math.min(LINES_A_PAGE, tuning.pageSize) };
  let looked = 0;
  for await (const page of pagesOf(topic, "lines", shard, range)) {
    const sendings: Sending[] = [];
    const repairOne = async (entry: IndexEntry) => {
      const line = lineOfKey(entry);
      const { subscription } = line;
      const isBusy = summaryOf(entry)?.[0]?.atMs !== undefined;
      looked += isBusy ? 1 : EMPTY_LINE_SHARE;
      const isGone = isBusy && !findSubscription(topic, subscription);
      const step = () => (isGone ? retireLine(topic, line, repair, deadlineMs) : lookAt(sweep, line, repair));
      const isStalled = await tolerate(topic, { during: "repair a queue", subscription }, step);
      const budget = repair.budgets.get(subscription) ?? 0;
      if (!isStalled || budget === 0) return;
      repair.budgets.set(subscription, budget - 1);
      sendings.push(linePointer(line, ports.clock.nowMs()));
    };
    await mapLimited(page.items, repairOne, LINES_AT_ONCE);
    const failed = await sendPointers(topic, sendings);
    repair.sent += sendings.length - failed.length;
    await moveCursor(sweep, "repair", page.next ?? FIRST_KEY);
    if (looked >= tuning.repairLines || ports.clock.nowMs() >= deadlineMs) break;
  }
}

/** Answers whether the line is stalled. */
async function lookAt({ topic, state }: ShardSweep, line: Line, repair: Repair): Promise<boolean> {
  const { found, stalledSinceMs } = await look(topic, line);
  if (found) noteGroup(topic, line, found, repair);
  if (found?.limits.stopped) await relistSettings(topic, state, line.group as string);
  if (stalledSinceMs === undefined) return false;
  // A busy line is often caught between two starts, so it is overdue only if the next sweep finds it the same.
  const nowMs = topic.ports.clock.nowMs();
  const stalledMs = nowMs - lateSinceMs(topic, line.subscription, stalledSinceMs, nowMs);
  if (stalledMs > OVERDUE_AFTER_MS) {
    repair.overdue += 1;
    repair.oldestOverdueMs = Math.max(repair.oldestOverdueMs, stalledMs);
  }
  return true;
}

/** A visit that starts nothing. It sends the line's own pointer, if the time for that has come near. */
export async function look(topic: Topic, line: Line): Promise<{ found?: Found; stalledSinceMs: number | undefined }> {
  if (line.isRota) return { stalledSinceMs: await serveRota(topic, line.subscription, true) };
  const visitor = { seats: NO_SEATS, pointerAtMs: -Infinity, isSweep: true };
  const { found, followUp } = await visitLine(topic, line, visitor);
  await followUp;
  return { found, stalledSinceMs: found?.stalledSinceMs };
}

function noteGroup(
  topic: Topic,
  { group, subscription }: Line,
  { limits, head, holders }: Found,
  repair: Repair,
): void {
  if (group === undefined) return;
  const nowMs = topic.ports.clock.nowMs();
  if (head.ready.length > 0) repair.waitingGroups.add(group);
  const front = head.ready.find(({ stored }) => keepsFront(stored.message, subscription));
  const first = limits.ordered && (holders[0] ?? head.dead ?? front)?.stored.message;
  const hasWaiting = head.ready.some((each) => each !== front);
  const sinceMs = first ? heldSinceMs(first, subscription, limits, hasWaiting, nowMs) : undefined;
  if (sinceMs === undefined) return;
  repair.heldGroups.add(group);
  const waitedMs = closedForMs(topic, subscription, first || undefined, sinceMs, nowMs);
  repair.oldestHeldMs = Math.max(repair.oldestHeldMs, nowMs - sinceMs - waitedMs);
}

/** A line whose subscription has left the config stays as it is until that is retired, since it may come back. */
async function retireLine(topic: Topic, line: Line, repair: Repair, deadlineMs: number): Promise<false> {
  const { subscription } = line;
  const { clock } = topic.ports;
  repair.missing.add(subscription);
  if (!repair.retiring.has(subscription)) return false;
  if (line.isRota) {
    await serveRota(topic, subscription);
    return false;
  }
  for await (const { entries } of entryPages(topic, line, LINES_A_PAGE, timeKey(clock.nowMs() + 1))) {
    await retire(
      topic,
      entries.map(({ id }) => ({ id, subscription })),
    );
    if (clock.nowMs() >= deadlineMs) return false;
  }
  await look(topic, line);
  return false;
}
