import { SHARED_RATES_TABLE } from "../config/rate.ts";
import type { MemoryPorts } from "../memory/ports.ts";
import type { SweptEvent } from "../service/events.ts";
import type { Service, Topic } from "../service/service.ts";
import type { Line } from "../service/store/line-rows.ts";
import { Expiries } from "./expiries.ts";
import { SlowLines } from "./slow-lines.ts";
import { forgetWork, type KnownWork, type SweepWork, sweepWorkIn } from "./sweep-work.ts";

/** How many sweeps run in a row, and then how many times as long as it has been idle a topic waits for the next. */
interface Pace {
  ticks: number;
  waits: number;
}

/** Enough for a lost pointer to be noticed and replaced. */
const REPAIRING: Pace = { ticks: 3, waits: 2 };
/** After a sweep that found nothing amiss, the next ones have only to clear up. */
const WATCHING: Pace = { ticks: 1, waits: 30 };

interface Followed {
  topic: Topic;
  sweptAtMs: number;
  /** Sweeps to run whatever the index says. */
  owedCount: number;
  pace: Pace;
  /** Unknown after a write or a sweep. */
  work?: SweepWork | undefined;
  knownWork: KnownWork;
  slowLines: SlowLines;
  expiries: Expiries;
}

export interface Tick {
  toSweep: Topic[];
  /** These have a backlog that stands still, which a whole sweep would only read again. */
  toForward: Topic[];
  /** Of such a backlog, the lines that a slow rate is about to let go on, or in which something has expired. */
  toLookAt: { topic: Topic; line: Line }[];
}

/**
 * Chooses which ticks to run, and for which topics. A century has 52 million, and missing one that would find nothing
 * changes nothing.
 */
export class Ticks {
  readonly #ports: MemoryPorts;
  readonly #runsAll: boolean;
  #topics = new Map<string, Followed>();
  #everyMs = Infinity;
  #lastMs: number;
  #activeAtMs: number;

  constructor(ports: MemoryPorts, runsAll: boolean) {
    this.#ports = ports;
    this.#runsAll = runsAll;
    this.#lastMs = this.#activeAtMs = ports.clock.nowMs();
  }

  follow(service: Service, { isRedeploy = false } = {}): void {
    const { clock } = this.#ports;
    this.#everyMs = service.config.sweepEveryMs;
    this.#topics = new Map();
    for (const { name } of service.config.topics) {
      const topic = service.topic(name);
      const followed: Followed = {
        topic,
        sweptAtMs: clock.nowMs(),
        knownWork: new Map(),
        // A new config's schedules, and its removed subscriptions, are found by sweeps alone.
        owedCount: isRedeploy ? REPAIRING.ticks : 0,
        pace: REPAIRING,
        slowLines: new SlowLines(topic, this.#ports),
        expiries: new Expiries(),
      };
      const table = this.#ports.table(name);
      table.onChange = (before, after) => {
        followed.work = undefined;
        forgetWork(followed.knownWork, before);
        forgetWork(followed.knownWork, after);
        followed.slowLines.noteChange(before, after);
        followed.expiries.noteChange(before, after);
      };
      for (const row of table.rows()) table.onChange(undefined, row);
      this.#topics.set(name, followed);
    }
    this.#ports.table(SHARED_RATES_TABLE).onChange = (before, after) => {
      for (const { slowLines } of this.#topics.values()) slowLines.noteChange(before, after);
    };
  }

  /** Something has happened that may leave work for a sweep, though the index does not show it. */
  noteActivity(): void {
    this.#activeAtMs = this.#ports.clock.nowMs();
  }

  noteSweep({ topic, repaired, overdue }: SweptEvent): void {
    const followed = this.#topics.get(topic);
    if (followed && repaired + overdue === 0) followed.pace = WATCHING;
  }

  /** Nothing else happens before `quietUntilMs`. `endMs` is where the clock will stop, and someone may look. */
  nextMs(quietUntilMs: number, endMs: number): number {
    const soonestMs = this.#tickFrom(0);
    if (soonestMs > quietUntilMs) return soonestMs;
    let wantedMs = Infinity;
    for (const followed of this.#topics.values()) {
      const { forwardAtMs } = this.#workOf(followed);
      const lookAtMs = Math.min(followed.slowLines.nextMs(), followed.expiries.nextMs());
      wantedMs = Math.min(wantedMs, forwardAtMs, lookAtMs, this.#sweepAtMs(followed, endMs));
    }
    return this.#tickFrom(wantedMs);
  }

  take(endMs: number): Tick {
    const nowMs = this.#ports.clock.nowMs();
    const tick: Tick = { toSweep: [], toForward: [], toLookAt: [] };
    this.#lastMs = nowMs;
    for (const followed of this.#topics.values()) {
      const { topic, slowLines, expiries } = followed;
      const expiredIn = expiries.take(nowMs);
      const { forwardAtMs, leftSinceMs } = this.#workOf(followed);
      const isForwardDue = forwardAtMs <= nowMs;
      const isSweepDue = this.#sweepAtMs(followed, endMs) <= nowMs || (isForwardDue && leftSinceMs === -Infinity);
      if (isSweepDue || isForwardDue) followed.work = undefined;
      if (!isSweepDue) {
        if (isForwardDue) tick.toForward.push(topic);
        for (const line of [...slowLines.take(), ...expiredIn]) tick.toLookAt.push({ topic, line });
        continue;
      }
      followed.sweptAtMs = nowMs;
      followed.pace = REPAIRING;
      followed.knownWork.clear();
      slowLines.noteSweep();
      followed.owedCount = Math.max(0, followed.owedCount - 1);
      tick.toSweep.push(topic);
    }
    return tick;
  }

  #tickFrom(fromMs: number): number {
    const earliestMs = Math.max(fromMs, this.#lastMs + 1, this.#ports.clock.nowMs());
    return Math.ceil(earliestMs / this.#everyMs) * this.#everyMs;
  }

  #workOf(followed: Followed): SweepWork {
    const { topic, sweptAtMs, knownWork } = followed;
    followed.work ??= sweepWorkIn(topic, this.#ports.table(topic.name), sweptAtMs, knownWork);
    return followed.work;
  }

  /** What stays overdue, such as a paused group or a message that no worker pulls, is swept ever more rarely. */
  #sweepAtMs(followed: Followed, endMs: number): number {
    const { topic, sweptAtMs, owedCount, pace } = followed;
    if (this.#runsAll || owedCount > 0) return 0;
    const { overdueAtMs, leftSinceMs, hasBacklog, isMidRound } = this.#workOf(followed);
    if (isMidRound) return 0;
    if (leftSinceMs === -Infinity) return overdueAtMs;
    // A pointer can be missing only for what was near at a request or a fault. Any other merely joins the backlog.
    const isNews = !hasBacklog || sweptAtMs <= this.#activeAtMs + topic.service.config.horizonMs;
    const inARowMs = pace.ticks * this.#everyMs;
    const idleMs = sweptAtMs - Math.max(isNews ? leftSinceMs : 0, this.#activeAtMs);
    const againAtMs = Math.min(sweptAtMs + (idleMs < inARowMs ? 0 : pace.waits * idleMs), endMs - inARowMs + 1);
    return Math.min(isNews ? overdueAtMs : Infinity, againAtMs);
  }
}
