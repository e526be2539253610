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

/** One time at which some of these may all start, under the subscription's rate and their groups'. */
export async function slotTogether(
  topic: Topic,
  { name: subscription, rate }: SubscriptionConfig,
  dues: readonly Due[],
  leadMs: number,
): Promise<{ atMs: number; starting: Due[] }> {
  let atMs = Math.max(...dues.map((due) => due.atMs));
  let starting = rate ? await withOpenGates(topic, subscription, rate, dues, leadMs) : [...dues];
  if (rate && starting.length > 0) {
    const slots = await slotsInTurn(topic, subscription, rate, starting, leadMs);
    starting = starting.slice(0, slots.length);
    atMs = Math.max(atMs, ...slots);
  }
  const [first, ...others] = gatesOf(subscription, starting);
  if (!first) return { atMs, starting };

  atMs = Math.max(atMs, topic.ports.clock.nowMs() + (rate ? 0 : leadMs));
  /** Takes the slots of one group's messages, unless its gate is shut until after `latestMs`. */
  const pass = async ({ line, rate: groupRate, mates }: Gate, latestMs?: number): Promise<number | undefined> => {
    const fromMs = atMs - (rate ? groupCreditMs(groupRate) : 0);
    const slots = await takeSlots(topic, line, groupRate, mates.length, fromMs, latestMs);
    starting = starting.filter((other) => mates.indexOf(other) < slots.length);
    return slots[0];
  };
  // The first group sets the time. The others come along if their gates are open by then.
  atMs = Math.max(atMs, (await pass(first, rate && atMs + slotsApartMs(rate))) ?? 0);
  // A slot that was taken ahead would shut their gates for the time before it.
  if (!rate && others.length > 0) await sleepUntil(topic.ports, atMs);
  await Promise.all(others.map((gate) => pass(gate, atMs)));
  return { atMs, starting };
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
  for (let lookAtMs = 0, ownUntilMs = 0; lookAtMs <= latestMs; ) {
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
