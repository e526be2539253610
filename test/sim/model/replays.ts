import { describe } from "../../oracle/referee.ts";
import { type Entry, isSameName, LATE_EFFECT_MS } from "./ledger.ts";
import type { Story } from "./story.ts";

// A replay runs each delivered firing again, once for each request, unless its message has changed or been withdrawn.

export function checkReplays(story: Story): void {
  const { history, ledger, terms, id, writes, report } = story;
  const asked = history.replays.filter((each) => (each.id ?? id) === id);
  const delivered = ledger.entries.filter(({ kind, isReplay }) => kind === "delivered" && !isReplay);
  const replays = ledger.entries.filter(({ kind, isReplay }) => kind === "kept" && isReplay);
  // An edit may give a running firing another time, and its replay then has either.
  const wasEver = ({ firing }: Entry, wanted: Entry["firing"]) =>
    ledger.entries.some((each) => each.firing.key === firing.key && isSameFiring(each.firing, wanted));
  for (const { apart, atMs, subscription, firing } of replays) {
    const isOfIt = (other: Entry) => other.subscription === subscription && isSameFiring(other.firing, firing);
    const successes = [...story.claimOf].filter(
      ([{ outcome }, claim]) =>
        outcome === "done" && !claim.isReplay && claim.subscription === subscription && wasEver(claim, firing),
    );
    const requests = asked.filter((each) => each.subscription === subscription);
    if (replays.filter(isOfIt).length > requests.length * new Set(successes.map(([{ key }]) => key)).size) {
      report("repeated", `${describe(firing)} was replayed more often than it was delivered and asked for`);
    }
    const fromMs = Math.min(
      ...asked.filter(({ answeredMs }) => answeredMs + LATE_EFFECT_MS >= atMs).map(({ sentMs }) => sentMs),
    );
    const last = writes.findLast(({ storedMs = Infinity }) => storedMs <= atMs);
    const isCancelled = last?.kind === "cancel" && last.view?.state === "cancelled" && last.answeredMs < fromMs;
    if (fromMs > atMs || isCancelled) report("stale", `${apart} was not asked for, or is of a cancelled message`);
  }
  for (const entry of delivered) {
    const { subscription, firing, atMs } = entry;
    const isAlike = (other: Entry) => other.subscription === subscription && wasEver(entry, other.firing);
    const requests = asked.filter((each) => each.subscription === subscription);
    const made = replays.filter(isAlike).length;
    const isUntouched = writes.every(({ answeredMs }) => answeredMs < atMs) && ledger.stoppedMs.length === 0;
    const owed = requests.filter(
      // A request by time reads an index that can lag.
      (each) =>
        each.id &&
        each.isComplete &&
        each.sentMs > atMs + 2 * terms.skewMs &&
        each.answeredMs < atMs + terms.retentionMs / 2,
    );
    const claim = ledger.entries.findLast((each) => each.kind === "claimed" && each.firing.key === firing.key);
    const isSamePayload = claim?.plan.fields.payload === ledger.plans.at(-1)?.fields.payload;
    if (isUntouched && !entry.isSuperseded && isSamePayload && story.bulks.length === 0 && made < owed.length) {
      report("lost", `${describe(firing)} was delivered at ${subscription}, and a replay left it out`);
    }
  }
}

function isSameFiring(a: Entry["firing"], b: Entry["firing"]): boolean {
  return isSameName(a, b) && a.dueMs === b.dueMs;
}
