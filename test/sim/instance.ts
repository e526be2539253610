import { SECOND_MS } from "../../lib/base/limits.ts";
import type { Config } from "../../lib/config/config.ts";
import { LimitExceeded } from "../../lib/memory/aws-limits.ts";
import type { Key } from "../../lib/service/ports.ts";
import { createService, type Service } from "../../lib/service/service.ts";
import { isRecord } from "../../lib/service/store/format.ts";
import { faultyPorts } from "./faulty-ports.ts";
import type { Region, Role } from "./region.ts";
import { LONGEST_STALL_MS } from "./scenario.ts";
import { Setbacks } from "./setbacks.ts";
import type { World } from "./world.ts";

export const CRASHED = Symbol("crashed");

const STARVED_AFTER_RACES = 5;

function ignore(): void {}

export interface Call<T> {
  to: "table" | "queues";
  effect: () => Promise<T>;
  /** What the SDK does when an answer is lost: it makes the same call again. */
  isRetried?: boolean;
}

/** One process of production code. Once it has crashed, nothing that it waits for ever answers. */
export class Instance {
  readonly service: Service;
  readonly config: Config;
  readonly region: Region;
  readonly skewMs: number;
  readonly setbacks: Setbacks;
  isAlive = true;
  isConsumer = false;
  /** Told when the service sleeps in it. */
  onSleep: ((ms: number) => void) | undefined;
  /** When it was last unable to reach the table. */
  cutOffAtMs = -Infinity;
  #invocations = 0;
  readonly #world: World;
  readonly #racesLost = new Map<string, number[]>();
  readonly #mourners = new Set<() => void>();

  constructor(world: World, config: Config, region: Region) {
    const { skewMs } = world.scenario.weather;
    this.#world = world;
    this.config = config;
    this.region = region;
    this.setbacks = new Setbacks(world.history.terms.handoverMs);
    const ownMs = skewMs - Math.abs(region.skewMs);
    this.skewMs = world.strikes("clock skew", skewMs && 1) ? region.skewMs + world.dice.between(-ownMs, ownMs) : 0;
    this.service = createService(config, faultyPorts(world, this), world.scenario.tuning);
  }

  get isBusy(): boolean {
    return this.#invocations > 0 && this.isAlive;
  }

  nowMs(): number {
    return this.#world.nowMs + this.skewMs;
  }

  sleep(ms: number): Promise<void> {
    return new Promise((resolve) => this.#world.clock.after(ms, () => this.isAlive && resolve()));
  }

  /** A conditional write can lose to others for any length of time, which is as if the table could not be reached. */
  noteRace(key: Key, isWritten: boolean): boolean {
    const { nowMs, history } = this.#world;
    if (isWritten || !isRecord(key)) {
      this.#racesLost.delete(key.pk);
      return isWritten;
    }
    const lostMs = [...(this.#racesLost.get(key.pk) ?? []), nowMs].slice(-STARVED_AFTER_RACES);
    this.#racesLost.set(key.pk, lostMs);
    if (lostMs.length === STARVED_AFTER_RACES && nowMs - lostMs[0] < 10 * SECOND_MS) {
      this.cutOffAtMs = Math.max(this.cutOffAtMs, nowMs);
      history.starvations.push({ fromMs: lostMs[0], untilMs: nowMs });
    }
    return false;
  }

  crash(): void {
    this.isAlive = false;
    for (const mourn of this.#mourners) mourn();
    this.#mourners.clear();
  }

  /** Answers a way to stop listening. */
  onCrash(mourn: () => void): () => void {
    this.#mourners.add(mourn);
    return () => this.#mourners.delete(mourn);
  }

  /** As Lambda would: an invocation that runs out of time takes its process with it. */
  invoke<T>(timeoutMs: number, work: () => Promise<T>): Promise<T | typeof CRASHED> {
    return new Promise((resolve, reject) => {
      const timer = this.#world.clock.after(timeoutMs, () => {
        this.#world.faults["lambda timeout"] = (this.#world.faults["lambda timeout"] ?? 0) + 1;
        this.crash();
      });
      const forget = this.onCrash(() => {
        timer.cancel();
        this.#world.noteUse(this.config);
        resolve(CRASHED);
      });
      this.#invocations++;
      work()
        .then(resolve, reject)
        .then(() => {
          this.#invocations--;
          timer.cancel();
          this.#world.noteUse(this.config);
          forget();
        });
    });
  }

  /** One trip to AWS, during which every other instance gets its turns. */
  call<T>(call: Call<T>): Promise<T> {
    this.#world.noteUse(this.config);
    return new Promise((resolve, reject) => {
      if (!this.isAlive) return;
      const { dice, scenario, clock, nowMs: sentMs } = this.#world;
      const succeed = (result: T) => this.#answer(sentMs, resolve, result, false);
      const fail = (error: Error) => {
        if (error instanceof LimitExceeded) this.#world.violations.push({ breach: "limit", detail: error.message });
        if (call.to === "table") this.cutOffAtMs = Math.max(this.cutOffAtMs, this.#world.nowMs);
        this.#answer(sentMs, reject, error, true);
      };
      // A call that is on its way arrives even if its sender has died.
      clock.after(dice.between(1, scenario.latencyMs), () => this.#arrive(call, succeed, fail));
    });
  }

  #answer<T>(sentMs: number, settle: (value: T) => void, value: T, hasFailed: boolean): void {
    const delayMs = this.#stallMs();
    if (delayMs > 0) this.#world.clock.after(delayMs, () => this.#deliver(sentMs, settle, value, true));
    else this.#deliver(sentMs, settle, value, hasFailed);
  }

  #deliver<T>(sentMs: number, settle: (value: T) => void, value: T, isSetback: boolean): void {
    if (isSetback) this.setbacks.note(sentMs, this.#world.nowMs);
    if (this.isAlive) settle(value);
  }

  #stallMs(): number {
    const world = this.#world;
    if (this.isConsumer && world.strikes("frozen process", world.scenario.weather.freeze)) {
      const frozenMs = world.dice.between(5000, 20_000);
      this.cutOffAtMs = Math.max(this.cutOffAtMs, world.nowMs + frozenMs);
      return frozenMs;
    }
    return world.strikes("slow answer", world.scenario.weather.stall) ? world.dice.between(1, LONGEST_STALL_MS) : 0;
  }

  #arrive<T>({ to, effect, isRetried }: Call<T>, succeed: (result: T) => void, fail: (error: Error) => void): void {
    const world = this.#world;
    const { weather, latencyMs } = world.scenario;
    if (world.strikes("crash", weather.crash)) {
      if (world.dice.chance(0.5)) effect().catch(ignore);
      this.crash();
    } else if (world.down === to || world.down === "everything" || (to === "queues" && this.region.down === to)) {
      fail(new Error("Injected: the service is down."));
    } else if (world.strikes("throttling", weather.throttle)) {
      fail(new Error("Injected: throttled."));
    } else if (world.strikes("late effect", weather.lateEffect)) {
      world.clock.after(world.dice.between(1, LONGEST_STALL_MS), () => effect().catch(ignore));
      fail(new Error("Injected: timed out."));
    } else if (world.strikes("lost answer", weather.lostAnswer)) {
      effect().catch(ignore);
      if (!isRetried || world.dice.chance(0.5)) fail(new Error("Injected: the connection was reset."));
      else {
        const lostAtMs = world.nowMs;
        world.clock.after(world.dice.between(1, 4 * latencyMs), () => {
          this.setbacks.note(lostAtMs, world.nowMs);
          effect().then(succeed, fail);
        });
      }
    } else {
      effect().then(succeed, fail);
    }
  }
}

/** The instances of one Lambda function. */
export class Pool {
  readonly #world: World;
  readonly #region: Region;
  readonly #role: Role;
  readonly #canRun: (config: Config) => boolean;
  readonly #instances: Instance[] = [];

  constructor(world: World, region: Region, role: Role, canRun: (config: Config) => boolean = () => true) {
    this.#world = world;
    this.#region = region;
    this.#role = role;
    this.#canRun = canRun;
  }

  /** Undefined if no config of the moment has this function, or its region has lost it. */
  take(): Instance | undefined {
    if (!this.#region.runs(this.#role)) return undefined;
    const { dice, configs, scenario } = this.#world;
    let place = dice.between(0, this.#role === "sweeper" ? 1 : 2);
    while (this.#role === "consumers" && !scenario.sharesProcesses && this.#instances[place]?.isBusy) place++;
    const warm = this.#instances[place];
    if (warm?.isAlive && configs.includes(warm.config)) return warm;
    const config = dice.pick(configs.filter(this.#canRun));
    if (!config) return undefined;
    const started = new Instance(this.#world, config, this.#region);
    this.#region.add(started, this.#role);
    this.#instances[place] = started;
    return started;
  }
}
