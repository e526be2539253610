import { CONSUMER_MARGIN_MS } from "../../lib/base/limits.ts";
import type { Config } from "../../lib/config/config.ts";
import { SHARED_RATES_TABLE } from "../../lib/config/rate.ts";
import type { VirtualClock } from "../../lib/memory/clock.ts";
import { type MemoryPorts, memoryPorts } from "../../lib/memory/ports.ts";
import { replicate } from "../../lib/memory/replica.ts";
import type { Row } from "../../lib/service/ports.ts";
import { expanded } from "../../lib/service/store/compact.ts";
import { isRecord, messageOf } from "../../lib/service/store/format.ts";
import { drawFirstMomentMs } from "./calendars.ts";
import { noteCommit } from "./commits.ts";
import { Dice } from "./dice.ts";
import { Invariants } from "./invariants.ts";
import type { History, Release, Violation } from "./model/history.ts";
import { Region } from "./region.ts";
import {
  drawScenario,
  judgedIn,
  LONGEST_STALL_MS,
  type Outage,
  type Scenario,
  TOPIC,
  termsOf,
  topicOf,
} from "./scenario.ts";

const START_MS = Date.parse("2027-03-01T08:00:00Z");
/** Six times the longest consumer's timeout, as the construct sets it. */
export const VISIBILITY_MS = 6 * (30_000 + CONSUMER_MARGIN_MS);

type Trace = (line: string) => void;

export interface RunOptions {
  /** How many callers there are, if not as many as the seed says. */
  ids?: number;
  trace?: Trace;
}

/** One run: the fault-free AWS that every instance shares, the dice, and the record of what happened. */
export class World {
  readonly dice: Dice;
  readonly scenario: Scenario;
  /** The first region's ports, whose tables are every region's. */
  readonly aws: MemoryPorts;
  readonly tables: string[];
  readonly regions: Region[];
  readonly clock: VirtualClock;
  readonly history: History;
  readonly faults: Record<string, number> = {};
  /** Those that the simulator sees for itself, beside the model's. */
  readonly violations: Violation[] = [];
  readonly trace: Trace | undefined;
  /** When each pull worker's last backoff ended, or will. */
  readonly workers: { home: Region; awayUntilMs: number }[] = [];
  /** What new instances are started with. During a deploy it is either of two. */
  configs: Config[] = [];
  down: Outage["of"] | undefined;
  /** While false, no fault is injected and every handler succeeds. */
  isStormy = true;
  isOver = false;
  /** In a backlog, its largest burst. */
  flood: { group: string | undefined; atMs: number } | undefined;
  /** Told of every change to a table. */
  onChange: (() => void) | undefined;
  readonly #releases = new Map<Config, Release>();
  #fail: (error: unknown) => void = () => {};
  /** Rejects if anything that was spawned throws. */
  readonly failure = new Promise<never>((_, reject) => {
    this.#fail = reject;
  });

  constructor(seed: number, { ids, trace }: RunOptions) {
    this.dice = new Dice(seed);
    this.scenario = { ...drawScenario(this.dice, seed), ...(ids && { ids }) };
    const queueOptions = () => ({ visibilityMs: VISIBILITY_MS, maxReceives: this.scenario.maxReceives });
    const nowMs = this.scenario.lastsMonths ? drawFirstMomentMs(this.dice) : START_MS + this.dice.between(0, 60_000);
    this.aws = memoryPorts({ nowMs, seed: ~seed, queueOptions });
    this.clock = this.aws.clock;
    const { config, regions, weather } = this.scenario;
    this.tables = [...config.topics.map(({ name }) => name), SHARED_RATES_TABLE];
    this.regions = (config.regions?.active ?? [undefined]).map(
      (name, side) => new Region(name, side === 0 ? this.aws : memoryPorts({ nowMs, queueOptions, beside: this.aws })),
    );
    if (regions) {
      const replicas = this.tables.map((name) => replicate(this.aws.table(name), this.clock, regions.roundTripMs));
      for (const [side, region] of this.regions.entries()) {
        region.skewMs = this.dice.between(-weather.skewMs, weather.skewMs);
        for (const [position, name] of this.tables.entries()) region.replicas.set(name, replicas[position][side]);
      }
    }
    this.trace = trace && ((line) => trace(`${new Date(this.nowMs).toISOString().slice(11, 23)} ${line}`));
    for (const name of this.tables) {
      const invariants = new Invariants(this, this.aws.table(name));
      this.aws.table(name).onChange = (before, after) => {
        this.trace?.(describeChange(name, before, after));
        const message = after && isRecord(after) ? messageOf(after) : undefined;
        if (name === TOPIC) noteCommit(this, after ?? before, message);
        invariants.check(before, after, message);
        this.onChange?.();
      };
    }
    this.history = {
      terms: termsOf(this.scenario),
      writes: new Map(),
      attempts: [],
      neighbours: new Map(),
      bulks: [],
      replays: [],
      pauses: [],
      releases: [],
      overrides: [],
      recoveries: {},
      ledgers: new Map(),
      originals: new Map(),
      saturations: [],
      starvations: [],
      redrivenFirings: new Map(),
      notices: [],
      effects: [],
      finals: new Map(),
      listedDead: new Set(),
    };
    this.beginDeploy(this.scenario.config);
  }

  beginDeploy(config: Config): void {
    const { dropped = [] } = topicOf(config);
    const limits = judgedIn(config).map(({ name, rate, perGroup, window }) => [name, { rate, perGroup, window }]);
    const release = { fromMs: this.nowMs, untilMs: Infinity, subscriptions: Object.fromEntries(limits), dropped };
    this.history.releases.push(release);
    this.#releases.set(config, release);
    this.configs = [...this.configs, config];
  }

  endDeploy(): void {
    const [old, ...rest] = this.configs as [Config];
    this.configs = rest;
    this.noteUse(old);
  }

  /** An invocation can outlast its deploy, and a call that it gave up on can land later still. */
  noteUse(config: Config): void {
    if (!this.configs.includes(config)) (this.#releases.get(config) as Release).untilMs = this.nowMs + LONGEST_STALL_MS;
  }

  get nowMs(): number {
    return this.clock.nowMs();
  }

  /** Whether this fault strikes now. */
  strikes(fault: string, probability: number): boolean {
    if (!this.isStormy || !this.dice.chance(probability)) return false;
    this.faults[fault] = (this.faults[fault] ?? 0) + 1;
    return true;
  }

  pickRegion(): Region {
    return this.regions.length > 1 ? this.dice.pick(this.regions) : this.regions[0];
  }

  spawn(work: Promise<unknown>): Promise<unknown> {
    return work.catch(this.#fail);
  }

  sleepUpTo(ms: number): Promise<void> {
    return this.clock.sleep(this.dice.between(1, ms));
  }
}

function describeChange(topic: string, before: Row | undefined, after: Row | undefined): string {
  const row = after ?? before;
  if (!row) return "deleted a row that was not there";
  const { pk, sk } = row;
  const { history: _history, tokens: _tokens, ...doc } = JSON.parse((after && expanded(after).doc) || "{}");
  return `${after ? "stored" : "deleted"}${topic === TOPIC ? "" : ` in ${topic}`} ${JSON.stringify({ id: pk.replace(/^m#/, ""), sk, due: after?.duePk && `${after.duePk} ${after.dueSk?.slice(0, 14)}`, ...doc })}`;
}
