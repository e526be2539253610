import { Refusal } from "../base/errors.ts";
import { HOUR_MS, MINUTE_MS } from "../base/limits.ts";
import { type Config, publicNameOf, type SubscriptionConfig, type TopicConfig } from "../config/config.ts";
import type { Crowds } from "../core/lines/crowds.ts";
import type { GroupSettings } from "../core/lines/limits.ts";
import type { Ask, Grant } from "../core/lines/line.ts";
import { cut, type RuleContext } from "../core/record/draft.ts";
import type { Side } from "../core/record/regions.ts";
import type { ServiceEvent } from "./events.ts";
import type { Ports, Table } from "./ports.ts";
import type { TopicState } from "./store/format.ts";
import { globalTable } from "./store/global-table.ts";

/** Sizes and thresholds. No promise rests on them; tests shrink them so that small runs reach the deep paths. */
export interface Tuning {
  /** Index entries per query in a sweep. */
  pageSize: number;
  /** A queue with fewer pointers than this is keeping up, so what is overdue was probably lost. */
  shallowDepth: number;
  /** The most that one sweep re-sends to such a queue. */
  topUp: number;
  /** Any other queue is filled up to this depth… */
  deepDepth: number;
  /** …and past it still gets this many a sweep, since a lost pointer may hide in a backlog. */
  trickle: number;
  /** Pages per shard that one repair pass reads. */
  repairPages: number;
  /** Busy lines per shard that one repair pass looks into. */
  repairLines: number;
  /** How long a subscription must have been missing from the config to be retired: longer than a deploy takes. */
  retireAfterMs: number;
  /** How often the sweep looks for spare lookups. */
  pruneEveryMs: number;
  /** Matches of a tag that are read and sorted together, at the least. */
  tagWindow: number;
  /** Where a count gives up, and answers with a lower bound. */
  countLimit: number;
}

const FIRST_LAG_MS = { oneRegion: 150, twoRegions: 400 };

const DEFAULT_TUNING: Tuning = {
  pageSize: 1000,
  shallowDepth: 100,
  topUp: 5000,
  deepDepth: 1000,
  trickle: 100,
  repairPages: 10,
  repairLines: 500,
  retireAfterMs: 15 * MINUTE_MS,
  pruneEveryMs: HOUR_MS,
  tagWindow: 500,
  countLimit: 5000,
};

/** One process's view of a deployment. It holds only caches, so any number may run at once. */
export interface Service {
  readonly config: Config;
  readonly ports: Ports;
  readonly tuning: Tuning;
  readonly side: Side;
  /** Refuses a name that is not in the config. */
  topic(name: string): Topic;
  /** Set where this is the only process: a lease whose id lacks the prefix died with an earlier one. */
  onlyProcess?: { leasePrefix: string; sinceMs: number };
}

export interface Topic extends TopicConfig {
  readonly service: Service;
  readonly ports: Ports;
  readonly table: Table;
  cachedState?: { state: Promise<TopicState>; readAtMs: number };
  cachedSettings?: { byGroup: Map<string, Promise<GroupSettings>>; sinceMs: number };
  shardsRaised: { pending?: Promise<unknown>; waiting?: Promise<unknown> };
  /** The last rank that this process gave a write. */
  lastRank: number;
  crowds: Crowds;
  /** How long this process allows from spending a rate to starting the attempt. It learns that as it goes. */
  startLagMs: number;
  /** By subscription: the way in which this process asks for its rate, and the attempts that it has room for. */
  rateAsks: Map<string, (ask: Ask) => Promise<Grant>>;
  seats: Map<string, { free: number; waiting: { count: number; resume(): void }[] }>;
  /** By pull subscription: the pointers received since this process last noted that workers are there. */
  received: Map<string, { count: number; notedAtMs: number }>;
}

export function createService(config: Config, ports: Ports, tuning: Partial<Tuning> = {}): Service {
  const topics = new Map<string, Topic>();
  const service: Service = {
    config,
    ports,
    tuning: { ...DEFAULT_TUNING, ...tuning },
    side: config.regions && ports.region === config.regions.active[1] ? 1 : 0,
    topic(name) {
      const topic = topics.get(name) ?? openTopic(service, name);
      topics.set(name, topic);
      return topic;
    },
  };
  return service;
}

function openTopic(service: Service, name: string): Topic {
  const config = named(service.config.topics, name, "topic");
  const ports = withPublicNames(service.ports, config);
  const caches = {
    shardsRaised: {},
    lastRank: 0,
    crowds: new Map(),
    rateAsks: new Map(),
    seats: new Map(),
    received: new Map(),
  };
  const startLagMs = FIRST_LAG_MS[service.config.regions ? "twoRegions" : "oneRegion"];
  const table = service.config.regions ? globalTable(ports.table(name), ports) : ports.table(name);
  return { ...config, service, ports, table, startLagMs, ...caches };
}

/** Logs and metrics know a renamed subscription by its new name. */
function withPublicNames(ports: Ports, topic: TopicConfig): Ports {
  if (!topic.subscriptions.some(({ publicName }) => publicName)) return ports;
  const renamed = (event: ServiceEvent): ServiceEvent => {
    if (event.type === "swept") {
      const queues = Object.entries(event.queues).map(([name, depth]) => [publicNameOf(topic, name), depth]);
      return { ...event, queues: Object.fromEntries(queues) };
    }
    const name = "subscription" in event ? event.subscription : undefined;
    return name === undefined ? event : ({ ...event, subscription: publicNameOf(topic, name) } as ServiceEvent);
  };
  return { ...ports, emit: (event) => ports.emit(renamed(event)) };
}

export function subscriptionOf(topic: Topic, name: string): SubscriptionConfig {
  return named(topic.subscriptions, name, "subscription");
}

function named<T extends { name: string; publicName?: string }>(
  all: readonly T[],
  name: string,
  noun: "topic" | "subscription",
): T {
  const found = all.find((each) => each.name === name);
  if (found) return found;
  const names = all.map((each) => each.publicName ?? each.name).join(", ");
  throw new Refusal(
    `unknown-${noun}`,
    `There is no ${noun} ${JSON.stringify(cut(name, 80))}. The config has: ${names}.`,
  );
}

/** For reading. A write fills in the nonce and the jitter. */
export function ruleContextOf(topic: Topic, nonce = "", jitter = 0): RuleContext {
  const { config, side } = topic.service;
  return { config, topic, nowMs: topic.ports.clock.nowMs(), nonce, jitter, side };
}

export async function sleepUntil({ clock }: Ports, atMs: number): Promise<void> {
  // A timer may fire a little early, and a clock may be set back.
  while (clock.nowMs() < atMs) await clock.sleep(atMs - clock.nowMs());
}
