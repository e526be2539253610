import { batched } from "../../base/batched.ts";
import { SECOND_MS } from "../../base/limits.ts";
import type { Rate, SubscriptionConfig } from "../../config/config.ts";
import { SHARED_RATES_TABLE } from "../../config/rate.ts";
import type { Ask, Grant } from "../../core/lines/line.ts";
import { goesOnAtMs, perSecond, roomUnder, type Spent, spend, spentUnder } from "../../core/lines/rate.ts";
import {
  deal,
  judgedAtMs,
  type Lead,
  leadsAfter,
  mustQueue,
  othersOf,
  quotaOf,
  ranked,
  type Waiter,
} from "../../core/lines/shares.ts";
import type { Key, Row, Table } from "../ports.ts";
import { subscriptionOf, type Topic } from "../service.ts";
import { FORMATS, jsonCodec } from "../store/codec.ts";
import { globalTable } from "../store/global-table.ts";
import { lineKey, momentOf, type StoredLine, storedLineOf } from "../store/line-rows.ts";

// Where a subscription's rate is spent. Every consumer writes there, so a high rate is kept in parts, a row each.
// A shared rate has the same rows in a table of its own, and one more that lists the subscriptions which wait for it.

const STARTS_A_SECOND_IN_PART = 25;
const MAX_PARTS = 16;
const MAX_TRIES = 8;
const BACKOFF_MS = 5;

/** A shared rate's row also says who has spent it. */
type Spending = Spent & { leads?: Lead[] | undefined };

export const spentCodec = jsonCodec<Spending>(FORMATS.rate);
const waitersCodec = jsonCodec<{ waiters: Waiter[] }>(FORMATS.rate);

export interface Part {
  key: Key;
  rate: Rate;
  spent: Spending | undefined;
  stamp: string | null;
}

export interface RateRows {
  parts: Part[];
  rota: StoredLine | undefined;
  /** Others wait for the rate, so nobody may take more of it than the rota has dealt them. */
  isContested: boolean;
  /** How many of the starts that are due this subscription's rota may deal. */
  quota(due: number): number;
}

export async function readRate(topic: Topic, subscription: SubscriptionConfig): Promise<RateRows> {
  const { name, rate, sharedRate } = subscription as SubscriptionConfig & { rate: Rate };
  const count = Math.max(1, Math.min(MAX_PARTS, Math.floor(perSecond(rate) / STARTS_A_SECOND_IN_PART)));
  const keys = Array.from({ length: count }, (_, part) => spentKey(subscription, part));
  const rotaKey = lineKey({ subscription: name, isRota: true });
  const [rotaRow, ...rows] =
    sharedRate === undefined
      ? await topic.table.getMany([rotaKey, ...keys])
      : (
          await Promise.all([
            topic.table.get(rotaKey),
            tableOf(topic, subscription).getMany([...keys, waitersKey(sharedRate)]),
          ])
        ).flat();
  const partRate = { starts: rate.starts / count, perMs: rate.perMs };
  const parts = keys.map((key, position) => {
    const row = rows[position];
    return { key, rate: partRate, spent: row && spentCodec.read(row), stamp: row?.stamp ?? null };
  });
  const rota = storedLineOf(rotaRow);
  const [waiters, sharer] = [waitersOf(rows[count]), sharerOf(topic, subscription)];
  const standing = [waiters, sharer, judgedAtMs(waiters, sharer, topic.ports.clock.nowMs())] as const;
  const isShort = rota?.state.headAtMs !== undefined && !rota.state.hasSpare;
  // They only even out small differences, so one part's are enough.
  const leads = leadsIn(parts[0] as Part);
  // Others may have just taken their part of this beat, so the whole of one is divided, and not only what is left.
  const whole = Math.floor(1.1 * perSecond(rate));
  const quota = (due: number) => Math.min(due, quotaOf(Math.max(due, whole), ...standing, leads));
  return { parts, rota, isContested: isShort || mustQueue(...standing), quota };
}

/** Tells the others that share its rate what a subscription waits for, or with no `waiting`, that it no longer does. */
export async function noteWaiting(
  topic: Topic,
  subscription: SubscriptionConfig,
  waiting?: Pick<Waiter, "wants" | "hasSpare" | "untilMs">,
): Promise<void> {
  if (subscription.sharedRate === undefined) return;
  const { clock, random } = topic.ports;
  const [table, key] = [tableOf(topic, subscription), waitersKey(subscription.sharedRate)];
  const sharer = sharerOf(topic, subscription);
  for (let tries = 1; tries <= MAX_TRIES; tries++) {
    const [row] = await table.getMany([key]);
    const nowMs = clock.nowMs();
    if (!waiting && !waitersOf(row).some(({ name }) => name === sharer.name)) return;
    const waiters = othersOf(waitersOf(row), sharer, nowMs);
    if (waiting) waiters.push({ ...sharer, ...waiting });
    if (await table.putIf({ ...waitersCodec.row(key, { waiters }), stamp: random.token(12) }, row?.stamp ?? null))
      return;
  }
}

function tableOf({ table, ports, service }: Topic, { sharedRate }: SubscriptionConfig): Table {
  if (sharedRate === undefined) return table;
  const shared = ports.table(SHARED_RATES_TABLE);
  return service.config.regions ? globalTable(shared, ports) : shared;
}

export function spentKey({ name, sharedRate }: SubscriptionConfig, part: number): Key {
  return { pk: `spent#${sharedRate ?? name}#${part}`, sk: "rate" };
}

function waitersKey(sharedRate: string): Key {
  return { pk: `waiting#${sharedRate}`, sk: "rate" };
}

function leadsIn({ rate, spent }: Part): Lead[] {
  return spentUnder(rate, spent)?.leads ?? ranked(spent?.leads ?? []);
}

function waitersOf(row: Row | undefined): Waiter[] {
  return row ? waitersCodec.read(row).waiters : [];
}

function sharerOf(topic: Topic, { name, priority }: SubscriptionConfig): Pick<Waiter, "name" | "isHigh"> {
  return { name: `${topic.name}/${name}`, isHigh: priority === "high" };
}

/** Takes up to `count` starts. The lines that ask together in one process share a write, and do not race for the row. */
export function askRate(topic: Topic, subscription: string, ask: Ask): Promise<Grant> {
  const asking =
    topic.rateAsks.get(subscription) ??
    batched((asks: Ask[]) => grant(topic, subscriptionOf(topic, subscription), asks));
  topic.rateAsks.set(subscription, asking);
  return asking(ask);
}

async function grant(topic: Topic, subscription: SubscriptionConfig, asks: readonly Ask[]): Promise<Grant[]> {
  const { clock, random } = topic.ports;
  const table = tableOf(topic, subscription);
  const sharer = subscription.sharedRate === undefined ? undefined : sharerOf(topic, subscription);
  for (let tries = 1; ; tries++) {
    const { parts, isContested } = await readRate(topic, subscription);
    const moment = momentOf(topic);
    const wants = asks.map(({ count, share }) => (isContested ? Math.min(count, share) : count));
    let left = wants.reduce((sum, count) => sum + count, 0);
    const first = Math.floor(random.fraction() * parts.length);
    const takes = [...parts.slice(first), ...parts.slice(0, first)].flatMap((part) => {
      const count = Math.min(left, roomUnder(part.rate, part.spent, moment.nowMs));
      left -= count;
      if (count === 0) return [];
      const { spent, byMs } = spend(part.rate, part.spent, count, moment);
      const leads = sharer && leadsAfter(leadsIn(part), sharer, count, Math.floor(1.5 * perSecond(part.rate)));
      return [{ part, count, byMs, spent: { ...spent, leads } }];
    });
    const isWritten = await Promise.all(takes.map(({ part, spent }) => swapPart(topic, table, part, spent)));
    const taken = takes.filter((_, position) => isWritten[position]);
    if (taken.length === 0 && takes.length > 0 && tries < MAX_TRIES) {
      await clock.sleep(Math.floor(random.fraction() * BACKOFF_MS * tries));
      continue;
    }
    for (const { part, spent } of taken) part.spent = spent;
    const goesOn = parts.map(({ rate, spent }) => goesOnAtMs(rate, spent, moment.nowMs, sharer?.isHigh) ?? Infinity);
    const soonMs = Math.min(...goesOn);
    const total = taken.reduce((sum, { count }) => sum + count, 0);
    return deal(total, wants).shares.map((count, position) => {
      const ask = asks[position] as Ask;
      // With no share to finish, a line goes on until it is first refused. It must then wait its turn.
      const mayAskAgain = !isContested && count === ask.count ? moment.nowMs : undefined;
      return {
        count,
        atMs: moment.nowMs,
        byMs: Math.min(...taken.map(({ byMs }) => byMs)),
        isContested,
        againAtMs: count < ask.share && soonMs < Infinity ? soonMs : mayAskAgain,
      };
    });
  }
}

async function swapPart(topic: Topic, table: Table, { key, stamp: expected }: Part, spent: Spent): Promise<boolean> {
  const stamp = topic.ports.random.token(12);
  const ttl = Math.ceil((spent.lastMs + 2 * spent.perMs) / SECOND_MS) + 60;
  // The condition also fails when a retry meets its own first try.
  const isWritten = await table.putIf({ ...spentCodec.row(key, spent), stamp, ttl }, expected);
  return isWritten || (await table.getMany([key]))[0]?.stamp === stamp;
}
