import { MINUTE_MS, SECOND_MS } from "../../../lib/base/limits.ts";
import { HANDLER_MS } from "../../model/assumptions.ts";
import { type Lateness, latenessOf } from "../../statistics.ts";
import type { Synthesized } from "../../synthesized.ts";
import { payloadOf } from "../../workload.ts";
import { backlogOf, tenant } from "./backlog.ts";

const OTHER_GROUPS = 100;
const OTHERS_PER_SECOND = 50;
const WARM_UP_MS = 10 * SECOND_MS;

export interface Flood {
  messages: number;
  /** How many of the flood's own messages started meanwhile. */
  floodStarted: number;
  others: Record<"alone" | "beside the flood", Lateness>;
}

/** How late 100 groups' messages are in the `seconds` after another group's flood falls due, and with no flood. */
export async function flood(stack: Synthesized, messages: number, seconds: number): Promise<Flood> {
  const alone = await lateness(stack, 0, seconds);
  const { others, floodStarted } = await lateness(stack, messages, seconds);
  return { messages, floodStarted, others: { alone: alone.others, "beside the flood": others } };
}

async function lateness(stack: Synthesized, messages: number, seconds: number) {
  const { simulated, dueAtMs, starts } = await backlogOf(stack, messages, () => "flood", HANDLER_MS);
  const { clock } = simulated;
  await clock.advanceTo(dueAtMs - WARM_UP_MS);
  const answers: Promise<{ statusCode: number }>[] = [];
  while (clock.nowMs() < dueAtMs + seconds * SECOND_MS) {
    const message = { group: tenant(answers.length % OTHER_GROUPS), payload: payloadOf("small") };
    answers.push(simulated.call("POST", "/messages", message));
    await clock.advance(SECOND_MS / OTHERS_PER_SECOND);
  }
  const refused = (await clock.finish(Promise.all(answers))).filter(({ statusCode }) => statusCode !== 201);
  if (refused.length > 0) throw new Error(`${refused.length} of the other groups' messages were refused.`);

  const others = () => starts.filter(({ group }) => group !== "flood");
  while (others().length < answers.length) {
    if (clock.nowMs() > dueAtMs + 30 * MINUTE_MS) throw new Error("Some of the other groups' messages never started.");
    await clock.advance(SECOND_MS);
  }
  const measured = others().filter(({ afterMs, latenessMs }) => afterMs >= latenessMs);
  return {
    others: latenessOf(measured.map(({ latenessMs }) => latenessMs)),
    floodStarted: starts.length - answers.length,
  };
}
