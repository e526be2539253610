import type { Rate, SubscriptionConfig } from "../../config/config.ts";
import { GATE_AHEAD_MS, groupCreditMs, intervalMsOf, slotsApartMs } from "../../core/lines/turns.ts";
import { tolerate } from "../errors.ts";
import { readGatesMs, readTurns, takeAsk, takeSlots, takeTurns, unclaimedTurns } from "../lines/counters.ts";
import type { Line } from "../lines/line-rows.ts";
import { sleepUntil, type Topic } from "../service.ts";
import { type Due, type Fate, KEEP } from "./read-pointers.ts";

// What a rate asks of a message before it starts: a turn, and then an exact slot. See core/lines/turns.ts.

/** Gives the newcomers the turns that are free, and sends the rest to their line. Never throws. */
export async function withTurns(
  topic: Topic,
  { name, rate }: SubscriptionConfig,
  fates: readonly Fate[],
): Promise<Fate[]> {
  const newcomers = fates.filter((fate): fate is Due => fate.kind === "run" && fate.needsTurn);
  if (!rate || newcomers.length === 0) return [...fates];
  const given = await tolerate(topic, { during: "take a turn", subscription: name }, async () => {
    const turns = await readTurns(topic, name, rate);
    return takeTurns(topic, name, rate, { ...turns, count: Math.min(newcomers.length, unclaimedTurns(turns)) });
  });
  return fates.map((fate) => {
    if (fate.kind !== "run" || !fate.needsTurn) return fate;
    if (given === undefined) return KEEP;
    return newcomers.indexOf(fate) < given ? fate : { kind: "line-up", due: fate };
  });
}

/** A slot for each under the subscription's rate, as far as the gate has any. The first is `leadMs` away at least. */
export async function slotsInTurn(
  topic: Topic,
  subscription: string,
  rate: Rate,
  dues: readonly Due[],
  leadMs: number,
): Promise<number[]> {
  // A slot that was taken far ahead would shut the gate for the time before it.
  await sleepUntil(topic.ports, Math.max(...dues.map(({ atMs }) => atMs)) - leadMs);
  return takeSlots(topic, { subscription }, rate, dues.length, topic.ports.clock.nowMs() + leadMs);
}

/** Waits until just before the turn that its line gave it. */
export function awaitTurn(topic: Topic, { pointer }: Due, leadMs: number): Promise<void> {
  const { ports } = topic;
  return sleepUntil(ports, Math.min(pointer.admission?.turnMs ?? 0, ports.clock.nowMs() + GATE_AHEAD_MS) - leadMs);
}

export interface Slot {
  atMs: number;
  starting: Due[];
}

/**
 * One time at which some of these may all start, under the subscription's rate and their groups'. The first group sets
 * the time, and the others come along if their gates are open by then.
 */
export function slotTogether(
  topic: Topic,
  { name, rate }: SubscriptionConfig,
  dues: readonly Due[],
  leadMs: number,
): Promise<Slot> {
  return rate ? slotUnderRate(topic, name, rate, dues, leadMs) : slotOfGroups(topic, name, dues, leadMs);
}

async function slotOfGroups(topic: Topic, subscription: string, dues: readonly Due[], leadMs: number): Promise<Slot> {
  const dueAtMs = Math.max(...dues.map(({ atMs }) => atMs));
  const [first, ...others] = gatesOf(subscription, dues);
  if (!first) return { atMs: dueAtMs, starting: [...dues] };
  const fromMs = Math.max(dueAtMs, topic.ports.clock.nowMs() + leadMs);
  const { atMs = fromMs, refused } = await pass(topic, first, fromMs);
  // A slot that was taken ahead would shut their gates for the time before it.
  if (others.length > 0) await sleepUntil(topic.ports, atMs);
  const passes = await Promise.all(others.map((gate) => pass(topic, gate, atMs, atMs)));
  return { atMs, starting: without(dues, [{ refused }, ...passes]) };
}

async function slotUnderRate(
  topic: Topic,
  subscription: string,
  rate: Rate,
  dues: readonly Due[],
  leadMs: number,
): Promise<Slot> {
  const open = await withOpenGates(topic, subscription, rate, dues, leadMs);
  const slots = open.length > 0 ? await slotsInTurn(topic, subscription, rate, open, leadMs) : [];
  const starting = open.slice(0, slots.length);
  const slotMs = Math.max(...dues.map(({ atMs }) => atMs), ...slots);
  const [first, ...others] = gatesOf(subscription, starting);
  if (!first) return { atMs: slotMs, starting };

  const passAt = (gate: Gate, atMs: number, latestMs: number) =>
    pass(topic, gate, atMs - groupCreditMs(gate.rate), latestMs);
  const fromMs = Math.max(slotMs, topic.ports.clock.nowMs());
  const passed = await passAt(first, fromMs, fromMs + slotsApartMs(rate));
  const atMs = Math.max(fromMs, passed.atMs ?? 0);
  const passes = await Promise.all(others.map((gate) => passAt(gate, atMs, atMs)));
  return { atMs, starting: without(starting, [passed, ...passes]) };
}

/** A group's gate, and the messages that are to pass it. */
interface Gate {
  line: Line;
  rate: Rate;
  mates: Due[];
}

function gatesOf(subscription: string, dues: readonly Due[]): Gate[] {
  return dues.flatMap((due) => {
    const { group } = due.stored.message;
    const rate = due.limits.groupRate;
    const mates = dues.filter(({ stored }) => stored.message.group === group);
    return rate && mates[0] === due ? [{ line: { subscription, group }, rate, mates }] : [];
  });
}

/** Takes the slots of one group's messages, unless its gate is shut until after `latestMs`. */
async function pass(
  topic: Topic,
  { line, rate, mates }: Gate,
  fromMs: number,
  latestMs?: number,
): Promise<{ atMs: number | undefined; refused: Due[] }> {
  const slots = await takeSlots(topic, line, rate, mates.length, fromMs, latestMs);
  return { atMs: slots[0], refused: mates.slice(slots.length) };
}

function without(dues: readonly Due[], passes: readonly { refused: Due[] }[]): Due[] {
  return dues.filter((due) => !passes.some(({ refused }) => refused.includes(due)));
}

/**
 * A slot of the subscription's is lost to all if the group's gate is shut at that time. So this waits until the first
 * group's is open by the subscription's next slot, and answers the messages whose groups' gates are.
 */
async function withOpenGates(
  topic: Topic,
  subscription: string,
  rate: Rate,
  dues: readonly Due[],
  leadMs: number,
): Promise<Due[]> {
  const { ports } = topic;
  const gates = gatesOf(subscription, dues);
  const [first] = gates;
  if (!first) return [...dues];
  await awaitTurn(topic, first.mates[0] as Due, leadMs);
  const latestMs = ports.clock.nowMs() + GATE_AHEAD_MS;
  let lookAtMs = 0;
  /** Until then, no other message of the group asks. A look that would be later must get in the queue again. */
  let ownUntilMs = 0;
  while (lookAtMs <= latestMs) {
    if (lookAtMs >= ownUntilMs) {
      const askAtMs = await takeAsk(topic, first.line, first.rate, first.mates.length, latestMs);
      if (askAtMs === undefined) break;
      lookAtMs = Math.max(lookAtMs, askAtMs);
      ownUntilMs = askAtMs + first.mates.length * intervalMsOf(first.rate);
    }
    await sleepUntil(ports, lookAtMs);
    const [freeMs = 0, ...opensMs] = await readGatesMs(topic, [{ line: { subscription }, rate }, ...gates]);
    const slotMs = Math.max(freeMs, ports.clock.nowMs() + leadMs);
    const shortMs = (opensMs[0] ?? 0) - slotMs;
    if (shortMs <= slotsApartMs(rate)) {
      const shut = gates.filter((_, position) => (opensMs[position] ?? 0) > slotMs + Math.max(0, shortMs));
      return dues.filter((due) => !shut.some(({ mates }) => mates.includes(due)));
    }
    lookAtMs = Math.ceil(ports.clock.nowMs() + shortMs);
  }
  return [];
}
