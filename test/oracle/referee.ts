import { close, type Firing, firstOf, type Lane, miss, named, nextOf } from "./lane.ts";
import { apply, cancel, create, fire, type Message } from "./oracle.ts";
import { type Edit, isSameRule, isSeries, scheduleAfter, type TimeFields } from "./schedule.ts";

// Takes the oracle through one message's writes, in the order in which they were stored, and compares after each.
// How attempts end and when they are given up is no part of the rule for edits, so that is read from the history.

type Event = [atMs: number, event: string, subscription?: string, ...rest: unknown[]];

export interface Snapshot {
  life: string;
  isErased: boolean;
  of: string | undefined;
  isReplay: boolean;
  history: Event[];
  keepUntilMs: number | undefined;
  startMs: number;
  offsetMs: number;
  anchorMs: number | undefined;
  deliveries: Record<string, Standing>;
}

export interface Standing {
  state: string;
  name: Firing["name"];
  dueMs: number;
  nextAtMs: number;
  awaitsWindow?: boolean;
  attempts: number;
  leaseId: string | undefined;
  ticket?: string | undefined;
  /** Once it has started. */
  key: string | undefined;
}

export interface Request {
  kind: string;
  fields: TimeFields & { maxDelay?: string };
}

/** What a write did to one firing. */
export interface Happening {
  kind: "claimed" | "delivered" | "dead" | "expired" | "left";
  subscription: string;
  firing: Firing;
  /** Of a claim: no other subscription had started this firing, or gone past it. */
  isFirst?: boolean;
  /** Of a delivery: an edit had taken the firing away while it ran. */
  isSuperseded?: boolean;
  /** Of a death: when the next firing is due. */
  followingMs?: number;
}

export class Disagreement extends Error {
  readonly breach: "lost" | "early" | "stale" | "repeated" | "answer";

  constructor(breach: Disagreement["breach"], detail: string) {
    super(detail);
    this.breach = breach;
  }
}

/** The history is cut short, so the new events are those after the longest overlap. */
export function eventsBetween(before: Snapshot | undefined, after: Snapshot): Event[] {
  const old = before?.life === after.life ? before.history : [];
  const isSame = (a: Event, b: Event | undefined) => a[0] === b?.[0] && a[1] === b[1] && a[2] === b[2] && a[3] === b[3];
  let cut = 0;
  while (!old.every((event, position) => position < cut || isSame(event, after.history[position - cut]))) cut++;
  return after.history.slice(old.length - cut);
}

export class Referee {
  message: Message;
  snapshot: Snapshot;
  readonly #keys = new Set<string>();

  /** A tombstone is a message that was due at once, and cancelled. */
  constructor(snapshot: Snapshot, request: Request) {
    this.snapshot = snapshot;
    this.message = create(editOf(request, snapshot.history[0]?.[0] ?? 0, snapshot), Object.keys(snapshot.deliveries));
    if (request.kind === "cancel") cancel(this.message);
    this.#compare();
  }

  /** `request` is the caller's, if the write was a PUT or a PATCH. Throws a Disagreement. */
  follow(after: Snapshot, events: Event[], request?: Request): Happening[] {
    const before = this.snapshot;
    const { lanes } = this.message;
    const happenings: Happening[] = [];
    this.snapshot = after;
    const isRenewed =
      request?.kind === "put"
        ? givesNewTimes(this.message, editOf(request, events.at(-1)?.[0] ?? 0, after), after.startMs !== before.startMs)
        : after.startMs !== before.startMs;
    // A new subscription joins as soon as there is a firing for it, which may be only after this write's edit.
    const join = (isLast = false) => {
      // A message that had finished, and is given a new time, has no past for it to share.
      const isNew = !Object.values(lanes).some(nextOf) && isRenewed;
      for (const name in after.deliveries) {
        if (isNew && !isLast) lanes[name] ??= { open: [], closed: [] };
        const lane = lanes[name] ?? joining(Object.values(lanes));
        if (isLast || nextOf(lane)) lanes[name] = lane;
        // Nor has one whose due time another has started.
        else if (isRenewed && request?.kind === "put" && !request.fields.repeat)
          lanes[name] ??= { open: [], closed: [] };
      }
    };
    const owed = Object.values(lanes).flatMap(({ open }) => open);

    // A caller's event is noted last, although only what time has done comes before its edit.
    const asked = events.find(([, , subscription]) => subscription === undefined);
    const later: Event[] = [];
    if (!asked) join();
    for (const event of events) {
      const [atMs, what, name] = event;
      if (name === undefined || !(lanes[name] ?? after.deliveries[name])) continue;
      const hasLapsed = lanes[name]?.running && !after.deliveries[name]?.leaseId;
      // A dropped subscription leaves the record as it falls due.
      const hasLeft = what === "cancelled" && !after.deliveries[name] && before.deliveries[name]?.nextAtMs <= atMs;
      const hasExpired = what === "expired" && atMs > this.message.schedule.expiresAt && !lanes[name]?.stopped;
      const isByTime = hasLapsed || hasLeft || hasExpired;
      if (!lanes[name] || (asked && !isByTime)) later.push(event);
      else this.#happen(event, events, happenings);
      if (hasLeft) delete lanes[name];
    }
    join();
    if (asked) this.#ask(asked, before, request);
    join(true);
    for (const event of later) this.#happen(event, events, happenings);

    for (const [subscription, lane] of Object.entries(lanes)) {
      const [was, now] = [before.deliveries[subscription], after.deliveries[subscription]];
      const firing = nextOf(lane);
      if (!now) {
        if (firing && owed.includes(firing)) happenings.push({ kind: "left", subscription, firing });
        delete lanes[subscription];
      } else if (now.leaseId !== was?.leaseId) {
        // A claim that is taken back was never an attempt.
        if (lane.running && --lane.running.attempts === 0) this.#forgetKey(lane.running);
        lane.running = now.leaseId ? firing : undefined;
        if (!lane.running) continue;
        const isFirst = firing?.attempts === 0 && Object.values(lanes).every((other) => reach(other) <= reach(lane));
        happenings.push({ kind: "claimed", subscription, firing: this.#start(lane.running, now), isFirst });
      }
    }
    this.#compare();
    return happenings;
  }

  #happen(event: Event, events: Event[], happenings: Happening[]): void {
    const [atMs, what, subscription = ""] = event;
    const { schedule, lanes } = this.message;
    const lane = lanes[subscription] as Lane;
    const { running } = lane;
    const [firing] = lane.open;
    if (["delivered", "failed", "snoozed", "dead"].includes(what)) lane.running = undefined;
    if (what === "delivered" && running) {
      happenings.push({ kind: what, subscription, firing: running, isSuperseded: !lane.open.includes(running) });
      close(lane, (each) => each === running);
    } else if (what === "missed") {
      const isRetired = events[events.indexOf(event) + 1]?.[1] === "dead" && schedule.missed !== "all";
      const latest = lane.open.findLast(({ dueMs }) => dueMs <= atMs);
      if (isRetired) close(lane, (each) => each.dueMs <= atMs && each !== latest);
      else miss(lane, schedule, atMs);
    } else if (firing && what === "dead") {
      if (firing.name === undefined) lane.stopped = "dead";
      else close(lane, (each) => each === firing);
      // A copy, since an edit in the same write may make it an occurrence.
      happenings.push({ kind: what, subscription, firing: { ...firing }, followingMs: nextOf(lane)?.dueMs });
    } else if (firing && what === "expired" && atMs > schedule.expiresAt) {
      lane.stopped = "expired";
      happenings.push({ kind: what, subscription, firing });
    } else if (firing && what === "cancelled") {
      lane.stopped = "cancelled";
      happenings.push({ kind: "left", subscription, firing });
    }
  }

  #ask([nowMs, what]: Event, before: Snapshot, request: Request | undefined): void {
    const { message, snapshot } = this;
    const lanes = Object.entries(message.lanes);
    if (what === "changed" || what === "fired") {
      const isEditable = lanes.some(([, lane]) => nextOf(lane)) && !lanes.some(([, lane]) => lane.running);
      if (!isEditable) throw new Disagreement("answer", `it was ${what} while it was running or finished`);
    }
    if (what === "cancelled" && isLive(snapshot)) {
      // An operator has discarded what was dead, and only that.
      for (const [, lane] of lanes) if (lane.stopped === "dead") lane.stopped = "cancelled";
    } else if (what === "cancelled") cancel(message);
    else if (what === "fired") fire(message, nowMs);
    else if (what === "redriven") {
      // A subscription that the config does not have stays dead.
      for (const [name, lane] of lanes) {
        if (lane.stopped === "dead" && snapshot.deliveries[name]?.state !== "dead") lane.stopped = undefined;
      }
    } else if (request) {
      const current = lanes.map(([, lane]) => ({ firing: nextOf(lane), dueMs: nextOf(lane)?.dueMs ?? Infinity }));
      const { zone } = message.schedule;
      apply(message, editOf(request, nowMs, snapshot));
      lanes.forEach(([name, lane], position) => {
        const [was, now, { firing, dueMs }] = [before.deliveries[name], snapshot.deliveries[name], current[position]];
        if (!now || !firing || firing !== nextOf(lane) || now.name !== firing.name) return;
        // docs/editing.md: a debounce does not put off a subscription that is late already.
        if (request.fields.maxDelay && now.dueMs === dueMs && dueMs <= nowMs) firing.dueMs = dueMs;
        if (!was || was.leaseId) return;
        // In a new zone, the window is asked again.
        if (was.awaitsWindow && message.schedule.zone !== zone && now.nextAtMs === Math.max(now.dueMs, nowMs)) return;
        if (Math.max(now.nextAtMs, nowMs) === Math.max(now.dueMs === dueMs ? was.nextAtMs : now.dueMs, nowMs)) return;
        throw new Disagreement("answer", `${describe(now)} at ${name} is next tried at ${iso(now.nextAtMs)}`);
      });
    }
  }

  #start(firing: Firing, { key = "" }: Standing): Firing {
    firing.attempts += 1;
    if (firing.key === undefined && this.#keys.has(key)) {
      throw new Disagreement("repeated", `${describe(firing)} has the idempotency key of another firing`);
    }
    firing.key ??= key;
    this.#keys.add(key);
    return firing;
  }

  #forgetKey(firing: Firing): void {
    this.#keys.delete(firing.key ?? "");
    firing.key = undefined;
  }

  #compare(): void {
    for (const [name, lane] of Object.entries(this.message.lanes)) {
      const standing = this.snapshot.deliveries[name] as Standing;
      const { state } = standing;
      const owed = nextOf(lane);
      const isPending = state === "scheduled" || state === "retrying";
      const disagree = (breach: Disagreement["breach"], has: string) => {
        const owes = owed ? `owes ${describe(owed)}` : `has it ${lane.stopped ?? "ended"}`;
        throw new Disagreement(breach, `at ${name} the rule ${owes}, but the record ${has}`);
      };
      if (owed && !isPending) disagree("lost", `is ${state}`);
      if (isPending && (!owed || owed.name !== standing.name || owed.dueMs !== standing.dueMs)) {
        const isAhead = owed && owed.name !== standing.name && lane.open.some((each) => each.name === standing.name);
        disagree(isAhead ? "lost" : "stale", `has ${describe(standing)}`);
      }
      if (owed && standing.nextAtMs < owed.dueMs) disagree("early", `is next tried at ${iso(standing.nextAtMs)}`);
      if (owed && (owed.attempts !== standing.attempts || owed.key !== standing.key)) {
        disagree("repeated", `has ${describe(standing)}${owed.key === standing.key ? "" : " under another key"}`);
      }
      if (!owed && (state === "dead") !== (lane.stopped === "dead")) disagree("lost", `is ${state}`);
    }
  }
}

/** Whether a request that stored nothing could have left this message as it is. */
export function changesNothing(message: Message, snapshot: Snapshot, request: Request, nowMs: number): boolean {
  if (request.kind === "redrive") return !waitsToRetry(snapshot, nowMs);
  const owed = ({ lanes }: Message) =>
    JSON.stringify(Object.values(lanes).map((lane) => (lane.stopped ? [] : lane.open.map(describe))));
  const isLeftAsItIs = (hasLapsed: boolean) => {
    const edited = structuredClone(message);
    // A write that changes nothing does not store the end of a lease.
    if (hasLapsed) for (const lane of Object.values(edited.lanes)) lane.running = undefined;
    if (request.kind === "cancel") cancel(edited);
    else if (request.kind === "fire") fire(edited, nowMs);
    else if (request.kind === "put" || request.kind === "patch") apply(edited, editOf(request, nowMs, snapshot));
    // docs/editing.md: with "skip", a PUT whose new payload no attempt would send stores nothing.
    const lanes = Object.values(edited.lanes);
    const isTooLate = lanes.every((lane) => !nextOf(lane) || lane.open.every((each) => each === lane.running));
    if (request.kind === "put" && request.fields.ifPast === "skip" && isTooLate) return true;
    return owed(edited) === owed(message) || nowMs > edited.schedule.expiresAt;
  };
  return isLeftAsItIs(false) || isLeftAsItIs(true);
}

export function isLive({ deliveries }: Snapshot): boolean {
  return Object.values(deliveries).some(({ state }) => state === "scheduled" || state === "retrying");
}

function waitsToRetry({ deliveries }: Snapshot, nowMs: number): boolean {
  return Object.values(deliveries).some(
    (each) => each.state === "retrying" && !each.leaseId && each.nextAtMs > Math.max(nowMs, each.dueMs),
  );
}

function editOf({ kind, fields }: Request, nowMs: number, { startMs, offsetMs, anchorMs }: Snapshot): Edit {
  // How far `maxDelay` cuts a delay short has a check of its own.
  const asked = fields.maxDelay ? { ...fields, delay: `${startMs - nowMs}ms` } : fields;
  return { kind: kind as Edit["kind"], fields: asked, nowMs, offsetMs, anchorMs };
}

/** A due firing that has started, and becomes the first occurrence of a series, keeps its time. */
function givesNewTimes({ schedule, lanes }: Message, edit: Edit, isStartMoved: boolean): boolean {
  const next = scheduleAfter(edit, schedule);
  if (isSeries(schedule)) return isStartMoved || !isSameRule(schedule, next);
  if (!isSeries(next)) return isStartMoved;
  const hasStarted = Object.values(lanes).some(({ open, closed }) => named(open[0] ? [open[0]] : closed)?.attempts);
  return !hasStarted || firstOf(next)?.atMs !== schedule.startMs;
}

/** docs/architecture.md: a new subscription joins at the first firing that no other has started. */
function joining(others: Lane[]): Lane {
  const { open, closed, stopped, excepted, made } = structuredClone(
    others.reduce((a, b) => (reach(b) > reach(a) ? b : a)),
  );
  const hasNext = others.some(nextOf);
  const lane = { open, closed, excepted, made, stopped: hasNext || stopped === "dead" ? undefined : stopped };
  close(lane, ({ attempts }, position) => position === 0 && attempts > 0);
  return { ...lane, open: lane.open.map((each) => ({ ...each, attempts: 0, key: undefined })) };
}

function reach({ open, closed, cutOff }: Lane): number {
  const firing = open[0] ?? cutOff ?? closed.at(-1);
  return firing ? firing.dueMs + (firing.attempts > 0 || !open[0] ? 0.5 : 0) : 0;
}

export function describe({ name, dueMs, attempts }: Pick<Firing, "name" | "dueMs" | "attempts">): string {
  const what = typeof name === "number" ? `occurrence ${name}` : (name ?? "the due firing");
  return `${what} (due ${iso(dueMs)}, ${attempts} attempts)`;
}

function iso(atMs: number): string {
  return new Date(atMs).toISOString();
}
