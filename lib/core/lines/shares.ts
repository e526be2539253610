import { SECOND_MS } from "../../base/limits.ts";

// How those who wait for one rate share it.

/** Deals starts out one by one, in order and round again, to those that want more. `last` is who got the last. */
export function deal(starts: number, wants: readonly number[]): { shares: number[]; last: number | undefined } {
  const shares = wants.map(() => 0);
  let last: number | undefined;
  let wanting = [...wants.keys()];
  for (let left = starts, round = 1; left > 0 && wanting.length > 0; round++) {
    wanting = wanting.filter((position) => (wants[position] as number) >= round).slice(0, left);
    for (const position of wanting) shares[position] = round;
    last = wanting.at(-1) ?? last;
    left -= wanting.length;
  }
  return { shares, last };
}

/** A subscription that waits for a shared rate. Its rota says so anew at each beat. */
export interface Waiter {
  name: string;
  isHigh: boolean;
  wants: number;
  /** Its last beat had more to deal than it wanted. */
  hasSpare: boolean;
  /** One that is paused, or has no worker, stops counting then. */
  untilMs: number;
}

type Sharer = Pick<Waiter, "name" | "isHigh">;

/** By how many starts each subscription is ahead of those with the same priority. Only starts that were taken count. */
export type Lead = Sharer & { starts: number };

/** A lead of more than `most` is forgotten, so that nobody saves up while it is idle. */
export function leadsAfter(leads: readonly Lead[], own: Sharer, starts: number, most: number): Lead[] {
  const kept = Math.min(leadOf(leads, own), most);
  const level = leadOf(leads, own) - kept;
  const others = leads.map((each) => (each.isHigh === own.isHigh ? { ...each, starts: each.starts - level } : each));
  return [...others.filter((each) => each.starts > 0 && each.name !== own.name), { ...own, starts: kept + starts }];
}

/** Leads that were made under another rate keep only their order. In a deploy, all must still agree on who is next. */
export function ranked(leads: readonly Lead[]): Lead[] {
  const sizes = [...new Set(leads.map(({ starts }) => starts))];
  return leads.map((each) => ({ ...each, starts: sizes.filter((size) => size <= each.starts).length }));
}

function leadOf(leads: readonly Lead[], { name }: Sharer): number {
  return leads.find((each) => each.name === name)?.starts ?? 0;
}

export function othersOf(waiters: readonly Waiter[], { name }: Sharer, nowMs: number): Waiter[] {
  return waiters.filter((waiter) => waiter.name !== name && waiter.untilMs > nowMs);
}

/** The moment as of which others count as waiting. What has made this one's beat late may have held theirs up too. */
export function judgedAtMs(waiters: readonly Waiter[], { name }: Sharer, nowMs: number): number {
  const untilMs = waiters.find((waiter) => waiter.name === name)?.untilMs ?? nowMs;
  return untilMs < nowMs ? untilMs - SECOND_MS : nowMs;
}

/** Another subscription is short of the rate, and this one has no priority over it. */
export function mustQueue(waiters: readonly Waiter[], own: Sharer, nowMs: number): boolean {
  return othersOf(waiters, own, nowMs).some(({ hasSpare, isHigh }) => !hasSpare && (isHigh || !own.isHigh));
}

/** How many of the starts that are due a subscription may have. Those with priority take what they want first. */
export function quotaOf(
  starts: number,
  waiters: readonly Waiter[],
  own: Sharer,
  nowMs: number,
  leads: readonly Lead[],
): number {
  const others = othersOf(waiters, own, nowMs);
  const above = others.filter(({ isHigh }) => isHigh && !own.isHigh).reduce((sum, { wants }) => sum + wants, 0);
  const self = { ...own, wants: Infinity };
  const peers = [self, ...others.filter(({ isHigh }) => isHigh === own.isHigh)];
  // All must agree on a tie. If two dealt the same start, the loser's group would miss its turn.
  peers.sort((a, b) => leadOf(leads, a) - leadOf(leads, b) || (a.name < b.name ? -1 : 1));
  // A lead counts as dealt already, so those that are behind catch up first.
  const led = peers.reduce((sum, each) => sum + leadOf(leads, each), 0);
  const { shares } = deal(
    starts > above ? starts - above + led : 0,
    peers.map((each) => each.wants + leadOf(leads, each)),
  );
  return Math.max(0, (shares[peers.indexOf(self)] as number) - leadOf(leads, own));
}
