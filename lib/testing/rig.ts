import { LAMBDA_MAX_RUN_MS } from "../base/limits.ts";
import type { Config } from "../config/config.ts";
import type { ConfigInput } from "../config/schema.ts";
import { readConfig } from "../http/check-config.ts";
import { type MemoryPorts, memoryPorts } from "../memory/ports.ts";
import { seededRandom } from "../memory/random.ts";
import { tolerate } from "../service/errors.ts";
import type { ServiceEvent } from "../service/events.ts";
import { applySchedules } from "../service/operations/declared/sync.ts";
import type { Random } from "../service/ports.ts";
import type { Service, Topic, Tuning } from "../service/service.ts";
import { readState } from "../service/store/topic-state.ts";
import { look } from "../service/sweep/repair-lines.ts";
import { forwardNow, sweep } from "../service/sweep/sweep.ts";
import { shift } from "../time/calendar.ts";
import { parseDuration } from "../time/duration.ts";
import { parseInstant } from "../time/instant.ts";
import { type AttemptRecord, Attempts } from "./attempts.ts";
import type { Consumer } from "./consumer.ts";
import { consumerName, deploy } from "./deployment.ts";
import { checkHandlers, type Handlers } from "./handlers.ts";
import { ORIGIN } from "./own-client.ts";
import { type Machinery, Pump } from "./pump.ts";
import { type Tick, Ticks } from "./ticks.ts";

/** Endpoints are encrypted under it. Nothing is signed, since nothing is sent. */
const SECRET = "a-master-secret-for-tests";
const DEFAULT_HANG_AFTER_MS = 2000;
const SWEEPER = consumerName("", "");

export interface RigOptions {
  config: ConfigInput;
  handlers?: Handlers | undefined;
  now?: Date | string;
  root?: string;
  hangAfterMs?: number;
  shuffle?: number | undefined;
  tuning?: Partial<Tuning>;
  /** Runs the idle ticks too. */
  everyTick?: boolean;
  /** In place of each topic's own. */
  compact?: boolean;
  emit?: (event: ServiceEvent) => void;
}

/** The test service's insides. To inject a fault, replace a method of one of the ports' tables or queues. */
export interface Rig {
  ports: MemoryPorts;
  attempts: AttemptRecord[];
  fetch(input: string | URL | Request, init?: RequestInit): Promise<Response>;
  advance(duration: string): Promise<void>;
  advanceTo(time: Date | string): Promise<void>;
  sleep(duration: string): Promise<void>;
  /** The service of the config that is deployed. */
  deployed(): Service;
  /** Starts new processes on the same tables and queues. Attempts that are running go on. */
  redeploy(config: ConfigInput, handlers?: Handlers): Promise<void>;
  /** Stops one consumer, or with no arguments the ticks. Answers a function that starts it again. */
  stop(topic?: string, subscription?: string): () => void;
  /** One sweep, beside those of the ticks. */
  sweep(): Promise<void>;
}

export async function createRig(options: RigOptions): Promise<Rig> {
  const emit = (event: ServiceEvent) => {
    if (event.type === "request" || event.type === "fault") ticks.noteActivity();
    if (event.type === "swept") ticks.noteSweep(event);
    options.emit?.(event);
  };
  const ports = { ...memoryPorts({ nowMs: instantOf(options.now ?? new Date()), emit }), secret: async () => SECRET };
  const { clock } = ports;
  const attempts = new Attempts(clock, ({ path, ...init }) => fetchApi(path, init as RequestInit));
  const ticks = new Ticks(ports, options.everyTick === true);
  const stopped = new Set<string>();
  const shuffler = options.shuffle === undefined ? undefined : seededRandom(options.shuffle);
  const surroundings = { shuffler, ports, attempts, root: options.root ?? process.cwd(), tuning: options.tuning };
  const config = await configOf(options.config, options);
  checkHandlers(options.handlers ?? {}, config);
  let deployment = deploy(config, options.handlers ?? {}, surroundings);
  ticks.follow(deployment.service);

  const sweepNow = (topics?: Topic[]) => sweep(deployment.service, clock.nowMs() + LAMBDA_MAX_RUN_MS, topics);
  const forwardOnly = (topic: Topic) =>
    tolerate(topic, { during: "sweep" }, async () =>
      forwardNow(topic, await readState(topic), clock.nowMs() + LAMBDA_MAX_RUN_MS, true),
    );
  const lookOnly = ({ topic, line }: Tick["toLookAt"][number]) =>
    tolerate(topic, { during: "sweep" }, async () => {
      if ((await look(topic, line)).stalledSinceMs !== undefined) ticks.noteActivity();
    });
  const machinery: Machinery = {
    poll() {
      const ready: Consumer[] = [];
      for (const [name, consumer] of deployment.consumers) {
        if (consumer.hasWork && !stopped.has(name)) ready.push(consumer);
      }
      return inAnyOrder(ready, shuffler).flatMap((consumer) => consumer.poll());
    },
    nextTickMs: (quietUntilMs, endMs) => (stopped.has(SWEEPER) ? Infinity : ticks.nextMs(quietUntilMs, endMs)),
    async tick(endMs) {
      const { toSweep, toForward, toLookAt } = ticks.take(endMs);
      await Promise.all([sweepNow(toSweep), ...toForward.map(forwardOnly), ...toLookAt.map(lookOnly)]);
    },
  };
  const pump = new Pump(clock, attempts, machinery, options.hangAfterMs ?? DEFAULT_HANG_AFTER_MS);
  async function fetchApi(input: string | URL | Request, init?: RequestInit): Promise<Response> {
    const request = new Request(input instanceof Request ? input : new URL(input, ORIGIN), init);
    return attempts.waitFor(pump.serve(Promise.resolve(deployment.api.fetch(request))));
  }
  const after = (duration: string) => shift(clock.nowMs(), parseDuration(withUnit(duration)), 1);
  if (config.topics.some(({ schedules }) => schedules?.length)) await pump.serve(applySchedules(deployment.service));

  return {
    ports,
    attempts: attempts.records,
    fetch: fetchApi,
    advance: async (duration) => pump.advanceTo(after(duration)),
    async advanceTo(time) {
      const atMs = instantOf(time);
      if (atMs >= clock.nowMs()) return pump.advanceTo(atMs);
      throw new RangeError(`The clock cannot go back: it is already ${new Date(clock.nowMs()).toISOString()}.`);
    },
    sleep: async (duration) => attempts.waitFor(clock.sleep(after(duration) - clock.nowMs())),
    deployed: () => deployment.service,
    async redeploy(next, handlers = options.handlers ?? {}) {
      deployment = deploy(await configOf(next, options), handlers, surroundings);
      ticks.follow(deployment.service, { isRedeploy: true });
    },
    stop(topic = "", subscription = "") {
      stopped.add(consumerName(topic, subscription));
      return () => {
        stopped.delete(consumerName(topic, subscription));
        ticks.noteActivity();
      };
    },
    sweep: () => pump.serve(sweepNow()),
  };
}

async function configOf(input: ConfigInput, { compact }: RigOptions): Promise<Config> {
  const config = await readConfig(input);
  return { ...config, topics: config.topics.map((topic) => ({ ...topic, compact: compact ?? topic.compact })) };
}

function inAnyOrder<T>(items: T[], shuffler: Random | undefined): T[] {
  if (!shuffler) return items;
  const placed = items.map((item) => ({ item, place: shuffler.fraction() }));
  return placed.sort((a, b) => a.place - b.place).map(({ item }) => item);
}

function instantOf(time: Date | string): number {
  return time instanceof Date ? parseInstant(time.toISOString()) : parseInstant(time);
}

/** Fake timers count in milliseconds and the API in seconds, so a bare number would be a guess. */
function withUnit(duration: unknown): string {
  if (typeof duration === "string" && Number.isNaN(Number(duration))) return duration;
  throw new TypeError(`Give a duration as text with a unit, such as "90s", not ${JSON.stringify(duration)}.`);
}
