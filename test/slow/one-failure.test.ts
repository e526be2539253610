import { expect, test } from "vitest";
import { start, times } from "../http/harness.ts";
import { intercept, TABLE_METHODS } from "../support/intercept.ts";

// The simulator's backlogs are short, so it cannot tell a line that limps from one that has recovered. Here a longer
// backlog meets one failure, of each kind of call in turn, and must still be done within a few sweeps.

const MESSAGES = 60;
const WITHIN_MS = 4 * 60_000;

/** Such as "table.put rota entry". */
function kindOf(port, method, [first]) {
  const { pk, sk, body } = typeof first === "string" ? { pk: first } : [first].flat()[0];
  if (body) return `${port}.${method} ${body.match(/isRota|line|admission/g)?.join(" ") ?? "message"}`;
  return `${port}.${method} ${pk.split("#")[0]} ${sk?.match(/^[a-z]+/)?.[0] ?? "entry"}`;
}

/** Answers how many were delivered, and how often each kind of call was made. */
async function run(settings, groups, failure) {
  const s = await start({ subscriptions: { main: settings } });
  const counts = new Map();
  const failOnce = (port) => async (call, method, args) => {
    const kind = kindOf(port, method, args);
    counts.set(kind, (counts.get(kind) ?? 0) + 1);
    if (failure?.kind !== kind || failure.nth !== counts.get(kind)) return call();
    if (failure.takesEffect) await call();
    throw new Error("Timed out.");
  };
  intercept(s.table, TABLE_METHODS, failOnce("table"));
  intercept(s.queue(), ["send"], failOnce("queue"));
  const messages = times(MESSAGES, (position) => ({ id: `m${position}`, group: groups[position % groups.length] }));
  // The second call repeats whatever the first was refused.
  for (let calls = 0; calls < 2; calls++) await s.call("POST", "/batch", { messages });
  const delivered = new Set();
  const untilMs = s.ports.clock.nowMs() + WITHIN_MS;
  while (delivered.size < MESSAGES && s.ports.clock.nowMs() < untilMs) {
    if (settings.pull) {
      const { messages = [] } = (await s.call("POST", "/subscriptions/main/receive", { wait: "20s" })).json;
      for (const { id, receipt } of messages) {
        delivered.add(id);
        await s.call("POST", "/subscriptions/main/ack", { receipts: [receipt] });
      }
    } else {
      await s.advance("10s");
      for (const { id } of s.attempts) delivered.add(id);
    }
  }
  return { count: delivered.size, counts };
}

const LIMITS = [
  ["a rate", { rate: "10/s" }, ["a"]],
  ["a rate that groups share with no group", { rate: "10/s" }, ["a", "b", undefined]],
  ["a shared rate, with a pull worker", { rate: "10/s", pull: true }, ["a", "b", undefined]],
  ["a group's rate", { perGroup: { rate: "5/s" } }, ["a"]],
  ["both rates", { rate: "8/s", perGroup: { rate: "5/s" } }, ["a", "b"]],
  ["a group's concurrency", { perGroup: { concurrency: 2 } }, ["a"]],
  ["order and a rate", { rate: "10/s", perGroup: { ordered: true } }, ["a", "b"]],
];

test.each(LIMITS)("under %s, a backlog recovers from any one failed call", async (_, settings, groups) => {
  const { count, counts } = await run(settings, groups);
  expect(count).toBe(MESSAGES);
  const failures = [...counts].flatMap(([kind, calls]) =>
    [...new Set([1, 2, Math.ceil(calls / 2)])].flatMap((nth) =>
      (/get|query/.test(kind) ? [false] : [false, true]).map((takesEffect) => ({ kind, nth, takesEffect })),
    ),
  );
  const limping = [];
  for (const failure of failures) {
    const { count } = await run(settings, groups, failure);
    if (count < MESSAGES) limping.push({ ...failure, count });
  }
  expect(limping).toEqual([]);
});
