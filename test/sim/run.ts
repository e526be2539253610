import { checkAftermath } from "./aftermath.ts";
import { ApiClient, viewIn } from "./api-client.ts";
import { deadlineOf, noteRecoveries, workersAwayMs } from "./bound.ts";
import { Caller } from "./callers.ts";
import { strike } from "./disasters.ts";
import { checkErased } from "./erasing.ts";
import { releaseStrictGroups } from "./group-operator.ts";
import { EFFECTS_TABLE } from "./handlers.ts";
import { startEventSource, tickForever } from "./lambdas.ts";
import { listDead } from "./list-dead.ts";
import { check } from "./model/check.ts";
import type { Violation } from "./model/history.ts";
import { operate } from "./operator.ts";
import { countUnfinished, nextBusyMs } from "./pending.ts";
import { startProducers } from "./producers.ts";
import { PASSING, TOPIC } from "./scenario.ts";
import { pullForever } from "./workers.ts";
import { type RunOptions, World } from "./world.ts";

/** Far more than any run needs: past it, something is going round in circles. */
const MAX_STEPS = 500_000;

export interface Run {
  seed: number;
  viaHttp: boolean;
  /** Ids for which a write was acknowledged. */
  messages: number;
  writes: number;
  attempts: number;
  faults: Record<string, number>;
  violations: Violation[];
}

export async function runSeed(seed: number, options: RunOptions = {}): Promise<Run> {
  const world = new World(seed, options);
  options.trace?.(JSON.stringify(world.scenario));
  try {
    await world.clock.finish(Promise.race([live(world), world.failure]), MAX_STEPS);
  } catch (error) {
    world.violations.push({ breach: "answer", detail: error instanceof Error ? `${error.stack}` : String(error) });
  }
  const replicas = world.regions.flatMap((region) => [...region.replicas.values()]);
  if (replicas.length > 0) world.faults["write conflict"] = replicas.reduce((sum, { conflicts }) => sum + conflicts, 0);
  const writes = [...world.history.writes.values()];
  return {
    seed,
    viaHttp: world.scenario.viaHttp,
    messages: writes.filter((ofId) => ofId.some(({ view }) => view)).length,
    writes: writes.flat().length,
    attempts: world.history.attempts.length,
    faults: world.faults,
    violations: world.violations,
  };
}

async function live(world: World): Promise<void> {
  const { scenario, history, clock } = world;
  const effects = world.aws.database.createUserTable(EFFECTS_TABLE, ["key", "attempt"]);
  const api = new ApiClient(world);
  const wakeAll = startConsumers(world, api);
  world.spawn(tickForever(world));

  const callers = Array.from({ length: scenario.ids }, () => new Caller(world, api).run());
  const called = world.spawn(Promise.all([...callers, ...startProducers(world, api)]));
  await Promise.all([strike(world, wakeAll), operate(world, api), clock.sleep(scenario.busyMs + scenario.farMs / 2)]);
  world.isStormy = false;
  world.trace?.("the faults stop");
  const indexIsWholeMs = world.nowMs + scenario.weather.indexLagMs;
  noteRecoveries(world, countUnfinished(world));
  await called;

  const awayMs = workersAwayMs(world);
  const byMs = deadlineOf(world, countUnfinished(world));
  const workersByMs = deadlineOf(world, countUnfinished(world), awayMs);
  if (awayMs > 0) {
    world.trace?.(`the pull workers are away for ${awayMs} ms`);
    await finishBy(world, api, byMs, "workers");
  }
  await finishBy(world, api, workersByMs);
  world.isOver = true;
  await clock.sleep(indexIsWholeMs - world.nowMs);

  const [dead] = await Promise.all([
    listDead(api),
    ...[...history.writes.keys()].map((id) => readFinal(world, api, id)),
  ]);
  history.listedDead = new Set(dead.map(({ id }) => id));
  checkErased(world);
  history.effects = effects.items().map(({ key, attempt }) => ({ key: `${key?.S}`, attempt: Number(attempt?.N) }));
  world.violations.push(...check(history));
  if (world.violations.length === 0) await checkAftermath(world, api);
}

async function finishBy(world: World, api: ApiClient, byMs: () => number, excused?: string): Promise<void> {
  const { clock, scenario } = world;
  while (countUnfinished(world) > 0 && world.nowMs < byMs()) {
    await releaseStrictGroups(world, api);
    const idleMs = scenario.lastsMonths ? Math.min(nextBusyMs(world), byMs()) - world.nowMs : 0;
    await clock.sleep(Math.max(idleMs, scenario.config.sweepEveryMs));
  }
  const left = countUnfinished(world, excused);
  if (left > 0) world.violations.push({ breach: "lost", detail: `${left} records are unfinished after the bound` });
}

function startConsumers(world: World, api: ApiClient): () => void {
  const wakers: (() => void)[] = [];
  // Enough that a message never waits for one.
  const pullWorkers = world.scenario.size === "small" ? 2 : 6;
  for (const region of world.regions) {
    wakers.push(startEventSource(world, region, TOPIC, world.scenario.passing));
    for (const topic of world.scenario.config.topics) {
      for (const each of topic.subscriptions.filter(({ name }) => name !== PASSING)) {
        if (each.target.kind !== "pull") wakers.push(startEventSource(world, region, topic.name, each));
        else for (let workers = 0; workers < pullWorkers; workers++) world.spawn(pullForever(world, api, region));
      }
    }
  }
  return () => {
    for (const wake of wakers) wake();
  };
}

async function readFinal(world: World, api: ApiClient, id: string): Promise<void> {
  const { status, json } = await api.insist({ route: "get", id });
  world.trace?.(`final ${JSON.stringify({ ...(json as object), payload: undefined })}`);
  if (status === 200) world.history.finals.set(id, viewIn(json));
}
