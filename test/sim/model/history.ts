import type { TimeFields } from "../../oracle/schedule.ts";
import type { Ledger } from "./ledger.ts";

// All that the model is shown: what callers asked and were told, what the table committed, and what handlers saw.
// Nothing in this folder imports from lib/, so a rule that the core has wrong cannot be wrong here in the same way.
// Times are true ones, by the simulator's own clock, unless they say otherwise.

export interface History {
  terms: Terms;
  /** By id. One caller owns each id, and waits for each write's answer before it sends the next. */
  writes: Map<string, Write[]>;
  ledgers: Map<string, Ledger>;
  /** The ledger of each dead firing's original, by the dead firing's id. */
  originals: Map<string, Ledger>;
  attempts: Attempt[];
  /** The plain messages of the other topic under a shared rate, and from when each could start. */
  neighbours: Map<string, { subscription: string; readyMs: number }>;
  bulks: Bulk[];
  replays: Replay[];
  pauses: Pause[];
  /** Every config that ran, in order. */
  releases: Release[];
  /** Each group's own limits over time, from none. */
  overrides: Override[];
  /** For each subscription that faults struck: when they stopped, and how soon the guarantees make up for one. */
  recoveries: Record<string, { fromMs: number; takesMs: number }>;
  /** When every invocation that a subscription's `concurrency` allows in one region was at work, and none asleep. */
  saturations: { subscription: string; fromMs: number; untilMs: number }[];
  /** When a process kept losing the race for one record to other writers. */
  starvations: { fromMs: number; untilMs: number }[];
  /** When each original first had a dead reminder or occurrence redriven. */
  redrivenFirings: Map<string, number>;
  /** What the `onDead` topic's handler received. */
  notices: { id: string; subscription: string }[];
  /** The rows that `context.commit` left in the user's table. */
  effects: { key: string; attempt: number }[];
  /** A GET of every id at the end. Absent for a 404. */
  finals: Map<string, View>;
  /** The ids in the list of dead messages at the end. */
  listedDead: Set<string>;
}

/** Of the topic, or of one group. It surely held from `fromMs` to `untilMs`, and may have from `sentMs` to `resumedMs`. */
export interface Pause {
  group?: string;
  sentMs: number;
  fromMs: number;
  untilMs: number;
  resumedMs: number;
}

export interface Rate {
  starts: number;
  perMs: number;
}

/** Times are since midnight, and `days` names each of them. */
export interface Window {
  timezone: string;
  days?: string;
  fromMs: number;
  toMs: number;
}

export interface Limits {
  window?: Window;
  rate?: Rate;
  perGroup?: { concurrency?: number; rate?: Rate; ordered?: true | "strict" };
}

/** A config, from when its first instance could start until its last had stopped. */
export interface Release {
  fromMs: number;
  untilMs: number;
  subscriptions: Record<string, Limits>;
  dropped: string[];
}

/** From when it was sent until the one after it had surely taken its place. */
export interface Override {
  subscription: string;
  group: string;
  fromMs: number;
  untilMs: number;
  limits?: { concurrency?: number; rate?: Rate };
}

/** What the config promises, and how far the world may bend it. */
export interface Terms {
  subscriptions: Record<string, SubscriptionTerms>;
  retentionMs: number;
  claimAheadMs: number;
  sweepEveryMs: number;
  /** No clock is further than this from the true time. */
  skewMs: number;
  /** The longest that the calls between a claim and its start can take. */
  slackMs: number;
  /** The longest from the end of an attempt to the start of the next in its place, where nothing fails. */
  handoverMs: number;
  /** How unevenly calls can bring starts that were evenly chosen, beyond the tenth that a rate allows for that. */
  jitterMs: number;
  /** What calls that are slow, or cross regions, can add to the time between two starts. */
  paceMs: number;
  /** For how long a message may wait while its limits have room, and no fault is still to be made up for. */
  patienceMs: number;
  losesRegion: boolean;
  /** Only where nothing but handlers and one consumer fails: how late an attempt may start. */
  onTimeMs?: number;
}

export interface SubscriptionTerms {
  attempts: number;
  maxBackoffMs: number;
  isPull: boolean;
  /** The most attempts at once in each region, unless it is a pull subscription. */
  concurrency?: number;
  sharedRate?: string;
  isHigh: boolean;
  /** No deploy adds or removes it. */
  isPermanent: boolean;
  /** It is in another topic, and has none of the callers' messages. */
  isNeighbour: boolean;
  hasOutage: boolean;
  notifies: boolean;
}

export interface Fields extends TimeFields {
  tags?: string[];
  group?: string;
  maxDelay?: string;
  retry?: { attempts?: number; backoff?: string; maxBackoff?: string };
  tombstone?: true;
  sourceVersion?: number;
  /** Each one that is sent differs from every other. */
  payload?: string;
}

export interface Write {
  kind: "create" | "put" | "patch" | "fire" | "cancel" | "redrive" | "erase";
  id: string;
  fields: Fields;
  sentMs: number;
  answeredMs: number;
  /** Absent if the caller gave up without an answer, which makes this the id's last write. */
  status?: number;
  view?: View;
  /** When the table committed it, if it changed anything. */
  storedMs?: number;
  /** It was committed in the caller's own transaction, and no pointer need have been sent. */
  isPrepared?: boolean;
  /** An erase that named the message only by a tag. */
  isByTag?: boolean;
  /** Its place in a batch that was sent only once. */
  batch?: { key: string; position: number };
}

export const UNFINISHED = ["scheduled", "retrying", "running"];

export interface View {
  id: string;
  state: string;
  dueAt: string;
  nextAt: string;
  startAt?: string;
  createdAt: string;
  attempts: number;
  payload: unknown;
  payloadOmitted?: true;
  of?: string;
  tags: string[];
  group?: string;
  history: { at: string }[];
  subscriptions: Record<string, { state: string; attempts: number; reminder?: string; occurrence?: number }>;
}

export interface Attempt {
  id: string;
  subscription: string;
  key: string;
  number: number;
  dueAtMs: number;
  reminder?: string;
  occurrence?: number;
  group?: string;
  payload: unknown;
  startMs: number;
  /** The start, by the clock of the process that claimed it. */
  clockMs: number;
  /** For how long faults of that process may have held it up after it was chosen. */
  heldUpMs: number;
  region?: string;
  /** When the work stopped, for whatever reason. */
  endMs: number;
  /** A pull worker's. */
  leaseUntilMs?: number;
  outcome: "done" | "retry" | "snooze" | "fail" | "interrupted" | "killed";
  delayMs?: number;
  commits?: boolean;
  /** Other attempts may have shared its process. */
  isInCompany?: boolean;
  /** Its process died, or was cut off from the table, before the outcome was sure to be stored. */
  isInDoubt: boolean;
}

/** What an operator did to the messages of a tag or a group, or to one id and its dead firings. */
export interface Bulk {
  kind: "cancel" | "discard" | "redrive";
  tag?: string;
  group?: string;
  id?: string;
  sentMs: number;
  answeredMs: number;
  /** It followed its cursor to the end, and skipped nothing. */
  isComplete: boolean;
}

/** With no `id`, it is of all messages. */
export interface Replay extends Pick<Bulk, "id" | "sentMs" | "answeredMs" | "isComplete"> {
  subscription: string;
}

export const BREACHES = [
  "lost",
  "early",
  "overlap",
  "repeated",
  "stale",
  "late",
  "unfair",
  "disorder",
  "crowded",
  "answer",
  "litter",
  "corrupt",
  "limit",
] as const;

/**
 * "stale" is a firing after its cancel, move or expiry. "crowded" is more starts than a rate or a concurrency limit
 * allows. "litter" is a row that outlived its message or its erase. "limit" is a call that AWS would refuse.
 * "corrupt" is a commit that broke an invariant of the table.
 */
export interface Violation {
  breach: (typeof BREACHES)[number];
  id?: string;
  detail: string;
}

export type Report = (breach: Violation["breach"], detail: string) => void;
