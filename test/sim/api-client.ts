import { HOUR_MS, SECOND_MS } from "../../lib/base/limits.ts";
import { callDirectly } from "./direct.ts";
import { callOverHttp } from "./http.ts";
import { CRASHED, Pool } from "./instance.ts";
import type { Override, View, Write } from "./model/history.ts";
import type { Region } from "./region.ts";
import { LONGEST_STALL_MS, RENAMED, storedName } from "./scenario.ts";
import type { World } from "./world.ts";

const API_TIMEOUT_MS = 60 * SECOND_MS;

export type Entry = Pick<Write, "kind" | "id" | "fields">;

export type Request =
  | { route: "write" | "prepare"; entry: Entry; key?: string; topic?: string }
  | { route: "batch"; entries: Entry[]; key: string }
  | { route: "get"; id: string; waitMs?: number }
  | { route: "wake"; id: string }
  | { route: "list"; state: "dead"; cursor?: string }
  | {
      route: "bulk";
      action: "cancel" | "redrive" | "erase" | "replay";
      key?: string;
      body: { tag?: string; group?: string; state?: "dead" | "retrying"; cursor?: string };
    }
  | { route: "pause" | "resume"; group?: string }
  | { route: "limits"; group: string; subscription: string; limits: Override["limits"] }
  | { route: "stats" }
  | { route: "receive"; max: number; min: number; leaseMs: number }
  | { route: "extend"; receipt: string; leaseMs: number }
  | { route: "ack" | "nack"; receipt: string; nack?: { error: string; delay?: string; dead: boolean } };

export interface Answer {
  status: number;
  json: unknown;
  batch?: Write["batch"];
  /** For how long faults may have held up the last of its work. */
  heldUpMs?: number;
}

/** The model knows a renamed subscription by its first name. */
export function viewIn(json: unknown): View {
  const view = json as View;
  if (!view.subscriptions[RENAMED.to]) return view;
  const subscriptions = Object.entries(view.subscriptions).map(([name, each]) => [storedName(name), each]);
  return { ...view, subscriptions: Object.fromEntries(subscriptions) };
}

/** The API as callers reach it: any instance may get a request, and any answer may be lost. */
export class ApiClient {
  readonly #world: World;
  readonly #pools: Map<Region, Pool>;
  #batch: { entries: Entry[]; answers: Promise<Answer[]> } | undefined;

  constructor(world: World) {
    this.#world = world;
    this.#pools = new Map(world.regions.map((region) => [region, new Pool(world, region, "api")]));
  }

  /** Undefined if the caller cannot tell whether it happened. */
  async once(request: Request, region = this.#world.pickRegion()): Promise<Answer | undefined> {
    const world = this.#world;
    const instance = this.#pools.get(region)?.take();
    if (!instance) return undefined;
    const { service } = instance;
    const answer = await instance.invoke(API_TIMEOUT_MS, () =>
      world.scenario.viaHttp || request.route === "bulk"
        ? callOverHttp(service, request)
        : callDirectly(service, request),
    );
    if (answer === CRASHED || world.strikes("answer lost", world.scenario.weather.lostAnswer)) return undefined;
    if (answer.status === 500) world.violations.push({ breach: "answer", detail: `${request.route} answered 500` });
    return isTransient(answer) ? undefined : { ...answer, heldUpMs: instance.setbacks.heldUpMs(world.nowMs) };
  }

  /** Sends the same request until it is answered. `onBackOff` is told when the next try will be. */
  async insist(
    request: Request,
    onBackOff?: (untilMs: number) => void,
    first = this.#world.pickRegion(),
  ): Promise<Answer> {
    const world = this.#world;
    if (request.route === "write" && world.strikes("request doubled", world.scenario.isCalm ? 0 : 0.03)) {
      await Promise.all([this.once(request), this.once(request)]);
    }
    const inOrder = [first, ...world.regions.filter((region) => region !== first)];
    const sinceMs = world.nowMs;
    for (let waitMs = 200; ; waitMs = Math.min(2 * waitMs, longestBackOffMs(world, sinceMs))) {
      for (const region of inOrder) {
        const answer = await this.once(request, region);
        if (answer) return answer;
        // A retried fire may find the message due already and write nothing, after which a late first try would still
        // move `dueAt` back by a clock's error. That harms no one, but the model needs to know the due time.
        if (request.route === "write" && request.entry.kind === "fire") await world.clock.sleep(LONGEST_STALL_MS);
        onBackOff?.(world.nowMs);
      }
      const backOffMs = world.dice.between(waitMs / 2, waitMs);
      onBackOff?.(world.nowMs + backOffMs);
      await world.clock.sleep(backOffMs);
    }
  }

  /** Joins the other entries of the next few seconds. */
  async inBatch(entry: Entry): Promise<Answer> {
    this.#batch ??= { entries: [], answers: this.#sendBatchSoon() };
    const { entries, answers } = this.#batch;
    const position = entries.push(entry) - 1;
    return (await answers)[position] as Answer;
  }

  /** Sends the batch again until each of its entries has had an answer. */
  async #sendBatchSoon(): Promise<Answer[]> {
    await this.#world.sleepUpTo(this.#world.scenario.busyMs / 10);
    const request = { route: "batch", entries: this.#batch?.entries ?? [], key: this.#world.dice.token(8) } as const;
    this.#batch = undefined;
    const answers: Answer[] = [];
    for (let isFirstTry = true; ; isFirstTry = false) {
      const answer = await this.insist(request, () => {
        isFirstTry = false;
      });
      const { results } = answer.json as { results: { status: number; message?: object }[] };
      for (const [position, each] of results.entries()) {
        if (answers[position] && !isTransient(answers[position])) continue;
        const batch = isFirstTry ? { key: request.key, position } : undefined;
        answers[position] = { status: each.status, json: each.message ?? each, batch };
      }
      if (!answers.some(isTransient)) return answers;
      await this.#world.sleepUpTo(longestBackOffMs(this.#world));
    }
  }
}

/** Faults can last for months, so a caller who has tried for long tries ever more seldom. */
function longestBackOffMs({ down, nowMs, scenario: { outage } }: World, sinceMs = nowMs): number {
  if (outage && down) return Math.max(2 * SECOND_MS, outage.forMs / 8);
  return Math.max(2 * SECOND_MS, (nowMs - sinceMs - 5 * HOUR_MS) / 8);
}

function isTransient({ status }: { status: number }): boolean {
  return status === 429 || status >= 500;
}
