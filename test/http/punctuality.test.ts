import { expect, test } from "vitest";
import { slowDown } from "../support/intercept.ts";
import { latenessMs, NOW, start, times } from "./harness.ts";

const scattered = (count) => times(count, (n) => ({ at: Date.parse(NOW) + 1_800_000 + n * 37 }));

/** When each pointer comes out of the queue, against its message's time. */
function watchArrivals(s) {
  const queue = s.queue();
  const send = queue.send.bind(queue);
  const arrivals = { calls: 0, offsetsMs: [] };
  queue.send = (entries) => {
    arrivals.calls++;
    for (const { body, delaySeconds } of entries) {
      arrivals.offsetsMs.push(s.ports.clock.nowMs() + delaySeconds * 1000 - JSON.parse(body).atMs);
    }
    return send(entries);
  };
  return arrivals;
}

test("many swept messages fire on a beat at the default precision, so that they share invocations", async () => {
  const s = await start({ topic: { shards: 1 } });
  await s.postMany(scattered(300));
  const arrivals = watchArrivals(s);
  await s.advance("1h");
  const late = s.attempts.map(latenessMs);
  expect([late.length, arrivals.calls]).toEqual([300, 30]);
  // They span 99 beats, and each of the 30 calls may split one.
  expect(new Set(s.attempts.map(({ startedAt }) => Number(startedAt))).size).toBeLessThanOrEqual(129);
  expect(Math.min(...late)).toBeGreaterThanOrEqual(0);
  expect(Math.max(...late)).toBeLessThanOrEqual(200);
});

test("a few swept messages fire within a tenth of a second", async () => {
  const s = await start({ topic: { shards: 1 } });
  await s.postMany(scattered(100));
  await s.advance("1h");
  expect(s.attempts.map(latenessMs).filter((ms) => ms >= 0 && ms <= 100)).toHaveLength(100);
});

test("at millisecond precision, a swept message's consumer waits for a fraction of the second", async () => {
  const s = await start({ topic: { precision: "millisecond" } });
  await s.postMany(scattered(100));
  const { offsetsMs } = watchArrivals(s);
  await s.advance("1h");
  expect(s.attempts.map(latenessMs)).toEqual(times(100, () => 0));
  expect(offsetsMs.filter((ms) => ms < -170 || ms > -100)).toEqual([]);
});

test("a queue that delivers too soon makes nothing early", async () => {
  const s = await start();
  const send = s.queue().send.bind(s.queue());
  s.queue().send = (entries) =>
    send(entries.map((entry) => ({ ...entry, delaySeconds: Math.max(0, entry.delaySeconds - 1) })));
  await s.postMany(scattered(50));
  await s.advance("1h");
  expect(s.attempts.filter((attempt) => latenessMs(attempt) >= 0)).toHaveLength(50);
});

const AHEAD = { precision: "millisecond", claimAhead: "300ms" };

test.each([
  ["without claimAhead", { precision: "millisecond" }, 40],
  ["with claimAhead", AHEAD, 0],
])("%s, a claim that takes 40 ms makes an attempt this late", async (_, topic, lateMs) => {
  const s = await start({ topic });
  await s.post({ delay: "5250ms" });
  slowDown(s.table, ["putIf"], s.ports.clock, 40);
  await s.advance("1m");
  expect(s.attempts.map(latenessMs)).toEqual([lateMs]);
});

test("with claimAhead, a cancel is exact until the claim, and a 202 after it", async () => {
  const s = await start({ topic: AHEAD });
  await s.postMany(["before", "within"].map((id) => ({ id, delay: 5 })));
  await s.advance("4699ms");
  expect((await s.cancel("before")).status).toBe(200);
  await s.advance("1ms");
  expect([(await s.cancel("within")).status, s.attempts]).toEqual([202, []]);
  await s.advance("1m");
  expect(s.attempts.map((attempt) => [attempt.id, latenessMs(attempt)])).toEqual([["within", 0]]);
});

test("with claimAhead, nothing starts early: not a retry, a repeat, a rated message or a pulled one", async () => {
  const run = ({ attempt }, context) => (attempt === 1 ? context.snooze("2s") : undefined);
  const subscriptions = { main: { run }, rated: { rate: "10/s" }, workers: { pull: true } };
  const s = await start({ topic: AHEAD, subscriptions });
  await s.post({ delay: 5, repeat: { every: "5s", count: 2 } });
  const { json } = await s.call("POST", "/subscriptions/workers/receive", { wait: "20s" });
  expect([json.messages.length, s.service.now() - Date.parse(NOW)]).toEqual([1, 5000]);
  await s.advance("1m");
  const lateAt = (name) => s.attempts.filter(({ subscription }) => subscription === name).map(latenessMs);
  expect([lateAt("main"), lateAt("rated")]).toEqual([
    [0, 2000, 0, 2000],
    [0, 0],
  ]);
});

test("claimAhead is refused at the default precision", async () => {
  await expect(start({ topic: { claimAhead: "100ms" } })).rejects.toThrow(/claimAhead.*needs precision/);
});
