import { batching } from "../../cdk/batching.ts";
import { CONSUMER_MARGIN_MS, MINUTE_MS } from "../../lib/base/limits.ts";
import { type Config, findSubscription, type SubscriptionConfig } from "../../lib/config/config.ts";
import { sweeperHandler } from "../../lib/lambda/sweeper.ts";
import { consume } from "../../lib/service/consume/push.ts";
import type { Incoming } from "../../lib/service/ports.ts";
import { handlerTarget, noticeTarget } from "./handlers.ts";
import { CRASHED, type Instance, Pool } from "./instance.ts";
import { Load } from "./load.ts";
import type { Attempt } from "./model/history.ts";
import { restWhileIdle } from "./pending.ts";
import type { Region } from "./region.ts";
import { NEIGHBOUR, NOTICE_TOPIC, topicOf } from "./scenario.ts";
import type { World } from "./world.ts";

// What AWS does to set our functions going: the queue's event source, and the tick.

const SWEEPER_TIMEOUT_MS = 2 * MINUTE_MS;
/** With more pointers ready than this, the time that the event source takes to fetch each batch sets the pace. */
const PILED_UP = 20;

/** Answers a function that makes it look at its queue again, for when an outage or a deploy has ended. */
export function startEventSource(
  world: World,
  region: Region,
  topic: string,
  subscription: SubscriptionConfig,
): () => void {
  const { name } = subscription;
  const known = topic === NEIGHBOUR.topic ? NEIGHBOUR.known : name;
  const queue = region.aws.queue(topic, name);
  const hasIt = (config: Config) => config.topics.some((each) => each.name === topic && findSubscription(each, name));
  const pool = new Pool(world, region, "consumers", hasIt);
  const { precision } = topicOf(world.scenario.config);
  const { batchSize, maxConcurrency } = batching(subscription, precision);
  let isPolling = false;
  const load = new Load(world, known, maxConcurrency);

  function poll(): void {
    isPolling = false;
    if (world.down === "everything" || world.down === "queues" || region.down === "queues") return;
    if (world.down === "consumer" && name === "second") return;
    // A deploy that makes batches larger allows fewer invocations.
    const deployed = world.configs.at(-1)?.topics.find((each) => each.name === topic);
    load.lowerTo(batching((deployed && findSubscription(deployed, name)) ?? subscription, precision).maxConcurrency);
    const instance = !load.isFull && pool.take();
    if (!instance) return;
    const pointers = queue.take(world.dice.chance(0.2) ? 1 : batchSize);
    if (pointers.length === 0) return;
    load.add(1);
    instance.onSleep = (ms) => load.noteSleep(ms);
    world.spawn(handle(instance, pointers)).then(() => {
      load.add(-1);
      if (queue.count().ready > 0) wake();
    });
    if (queue.count().ready > 0) wake();
  }

  function wake(): void {
    if (isPolling) return;
    isPolling = true;
    const takesMs = world.dice.between(0, world.scenario.latencyMs);
    if (queue.count().ready > PILED_UP) load.noteFetch(takesMs);
    world.clock.after(takesMs, poll);
  }

  async function handle(instance: Instance, pointers: Incoming[]): Promise<void> {
    instance.isConsumer = true;
    const started: Attempt[] = [];
    const target = topic === NOTICE_TOPIC ? noticeTarget(world) : handlerTarget(world, instance, known, started);
    const bodies = pointers.map(({ body }) => body);
    world.trace?.(`consume at ${[known, region.name].join(" ").trim()}, clock ${instance.skewMs} ms off: ${bodies}`);
    const invokedAtMs = world.nowMs;
    const timeoutMs = subscription.timeoutMs + CONSUMER_MARGIN_MS;
    const kept = await instance.invoke(timeoutMs, () =>
      consume(instance.service.topic(topic), name, target, bodies, instance.nowMs() + timeoutMs),
    );
    if (kept === CRASHED) return;
    // A finish is retried until its lease ends, so a failed call before the timeout is no excuse. The lease runs from
    // the claim, which a frozen process makes long before the handler starts.
    for (const attempt of started) attempt.isInDoubt = instance.cutOffAtMs > invokedAtMs + subscription.timeoutMs;
    const used = pointers.filter((_, position) => !kept.includes(position)).map(({ handle }) => handle);
    if (used.length > 0 && !world.strikes("pointer not deleted", world.scenario.weather.pointer / 4)) {
      await queue.remove(used);
    }
  }

  queue.onReady = wake;
  return wake;
}

export async function tickForever(world: World): Promise<void> {
  const { dice, scenario, clock } = world;
  const [tickFirst, tickSecond] = world.regions.map((region) => tickerIn(world, region));
  const secondLaterMs = tickSecond ? dice.between(0, scenario.config.sweepEveryMs - 1) : 0;
  await world.sleepUpTo(scenario.config.sweepEveryMs);
  while (!world.isOver) {
    tickFirst();
    if (tickSecond) clock.after(secondLaterMs, tickSecond);
    await clock.sleep(scenario.config.sweepEveryMs);
    if (scenario.size !== "large") await restWhileIdle(world);
  }
}

function tickerIn(world: World, region: Region): () => void {
  const { dice, scenario } = world;
  const pool = new Pool(world, region, "sweeper");
  const sweepOnce = () => {
    const instance = pool.take();
    const context = { getRemainingTimeInMillis: () => SWEEPER_TIMEOUT_MS };
    if (instance) world.spawn(instance.invoke(SWEEPER_TIMEOUT_MS, () => sweeperHandler(instance.service)({}, context)));
  };
  return () => {
    const isDown = world.down === "everything" || world.down === "sweeper";
    if (isDown || world.strikes("tick missed", scenario.weather.tick)) return;
    sweepOnce();
    if (world.strikes("tick doubled", scenario.weather.tick)) {
      world.clock.after(dice.between(0, dice.pick([1, 10, 100]) * scenario.latencyMs), sweepOnce);
    }
  };
}
