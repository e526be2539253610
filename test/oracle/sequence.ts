import { REFUSAL_STATUS } from "../../lib/base/errors.ts";
import { HOUR_MS, MINUTE_MS } from "../../lib/base/limits.ts";
import { parseConfig } from "../../lib/config/schema.ts";
import { deathId } from "../../lib/core/attempt/dead-letters.ts";
import type { Command } from "../../lib/core/commands.ts";
import { decide } from "../../lib/core/decide.ts";
import type { MessageRecord } from "../../lib/core/record/record.ts";
import { Dice } from "../sim/dice.ts";
import { miss, nextOf } from "./lane.ts";
import { changesNothing, Disagreement, describe, Referee, type Request } from "./referee.ts";
import { mayRefuse } from "./refusals.ts";
import { drawEdit, drawMessage, type Fields, START_MS } from "./requests.ts";
import { snapshotOf } from "./snapshot.ts";

// One message's life in the product's pure core, with the oracle beside it. A pause is time that passes with no claim.

const pull = { pull: true, retry: { attempts: 3, backoff: "1m" } };
const CONFIGS = [{ a: pull }, { a: pull, b: pull }].map((subscriptions) =>
  parseConfig({ topics: { t: { retention: "7d", subscriptions } } }),
);
const OUTCOMES = {
  done: { kind: "done" },
  retry: { kind: "retry", error: "No." },
  later: { kind: "retry", error: "Later.", delay: "4h" },
  snooze: { kind: "snooze", delay: "1h" },
  fail: { kind: "fail", error: "Never." },
};

export interface Tally {
  edits: number;
  attempts: number;
}

/** Throws a Disagreement. */
export function runSequence(seed: number, tally: Tally, trace?: (line: string) => void): void {
  const dice = new Dice(seed);
  const config = CONFIGS[seed % 2];
  const [topic] = config.topics;
  const names = topic.subscriptions.map(({ name }) => name);
  const sent: Fields[] = [];
  let nowMs = START_MS;
  let writes = 0;
  let record: MessageRecord | undefined;
  let referee: Referee;

  function run(command: Command, request?: Request, clockMs = nowMs) {
    const decision = decide("m", record, command, { config, topic, nowMs: clockMs, nonce: `${++writes}`, jitter: 0.5 });
    trace?.(`${new Date(clockMs).toISOString()} ${spelled(command)}: ${decision.refusal?.message ?? decision.kind}`);
    if (decision.kind !== "write") return decision;
    record = decision.message;
    const after = snapshotOf(record);
    trace?.(
      names
        .map((name) => `      ${name}: ${after.deliveries[name].state}, ${describe(after.deliveries[name])}`)
        .join("\n"),
    );
    if (!referee) referee = new Referee(after, request as Request);
    else referee.follow(after, decision.events, request);
    return decision;
  }

  function ask(request: Request): void {
    const { kind, fields } = request;
    const clockMs = nowMs - (dice.chance(0.05) ? 1000 : 0);
    const decision = run(request as Command, request, clockMs);
    tally.edits += 1;
    if (decision.kind === "refused") {
      const isAllowed = () => mayRefuse(REFUSAL_STATUS[decision.refusal.code], referee?.message, request, clockMs);
      if (isAllowed()) return;
      // It was judged by what time had done to the message, which a refusal does not store.
      for (const subscription of record ? names : []) run({ kind: "maintain", subscription }, undefined, clockMs);
      if (isAllowed()) return;
      throw new Disagreement("answer", `a ${kind} was refused: ${decision.refusal.message}`);
    }
    if (kind === "create" || kind === "put") sent.push(fields);
    if (kind === "redrive" && !changesNothing(referee.message, referee.snapshot, request, clockMs)) {
      throw new Disagreement("lost", "a redrive left a retry waiting");
    }
    if (decision.kind === "write" && decision.events.some(([, , subscription]) => !subscription)) return;
    if (!changesNothing(referee.message, referee.snapshot, request, clockMs)) {
      throw new Disagreement("lost", `a ${kind} changed nothing, although the rule says that it does`);
    }
  }

  /** Ends the subscription's attempt, or starts one if it is due. */
  function work(subscription: string, outcome: keyof typeof OUTCOMES): void {
    const { leaseId, nextAtMs } = referee.snapshot.deliveries[subscription];
    const lane = referee.message.lanes[subscription];
    if (leaseId) run({ kind: "finish", subscription, leaseId, outcome: OUTCOMES[outcome] });
    const deaths = record.deliveries.find((each) => each.subscription === subscription).deaths;
    if (deaths || record.isDiscarding) {
      run({ kind: "maintain", subscription, reported: deaths?.map(deathId), discardedMs: record.cancelledAtMs });
    }
    if (leaseId || !nextOf(lane) || nextAtMs > nowMs) return;
    if (nowMs <= referee.message.schedule.expiresAt) miss(lane, referee.message.schedule, nowMs);
    run({ kind: "claim", subscription, claim: { leaseMs: 5 * HOUR_MS, holder: "pull" } });
    tally.attempts += lane.running ? 1 : 0;
  }

  function nextMs(): number {
    const pending = names.filter((name) => nextOf(referee.message.lanes[name]));
    return Math.min(...pending.map((name) => referee.snapshot.deliveries[name].nextAtMs));
  }

  while (!record) ask({ kind: "create", fields: drawMessage(dice, nowMs) });
  const drawOutcome = () => dice.weighted({ done: 6, retry: 2, later: 1, snooze: 0.5, fail: 1 });
  for (let left = dice.between(3, 12); left > 0 && nowMs < (record.keepUntilMs ?? Infinity); left--) {
    const { schedule, lanes } = referee.message;
    const isCancelled = lanes.a.stopped === "cancelled";
    const step = dice.weighted({
      edit: 8,
      cancel: isCancelled ? 0 : 1.5,
      fire: 1,
      redrive: lanes.a.stopped ? 1 : 0.3,
      pause: 3,
      work: 6,
    });
    if (step === "edit")
      ask(drawEdit(dice, nowMs, schedule, sent, lanes[dice.pick(names)].open[0]?.atMs ?? schedule.startMs));
    else if (step === "pause")
      nowMs += dice.pick([MINUTE_MS, 3 * HOUR_MS, 3 * HOUR_MS, 12 * HOUR_MS, 27 * HOUR_MS, 48 * HOUR_MS]);
    else if (step !== "work") ask({ kind: step, fields: {} });
    else {
      if (!names.some((name) => lanes[name].running) && nextMs() < Infinity) nowMs = Math.max(nowMs, nextMs());
      for (const name of names)
        for (let turns = dice.pick([0, 1, 2, 2, 2]); turns > 0; turns--) work(name, drawOutcome());
    }
  }
  // Whatever is still owed must now fire, and nothing else.
  for (let rounds = 0; nextMs() < Infinity; rounds++) {
    if (rounds > 200) throw new Disagreement("lost", "it never finishes");
    if (!names.some((name) => referee.snapshot.deliveries[name].leaseId)) nowMs = Math.max(nowMs, nextMs());
    for (const name of names) work(name, "done");
  }
}

function spelled(command: Command): string {
  const isTime = (key: string) => ["at", "until", "expiresAt"].includes(key);
  const spell = (key: string, value: unknown) => {
    if (isTime(key) && typeof value === "number") return new Date(value).toISOString();
    return typeof value === "string"
      ? value.replace(/^\d+ms$/, (ms) => `${Number.parseInt(ms, 10) / HOUR_MS}h`)
      : value;
  };
  const detail = command.fields ?? command.outcome?.kind;
  return [command.kind, command.subscription, detail && JSON.stringify(detail, spell)].filter(Boolean).join(" ");
}
