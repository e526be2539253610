import { batched } from "../../base/batched.ts";
import { wouldStart } from "../../core/decide.ts";
import { isLimited, isRated, type Limits } from "../../core/lines/limits.ts";
import { isIdleHolder, keyOf } from "../../core/lines/tickets.ts";
import { type Delivery, findDelivery } from "../../core/record/record.ts";
import { type Candidate, type Choice, chooseNewcomers, type SeenLine } from "../lines/choose.ts";
import { ruleContextOf, type Topic } from "../service.ts";
import type { Line } from "../store/line-rows.ts";
import type { Due, Fate } from "./read-pointers.ts";

// The limits' part in a start, pushed or pulled.

/** Answers the message with its `choice`, if it needs one, or else what becomes of it. */
export type Admit = (due: Due) => Promise<Fate>;

/** Messages of one group that ask together share the writes. */
export function admitting(topic: Topic, subscription: string, onSeen?: (line: Line, seen?: SeenLine) => void): Admit {
  const byGroup = new Map<string | undefined, (candidate: Candidate) => Promise<Choice | undefined>>();
  const chooseIn = (line: Line) => async (candidates: Candidate[]) => {
    const { choices, seen } = await chooseNewcomers(topic, line, candidates);
    onSeen?.(line, seen);
    return candidates.map(({ key }) => choices.find((choice) => choice.key === key));
  };
  return async (due) => {
    const { stored, limits } = due;
    const { message } = stored;
    if (due.choice || !isLimited(limits)) return due;
    const delivery = findDelivery(message, subscription) as Delivery;
    // No start of a rate is spent on a claim that would fail. A place that it kept under another config is void.
    const mayStart = (context = ruleContextOf(topic)) =>
      !isIdleHolder(delivery, limits, context.nowMs) && wouldStart(message, subscription, context);
    if (isRated(limits) && !mayStart()) return { kind: "pass-over", due };
    const { group } = message;
    const ask = byGroup.get(group) ?? batched(chooseIn({ subscription, group }));
    byGroup.set(group, ask);
    const choice = await ask({ key: keyOf(message, delivery), stored });
    return choice ? { ...due, choice } : { kind: "line-up", due };
  };
}

/** One that was chosen from its line, as if its own pointer had come. */
export function dueOf(subscription: string, choice: Choice, limits: Limits): Due {
  const { stored } = choice;
  const { nextAtMs: atMs, alone = false } = findDelivery(stored.message, subscription) as Delivery;
  return { kind: "run", pointer: { id: stored.message.id, atMs }, stored, atMs: 0, alone, limits, choice };
}
