import { type Firing, nextOf } from "../../oracle/lane.ts";
import type { Message } from "../../oracle/oracle.ts";
import {
  Disagreement,
  eventsBetween,
  type Happening,
  isLive,
  Referee,
  type Snapshot,
  type Standing,
} from "../../oracle/referee.ts";
import { isSameRule, isSeries } from "../../oracle/schedule.ts";
import { actingKind, checkAnswer, type Version } from "./answers.ts";
import type { Attempt, History, Report, Write } from "./history.ts";
import { type Plan, succeeded } from "./plans.ts";
import { isNamedBy } from "./story.ts";

// One id's commits, in the table's own order. The oracle says after each what is owed, so nothing is guessed later.

/** A call that reported failure can still land, this much later. */
export const LATE_EFFECT_MS = 3000;

/** The writes that each event of a caller's can come from. */
const KINDS_OF: Record<string, Write["kind"][]> = {
  scheduled: ["create", "put"],
  replaced: ["put"],
  changed: ["patch"],
  fired: ["fire"],
  cancelled: ["cancel"],
  redriven: ["redrive"],
};

export interface Entry extends Omit<Happening, "kind"> {
  kind: Happening["kind"] | "kept";
  atMs: number;
  plan: Plan;
  /** The position of the write that gave the firing its time. */
  placed: number;
  /** The subscriptions that the record had. */
  subscriptions: string[];
  /** The id of the message of its own that the firing has become, if it has. */
  apart?: string;
  isReplay?: boolean;
  /** When the firing that it comes from died, or was claimed. */
  sinceMs?: number;
}

export class Ledger {
  readonly plans: Plan[] = [];
  readonly entries: Entry[] = [];
  /** The last state of each of its dead firings, unless it is gone. */
  readonly aparts = new Map<string, Snapshot | undefined>();
  /** When the message was cancelled, in bulk too, or erased. */
  readonly stoppedMs: number[] = [];
  /**
   * When a missed or overtaken firing was passed over and none started, a claimed replay or dead firing was cancelled, or
   * one that had its place went back into its line.
   */
  readonly passedOverMs: number[] = [];
  /** After one disagreement, the next would say nothing new. */
  isBroken = false;
  readonly #id: string;
  readonly #writes: Write[];
  readonly #history: History;
  readonly #report: Report;
  readonly #placed = new Map<Firing, { dueMs: number; position: number }>();
  #referee: Referee | undefined;
  /** The states that the last write may have found, so long as it has stored nothing. */
  #versions: Version[] = [];

  constructor(id: string, writes: Write[], history: History, report: Report) {
    this.#id = id;
    this.#writes = writes;
    this.#history = history;
    this.#report = report;
  }

  /** What the rule says now. Undefined if there is no record, or it was erased. */
  get message(): Message | undefined {
    return this.#referee?.message;
  }

  /** The claim that an attempt came of. */
  claimBehind({ subscription, key, number, startMs }: Attempt): Entry | undefined {
    return this.entries.findLast(
      (each) =>
        each.kind === "claimed" &&
        each.atMs <= startMs &&
        each.subscription === subscription &&
        each.firing.key === key &&
        each.firing.attempts === number,
    );
  }

  answered(write: Write): void {
    const versions = [...this.#versions.splice(0), this.#referee];
    if (this.isBroken) return;
    if (!this.#isOutdated(write)) checkAnswer(write, versions, this.plans.at(-1), this.#history.terms, this.#report);
    else if (write.status !== 200) this.#report("answer", `a ${write.kind} that came late answered ${write.status}`);
  }

  commit(after: Snapshot | undefined, atMs: number): void {
    if (this.isBroken) return;
    const last = this.#writes.at(-1);
    if (last?.answeredMs === Infinity && last.storedMs === undefined) {
      this.#versions.push(this.#referee && { ...this.#referee, message: structuredClone(this.#referee.message) });
    }
    try {
      if (after?.isErased) this.#erase(atMs);
      else if (this.#referee && after?.life === this.#referee.snapshot.life) this.#follow(this.#referee, after, atMs);
      else this.#replace(after, atMs);
    } catch (error) {
      if (!(error instanceof Disagreement)) throw error;
      this.isBroken = true;
      this.#report(error.breach, `${new Date(atMs).toISOString()}: ${error.message}`);
    }
  }

  /** A replay, or a dead reminder or occurrence, is a message of its own with that one firing. */
  commitApart(apart: string, after: Snapshot | undefined, atMs: number): void {
    const before = this.aparts.get(apart);
    this.aparts.set(apart, after?.isErased ? undefined : after);
    const [subscription, now] = Object.entries(after?.deliveries ?? {})[0] ?? [];
    if (this.isBroken || !after || after.isErased || !subscription || !now) return;
    const was = before?.deliveries[subscription];
    const { isReplay } = after;
    if (now.state === "cancelled" && was?.leaseId) this.passedOverMs.push(atMs);
    // A success is noted for replays before its finish, in a write of its own, so a replay may come between the two.
    const isSource = (entry: Entry) =>
      was
        ? entry.apart === apart
        : (isReplay ? ["claimed", "delivered"] : ["dead"]).includes(entry.kind) &&
          !entry.isReplay &&
          entry.subscription === subscription &&
          (isReplay ? isSameName(entry.firing, now) : entry.firing.name === now.name) &&
          // A dead due firing follows a move.
          (entry.firing.dueMs === now.dueMs || (!isReplay && now.name === undefined));
    const source = this.entries.findLast(isSource);
    if (!source) {
      this.#report("stale", `${apart} is the record of a firing that never ${isReplay ? "ran" : "died"}`);
      return;
    }
    const sinceMs = was ? (source.sinceMs as number) : source.atMs;
    const note = (kind: Entry["kind"]) =>
      this.entries.push({ ...source, kind, firing: now, atMs, apart, isReplay, sinceMs });
    if (!was) note("kept");
    else if (now.leaseId && now.leaseId !== was.leaseId) note("claimed");
    else if (now.state === "delivered" && was.state !== "delivered") note("delivered");
    else if (
      now.state === "cancelled" &&
      was.state !== "cancelled" &&
      !this.#isDiscardAsked(sinceMs, subscription, atMs)
    ) {
      this.#report("lost", `nobody discarded ${apart}`);
    }
  }

  #follow(referee: Referee, after: Snapshot, atMs: number): void {
    const events = eventsBetween(referee.snapshot, after);
    const asked = events.find(([, , subscription]) => subscription === undefined)?.[1];
    const isPassedOver = ([name, was]: [string, Standing]) => {
      const now = after.deliveries[name];
      if (was.leaseId || now?.leaseId) return false;
      return (!asked && now?.name !== was.name) || (was.ticket === "placed" && now?.ticket === "waiting");
    };
    const hasMissed = ([, what, name = ""]: (typeof events)[number]) =>
      what === "missed" && !after.deliveries[name]?.leaseId;
    if (events.some(hasMissed) || Object.entries(referee.snapshot.deliveries).some(isPassedOver))
      this.passedOverMs.push(atMs);
    const isDiscard = asked === "cancelled" && isLive(after);
    const write = asked === undefined || isDiscard ? undefined : this.#take(KINDS_OF[asked], atMs);
    const { schedule, lanes } = referee.message;
    const last = this.plans.at(-1) as Plan;
    if (asked === "cancelled") {
      const stopsAny = !isDiscard && Object.values(lanes).some((lane) => nextOf(lane) && !lane.running);
      // A cancel that is sent again discards the firings that have died since.
      const latest = this.#writes.at(-1);
      const isRepeated = !stopsAny && latest?.kind === "cancel" && atMs <= latest.answeredMs + LATE_EFFECT_MS;
      const isAsked =
        write || isRepeated || this.#isCancelledInBulk(last, !stopsAny || atMs > schedule.expiresAt, atMs);
      if (!isAsked) throw new Disagreement("lost", "nobody cancelled it");
      if (!isDiscard) this.stoppedMs.push(atMs);
    } else if (asked && asked !== "redriven" && !write) {
      throw new Disagreement("stale", `it was ${asked} more often than its caller asked`);
    }
    const subscriptions = Object.keys(after.deliveries);
    for (const happening of referee.follow(after, events, write && { ...write, kind: actingKind(write) })) {
      const placed = this.#placed.get(happening.firing)?.position ?? last.timeline;
      this.entries.push({ ...happening, firing: { ...happening.firing }, atMs, plan: last, placed, subscriptions });
    }
    if (!write || write.kind === "redrive") return;
    const next = referee.message.schedule;
    const isSameStart = next.startMs + next.offsetMs === schedule.startMs + schedule.offsetMs;
    const isSameTime = isSameStart && (isSameRule(schedule, next) || !(isSeries(schedule) || isSeries(next)));
    this.#plan(write, last.life, isSameTime && !write.fields.maxDelay ? last.timeline : undefined);
  }

  /** The record is new, or gone. */
  #replace(after: Snapshot | undefined, atMs: number): void {
    const { retentionMs, skewMs } = this.#history.terms;
    if (this.#referee) {
      const isOwed = Object.values(this.#referee.message.lanes).some((lane) => nextOf(lane) || lane.stopped === "dead");
      const isEarly = atMs + 2 * skewMs < (this.#writes[this.plans.at(-1)?.since ?? 0] as Write).sentMs + retentionMs;
      if (isOwed || isEarly) throw new Disagreement("lost", "its record went before it had finished and been retained");
    }
    this.#referee = undefined;
    if (!after) return;
    const write = this.#take(KINDS_OF[after.history[0]?.[1] ?? ""], atMs);
    if (!write) throw new Disagreement("stale", "it was created more often than its caller asked");
    this.#referee = new Referee(after, write);
    this.#plan(write, this.#writes.indexOf(write));
  }

  #erase(atMs: number): void {
    const write = this.#take(["erase"], atMs);
    if (this.#referee && !write) throw new Disagreement("lost", "nobody erased it");
    if (!write || !this.#referee) return;
    this.#plan(write, this.plans.at(-1)?.life ?? 0, this.plans.at(-1)?.timeline);
    this.stoppedMs.push(atMs);
    this.#referee = undefined;
  }

  /** The write that a commit comes from. Only the last two can still be on their way. */
  #take(kinds: Write["kind"][] | undefined, atMs: number): Write | undefined {
    const write = this.#writes
      .slice(-2)
      .findLast(
        (each) =>
          kinds?.includes(actingKind(each)) &&
          !this.#isOutdated(each) &&
          !each.storedMs &&
          atMs <= each.answeredMs + LATE_EFFECT_MS,
      );
    if (write) write.storedMs = atMs;
    return write;
  }

  /** Whether the message had been given the same `sourceVersion` before, or a higher one. */
  #isOutdated(write: Write): boolean {
    const { sourceVersion } = write.fields;
    if (sourceVersion === undefined) return false;
    const earlier = this.#writes.slice(0, this.#writes.indexOf(write)).filter(succeeded);
    return earlier.some(({ fields }) => (fields.sourceVersion ?? -1) >= sourceVersion);
  }

  #plan(write: Write, life: number, timeline?: number): void {
    const { message, snapshot } = this.#referee as Referee;
    const since = this.#writes.indexOf(write);
    const last = this.plans.at(-1);
    if (last) last.until = since;
    const lanes = Object.values(message.lanes);
    const open = lanes.flatMap((lane) => lane.open);
    for (const firing of open) {
      const { dueMs } = firing;
      if (this.#placed.get(firing)?.dueMs !== dueMs) this.#placed.set(firing, { dueMs, position: since });
    }
    this.plans.push({
      life,
      timeline: timeline ?? since,
      since,
      until: Infinity,
      dueAtMs: message.schedule.startMs + message.schedule.offsetMs,
      occurrences: isSeries(message.schedule) ? (lanes[0]?.open.map(({ dueMs }) => dueMs) ?? []) : [],
      lastMs: Math.max(...open.map(({ dueMs }) => dueMs)),
      fields:
        since === life || write.kind === "put" || write.kind === "create"
          ? write.fields
          : { ...last?.fields, ...write.fields },
      isCancelled: write.kind === "cancel" || write.kind === "erase",
      deliveries: snapshot.deliveries,
    });
  }

  #isCancelledInBulk({ fields }: Plan, mayBeDiscard: boolean, atMs: number): boolean {
    return this.#history.bulks.some((bulk) => {
      const isUnderWay = bulk.answeredMs === 0 || atMs <= bulk.answeredMs + LATE_EFFECT_MS;
      if (!isUnderWay || bulk.kind === "redrive") return false;
      return bulk.id === this.#id || (isNamedBy(bulk, fields) && (mayBeDiscard || bulk.kind === "cancel"));
    });
  }

  #isDiscardAsked(diedMs: number, subscription: string, atMs: number): boolean {
    return (
      this.#writes.some(({ kind, answeredMs }) => kind === "cancel" && answeredMs + LATE_EFFECT_MS >= diedMs) ||
      this.stoppedMs.some((stoppedMs) => stoppedMs >= diedMs) ||
      this.plans.some((plan) => this.#isCancelledInBulk(plan, true, atMs)) ||
      this.#history.releases.some(({ dropped }) => dropped.includes(subscription))
    );
  }
}

/** An edit that adds or removes a `repeat` turns a due firing into an occurrence, or back, although it has been made. */
export function isSameName(a: Pick<Firing, "name">, b: Pick<Firing, "name">): boolean {
  const kinds = [typeof a.name, typeof b.name];
  return a.name === b.name || (kinds.includes("number") && kinds.includes("undefined"));
}
