import type { Message } from "../../oracle/oracle.ts";
import { changesNothing, type Referee } from "../../oracle/referee.ts";
import { mayRefuse } from "../../oracle/refusals.ts";
import { isSeries } from "../../oracle/schedule.ts";
import type { Report, Terms, Write } from "./history.ts";
import type { Plan } from "./plans.ts";

// What a write may be answered with.

/** Undefined while there is no record. */
export type Version = Pick<Referee, "message" | "snapshot"> | undefined;

const STATUSES = {
  create: [200, 201, 400, 409],
  put: [200, 201, 400, 409],
  patch: [200, 400, 404, 409],
  fire: [200, 404, 409],
  cancel: [200, 201, 202, 404, 409],
  redrive: [200, 404, 409],
  erase: [200, 202, 404],
};

/** A create that has a `sourceVersion` acts as a PUT. */
export function actingKind({ kind, fields }: Write): Write["kind"] {
  return kind === "create" && fields.sourceVersion !== undefined ? "put" : kind;
}

/** `versions` are those that the record had while the write was on its way. The last is the present one. */
export function checkAnswer(sent: Write, versions: Version[], plan: Plan | undefined, terms: Terms, report: Report) {
  const write = { ...sent, kind: actingKind(sent) };
  const { kind, status = 0, fields, view, storedMs } = write;
  if (!STATUSES[kind].includes(status)) report("answer", `${kind} answered ${status}`);
  if (kind === "cancel" && status === 200 && view?.state === "running" && !fields.sourceVersion)
    report("answer", "a cancel's 200 is running");
  if (kind === "cancel" && fields.sourceVersion && status >= 300) report("answer", `a versioned cancel was refused`);
  if (kind === "erase") return;
  if (storedMs === undefined && !mayStoreNothing(write, versions, terms)) {
    report(view ? "lost" : "answer", `${kind} answered ${status} and stored nothing, which no state of it allowed`);
  }
  const schedule = versions.at(-1)?.message.schedule;
  if (!view || !schedule || !plan) return;
  if (!isSeries(schedule) && Date.parse(view.dueAt) !== schedule.startMs + schedule.offsetMs) {
    report("answer", `${kind} answered with a due time that was not asked for: ${view.dueAt}`);
  }
  // A PUT that skips the past stores nothing over a message that has finished.
  const isOwn =
    kind !== "create" && fields.payload !== undefined && (storedMs !== undefined || fields.ifPast !== "skip");
  // Past its retention, a message is only remembered.
  const isGone =
    view.payload === null && (versions.at(-1)?.snapshot.keepUntilMs ?? Infinity) <= sent.answeredMs + terms.skewMs;
  if (!view.payloadOmitted && !isGone && view.payload !== ((isOwn ? fields : plan.fields).payload ?? null)) {
    report("answer", `${kind} answered with another payload`);
  }
}

function mayStoreNothing(write: Write, versions: Version[], terms: Terms): boolean {
  const { skewMs } = terms;
  const { kind, status = 0, sentMs, answeredMs } = write;
  // A calendar rule starts on the writer's next whole second, so the moments between the two ends count too.
  const clocksMs = [-1, 1, 0, -0.5, 0.5].flatMap((part) => [sentMs, answeredMs].map((ms) => ms + part * skewMs));
  return clocksMs.some((nowMs) =>
    versions.some((version) => {
      const mayBeGone = !version || (version.snapshot.keepUntilMs ?? Infinity) <= nowMs;
      if (status === 404) return mayBeGone;
      if (status === 409 && version && mayRefuse(status, withoutPassing(version.message, terms), write, nowMs))
        return true;
      if (status >= 400) {
        return (
          mayRefuse(status, version?.message, write, nowMs) || (mayBeGone && mayRefuse(status, undefined, write, nowMs))
        );
      }
      return (
        version &&
        status !== 201 &&
        (kind === "create" || changesNothing(version.message, version.snapshot, write, nowMs))
      );
    }),
  );
}

/** A subscription that a deploy has removed cannot be redriven, and one that is dropped keeps no message alive. */
function withoutPassing({ schedule, lanes }: Message, { subscriptions }: Terms): Message {
  return {
    schedule,
    lanes: Object.fromEntries(Object.entries(lanes).filter(([name]) => subscriptions[name]?.isPermanent)),
  };
}
