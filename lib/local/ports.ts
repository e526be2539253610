import { clock, random } from "../aws/system.ts";
import { dynamoTable } from "../aws/table.ts";
import { CONSUMER_MARGIN_MS, SECOND_MS } from "../base/limits.ts";
import { type Config, type SubscriptionConfig, sharesRate } from "../config/config.ts";
import { secretEnvOf } from "../config/kinds/target.ts";
import { SHARED_RATES_TABLE } from "../config/rate.ts";
import type { Ports, Queue } from "../service/ports.ts";
import { isProbePointer } from "../service/probes/probe-pointer.ts";
import type { Backend } from "./backend.ts";
import { createTable, queueName, tableName } from "./resources.ts";

export interface Listeners {
  emit: Ports["emit"];
  /** A pointer is on its way to the subscription, and arrives after `delayMs`. */
  expect(topic: string, subscription: string, delayMs: number): void;
}

export async function createPorts(backend: Backend, config: Config, { emit, expect }: Listeners): Promise<Ports> {
  const queues = new Map<string, Queue>();
  const hasTtl = backend.endpoint !== undefined && !config.regions;
  for (const { name: topic, subscriptions } of config.topics) {
    await createTable(backend, tableName(topic), { hasTtl });
    for (const subscription of subscriptions) {
      const name = queueName(topic, subscription.name);
      const queue = await backend.pointerQueue(name, visibilitySeconds(subscription));
      queues.set(
        name,
        announcing(queue, (delayMs) => expect(topic, subscription.name, delayMs)),
      );
    }
  }
  if (config.topics.some(({ subscriptions }) => subscriptions.some(sharesRate))) {
    await createTable(backend, tableName(SHARED_RATES_TABLE), { hasTtl });
  }
  return {
    table: (topic) => dynamoTable(backend.dynamo, tableName(topic), { transactions: backend.endpoint !== undefined }),
    queue(topic, subscription) {
      const queue = queues.get(queueName(topic, subscription));
      if (!queue) throw new Error(`The config has no subscription ${subscription} of ${topic}.`);
      return queue;
    },
    async secret(topic, subscription) {
      const { subscriptions = [] } = config.topics.find(({ name }) => name === topic) ?? {};
      const target = subscriptions.find(({ name }) => name === subscription)?.target;
      return target && process.env[secretEnvOf(target) ?? ""];
    },
    region: backend.region?.name,
    clock,
    random,
    emit,
  };
}

function announcing(queue: Queue, onSend: (delayMs: number) => void): Queue {
  return {
    send(entries) {
      for (const { body, delaySeconds } of entries) if (!isProbePointer(body)) onSend(delaySeconds * SECOND_MS);
      return queue.send(entries);
    },
    receive: (...poll) => queue.receive(...poll),
    remove: (handles) => queue.remove(handles),
    depth: () => queue.depth(),
  };
}

function visibilitySeconds({ target, timeoutMs }: SubscriptionConfig): number {
  return Math.ceil(((target.kind === "pull" ? 0 : timeoutMs) + CONSUMER_MARGIN_MS) / SECOND_MS);
}
