import { describeError } from "../base/errors.ts";
import { SECOND_MS } from "../base/limits.ts";
import type { SubscriptionConfig } from "../config/config.ts";
import { consumerHandler } from "../lambda/consumer.ts";
import type { Target } from "../service/ports.ts";
import type { Service } from "../service/service.ts";
import { HandlerError } from "../targets/handler/bundling/handler-error.ts";
import type { Backend } from "./backend.ts";
import { faultReporter } from "./faults.ts";
import { type HandlerOptions, LocalHandlers, type OpenHandler } from "./local-handlers.ts";
import { type Feed, Poller } from "./poller.ts";
import { openRemoteTarget } from "./remote-targets.ts";
import { SwappableTarget } from "./swappable-target.ts";

/** A handler's first process starts this long before its first pointer arrives. */
const WARM_AHEAD_MS = 3 * SECOND_MS;

/** What a subscription's target was made from. A handler is kept through a reload while this holds. */
interface Origin {
  settings: string;
  files: string[];
  /** The last edit of these files did not load, so the handler has its code from before. */
  isBroken?: true;
}

interface Consumer {
  target: SwappableTarget;
  poller: Poller;
  origin: Origin;
}

/** A subscription as it is to be. Without a `target`, it keeps the one that it has. */
interface Planned {
  topic: string;
  subscription: SubscriptionConfig;
  origin: Origin;
  target?: Target;
  note?: string | undefined;
  /** What became of its handler, in a reload. */
  news?: HandlerNews;
}

interface Reload {
  hasChanged: (file: string) => boolean;
  /** By what has changed. */
  trials: Map<string, Promise<void>>;
}

export interface HandlerNews {
  /** As `topic/subscription`. */
  name: string;
  /** Why it keeps its last good code. */
  error?: string;
}

export interface Plan {
  notes: string[];
  news: HandlerNews[];
  /** Puts it into effect. */
  apply(): void;
  discard(): Promise<unknown>;
}

/** The pollers and targets of all push subscriptions. */
export class Consumers {
  readonly #backend: Backend;
  readonly #handlers: LocalHandlers;
  /** By `topic/subscription`. */
  readonly #current = new Map<string, Consumer>();
  /** No longer in the config, but still finishing attempts. */
  readonly #leaving = new Set<Consumer>();

  constructor(backend: Backend, options: HandlerOptions) {
    this.#backend = backend;
    this.#handlers = new LocalHandlers(backend.scratch, options);
  }

  files(): string[] {
    return [...this.#current.values()].flatMap(({ origin }) => origin.files);
  }

  /** Opens what `service` needs, and changes nothing yet. Throws if a new subscription's target cannot be opened. */
  async plan(service: Service, root: string, hasChanged: (file: string) => boolean): Promise<Plan> {
    const reload: Reload = { hasChanged, trials: new Map() };
    const results = await Promise.allSettled(
      service.config.topics.flatMap(({ name, subscriptions }) =>
        subscriptions.map((subscription) => this.#planOne(service, root, name, subscription, reload)),
      ),
    );
    const planned = results.flatMap((result) => (result.status === "fulfilled" && result.value) || []);
    const discard = () => Promise.all(planned.map(({ target }) => target?.close?.()));
    const failure = results.find((result) => result.status === "rejected");
    if (failure) {
      await discard();
      throw failure.reason;
    }
    return {
      notes: planned.flatMap((each) => (each.note ? `${shownName(each.topic, each.subscription)} ${each.note}` : [])),
      news: planned.flatMap(({ news }) => news ?? []),
      apply: () => this.#apply(service, planned),
      discard,
    };
  }

  expect(topic: string, subscription: string, delayMs: number): void {
    this.#current.get(`${topic}/${subscription}`)?.target.warmWithin(delayMs - WARM_AHEAD_MS);
  }

  /** Takes no more pointers, and settles once those that were taken are dealt with. */
  stop(): Promise<unknown> {
    return Promise.all([...this.#current.values(), ...this.#leaving].map(({ poller }) => poller.stop()));
  }

  interrupt(): Promise<unknown> {
    return Promise.all([...this.#current.values(), ...this.#leaving].map(({ target }) => target.close()));
  }

  async #planOne(
    service: Service,
    root: string,
    topic: string,
    subscription: SubscriptionConfig,
    { hasChanged, trials }: Reload,
  ): Promise<Planned | undefined> {
    const { name, publicName, target: config, environment, bundling } = subscription;
    if (config.kind === "pull") return undefined;
    const settings = JSON.stringify([config, environment, bundling, publicName]);
    const planned = { topic, subscription, origin: { settings, files: [] } };
    if (config.kind !== "handler") {
      const context = { backend: this.#backend, topic: service.topic(topic), subscription: name };
      return { ...planned, ...(await openRemoteTarget(config, context)) };
    }

    const running = this.#current.get(`${topic}/${name}`);
    const last = running?.origin;
    if (last?.settings === settings && !last.files.some(hasChanged)) return { ...planned, origin: last };
    const news = { name: shownName(topic, subscription) };
    let files = last?.files ?? [];
    try {
      const opened = await this.#handlers.open(root, config.path, topic, subscription);
      files = opened.files;
      const change = JSON.stringify(
        last?.settings === settings && !last.isBroken ? last.files.filter(hasChanged) : news,
      );
      if (running) await loadOrClose(opened, running.target.isInUse, () => tryOnce(trials, change, opened));
      return { ...planned, origin: { settings, files }, target: opened.target, ...(last && { news }) };
    } catch (error) {
      if (!last) throw error;
      const places = error instanceof HandlerError ? error.places : [];
      const origin: Origin = { settings, files: [...new Set([...files, ...places])], isBroken: true };
      return {
        ...planned,
        origin,
        news: { ...news, error: error instanceof Error ? error.message : describeError(error) },
      };
    }
  }

  #apply(service: Service, planned: Planned[]): void {
    const gone = new Map(this.#current);
    for (const each of planned) {
      const key = `${each.topic}/${each.subscription.name}`;
      gone.delete(key);
      this.#current.set(key, this.#startOrUpdate(service, each, this.#current.get(key)));
    }
    for (const [key, consumer] of gone) {
      this.#current.delete(key);
      void this.#seeOff(consumer);
    }
  }

  #startOrUpdate(service: Service, planned: Planned, running: Consumer | undefined): Consumer {
    const { topic, subscription, origin } = planned;
    const { name, publicName = name } = subscription;
    const where = { topic, subscription: publicName };
    const target = running?.target ?? new SwappableTarget(planned.target as Target);
    if (running && planned.target) target.swap(planned.target);
    // Shows a secret that is not set before the first message meets it.
    if (planned.target && subscription.target.kind !== "handler")
      target.warm().catch(faultReporter(service, { during: "start-up", ...where }));

    const { claimAheadMs } = service.topic(topic);
    const feed: Feed = { subscription, claimAheadMs, consumer: consumerHandler(service, topic, name, target) };
    running?.poller.update(feed);
    const onFault = faultReporter(service, { during: "poll", ...where });
    return { target, origin, poller: running?.poller ?? new Poller(service.ports.queue(topic, name), feed, onFault) };
  }

  async #seeOff(consumer: Consumer): Promise<void> {
    this.#leaving.add(consumer);
    await consumer.poller.stop();
    await consumer.target.close();
    this.#leaving.delete(consumer);
  }
}

/** New code takes the place of the old only once it has loaded. */
async function loadOrClose({ target }: OpenHandler, isInUse: boolean, tryLoading: () => Promise<void>): Promise<void> {
  try {
    await (isInUse ? target.warm?.() : tryLoading());
  } catch (error) {
    await target.close?.();
    throw error;
  }
}

/** Of the idle handlers that one change reaches, the first to load stands for the rest. */
function tryOnce(trials: Reload["trials"], change: string, { tryLoading }: OpenHandler): Promise<void> {
  const trial = trials.get(change)?.catch(tryLoading) ?? tryLoading();
  trials.set(change, trial);
  return trial;
}

function shownName(topic: string, { name, publicName = name }: SubscriptionConfig): string {
  return `${topic}/${publicName}`;
}
