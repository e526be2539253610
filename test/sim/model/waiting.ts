import type { History } from "./history.ts";
import { intervalMs } from "./limits.ts";
import { limitsOver, otherLimitsReached, rateUsed, roomIn, SECOND_MS, startsBefore, type Wait } from "./room.ts";
import type { Story } from "./story.ts";

// The two ways in which a wait can be wrong: its limits had room, or others took more than their share of that room.

/** A limit that is reached for this share of the time counts as fully used. */
const FULLY_USED = 0.8;

/** Says for how long the message could have started, if that is too long. Short gaps add up, so a crawl shows too. */
export function wastedIn(history: History, stories: Story[], asked: Wait): string | undefined {
  const wait = judgedPart(history, asked);
  if (!wait) return undefined;
  const full = [...rateUsed(history, stories, wait), ...otherLimitsReached(history, stories, wait)];
  let [wastedMs, sinceMs, lastMs] = [0, wait.fromMs, wait.fromMs];
  for (const [fromMs, untilMs] of roomIn(wait, full)) {
    wastedMs = Math.max(0, wastedMs - (fromMs - lastMs) * (1 / FULLY_USED - 1));
    if (wastedMs === 0) sinceMs = fromMs;
    wastedMs += untilMs - fromMs;
    lastMs = untilMs;
    if (wastedMs > history.terms.patienceMs) {
      return `${Math.round(wastedMs)} of the ${Math.round(untilMs - sinceMs)} ms from ${new Date(sinceMs).toISOString()}`;
    }
  }
  return undefined;
}

/** Says which group or subscription drew too far ahead, while only the rate that they share held this message back. */
export function passedIn(history: History, stories: Story[], asked: Wait): string | undefined {
  const wait = judgedPart(history, asked);
  if (!wait) return undefined;
  const turnMs = Math.min(...limitsOver(history, wait).map(({ rate }) => intervalMs(rate)));
  if (turnMs === 0) return undefined;
  // It may take that long to join those that wait, and then it is last in a round.
  const joiningLead = 2 + (history.terms.patienceMs - SECOND_MS) / turnMs;
  // Where one beat wakes several, they race for the last start of a period that is nearly full.
  const mostLead = joiningLead + (turnMs < SECOND_MS ? 2 : 0);
  const starts = startsBefore(history, wait);
  const isHigh = (name: string) => history.terms.subscriptions[name]?.isHigh === true;
  for (const [fromMs, untilMs] of roomIn(wait, otherLimitsReached(history, stories, wait))) {
    const during = starts.filter(({ startMs }) => startMs >= fromMs && startMs < untilMs);
    const groups = during.filter((each) => each.subscription === wait.subscription).map(({ group }) => nameOf(group));
    const sharers = during.map(({ subscription }) => subscription);
    const peers = sharers.filter((each) => isHigh(each) === isHigh(wait.subscription));
    const below = sharers.filter((each) => isHigh(wait.subscription) && !isHigh(each));
    const passed =
      leadOver(nameOf(wait.group), groups, mostLead) ??
      leadOver(wait.subscription, peers, mostLead) ??
      leadOver(wait.subscription, below, mostLead);
    if (passed) return `${passed} from ${new Date(fromMs).toISOString()}`;
  }
  return undefined;
}

/** `starters` names who made each start. */
function leadOver(waiter: string, starters: string[], mostLead: number): string | undefined {
  const leads = new Map<string, number>();
  for (const starter of starters) {
    if (starter === waiter) {
      for (const [other, lead] of leads) leads.set(other, Math.max(0, lead - 1));
      continue;
    }
    const lead = (leads.get(starter) ?? 0) + 1;
    if (lead > mostLead) return `${starter} got ${lead} starts ahead of ${waiter}`;
    leads.set(starter, lead);
  }
  return undefined;
}

function nameOf(group: string | undefined): string {
  return group === undefined ? "those with no group" : `the group ${group}`;
}

/** Where there were faults, any pointer that a wait depends on may have been lost, so the sweep gets its time first. */
function judgedPart(history: History, wait: Wait): Wait | undefined {
  const recovery = history.recoveries[wait.subscription];
  const fromMs = recovery ? Math.max(wait.fromMs, recovery.fromMs) + recovery.takesMs : wait.fromMs;
  return wait.untilMs - fromMs > history.terms.patienceMs ? { ...wait, fromMs } : undefined;
}
