import { expect, test } from "vitest";
import { failing, start, times } from "../harness.ts";
import { startPulling } from "./pulling.ts";
import { idsOf, overlapping } from "./starts.ts";

const inGroup = (...ids) => ids.map((id) => ({ id, group: "g" }));

/** The message "bad" fails until it is healed. */
async function startOrdered({ ordered = true, attempts = 3, ...settings } = {}) {
  const bad = { isHealed: false };
  const run = ({ id }) => {
    if (id === "bad" && !bad.isHealed) throw new Error("boom");
  };
  const main = { run, perGroup: { ordered }, retry: { attempts, backoff: "10m" } };
  return { ...(await start({ subscriptions: { main }, ...settings })), bad };
}

test("a group runs one at a time, by due time and then as written, beside other groups", async () => {
  const { run, most } = overlapping(() => s, "2s");
  const s = await start({ subscriptions: { main: { run, perGroup: { ordered: true } } } });
  const batch = times(40, (n) => ({ id: `n${99 - n}`, group: "g", delay: 5 }));
  await s.post({ id: "last", group: "g", delay: 6 });
  await s.postMany([...batch, ...times(3, () => ({ delay: 5 })), { id: "other", group: "h", delay: 5 }]);
  await s.post({ id: "first", group: "g", delay: 4 });
  await s.advance("5s");
  expect(idsOf(s)).toContain("other");
  await s.advance("5m");
  expect(s.attempts.filter(({ group }) => group === "g").map(({ id }) => id)).toEqual([
    "first",
    ...batch.map(({ id }) => id),
    "last",
  ]);
  expect(most).toEqual({ g: 1, h: 1, none: 3 });
});

test("a retry holds back those behind it and says so, and its death lets them go", async () => {
  const s = await startOrdered();
  await s.postMany(inGroup("bad", "next"));
  await s.advance("5m");
  expect((await s.view("next")).subscriptions.main.waiting).toEqual({
    reason: "order",
    behind: { id: "bad", state: "retrying" },
  });
  const line = { running: 0, waiting: { count: 1, lowerBound: false }, heldBy: "bad", blocked: true };
  expect((await s.call("GET", "/groups?state=held")).json.groups).toEqual([
    { group: "g", paused: false, subscriptions: { main: line } },
  ]);
  expect(s.events.findLast(({ type }) => type === "swept")).toMatchObject({
    heldGroups: 1,
    oldestHeldMs: 300_000,
    overdue: 0,
  });
  await s.advance("1h");
  expect(idsOf(s)).toEqual(["bad", "bad", "bad", "next"]);
});

test.each([
  ["redriven", (s) => s.redrive("bad"), ["bad", "bad", "next"]],
  ["discarded", (s) => s.cancel("bad"), ["bad", "next"]],
])("under strict, a dead message holds its group until it is %s", async (_, release, order) => {
  const s = await startOrdered({ ordered: "strict", attempts: 1 });
  await s.postMany(inGroup("bad", "next"));
  await s.advance("1 day");
  expect(idsOf(s)).toEqual(["bad"]);
  s.bad.isHealed = true;
  await release(s);
  await s.advance("1s");
  expect(idsOf(s)).toEqual(order);
});

test("dead messages that are redriven together keep their order", async () => {
  let isDown = true;
  const run = () => {
    if (isDown) throw new Error("down");
  };
  const s = await start({ subscriptions: { main: { run, perGroup: { ordered: true }, retry: { attempts: 1 } } } });
  const ids = times(12, (n) => `n${99 - n}`);
  await s.postMany(inGroup(...ids));
  await s.advance("1m");
  isDown = false;
  await s.call("POST", "/groups/g/pause");
  await s.call("POST", "/redrive", { group: "g" });
  await s.call("POST", "/groups/g/resume");
  await s.advance("1m");
  expect(idsOf(s)).toEqual([...ids, ...ids]);
});

test("under strict, a dead occurrence holds its group too", async () => {
  const s = await startOrdered({ ordered: "strict", attempts: 1 });
  await s.post({ id: "bad", group: "g", delay: 1, repeat: { every: "1 day" } });
  await s.post({ id: "next", group: "g", delay: 2 });
  await s.advance("1h");
  expect(idsOf(s)).toEqual(["bad"]);
  const [dead] = await s.listAll("state=dead");
  await s.cancel(dead.id);
  await s.advance("1s");
  expect(idsOf(s)).toEqual(["bad", "next"]);
});

test.each([
  ["cancelled", (s) => s.cancel("bad")],
  ["moved", (s) => s.patch("bad", { delay: "1 day" })],
  ["put into another group", (s) => s.put("bad", { group: "h", delay: "1 day" })],
  ["erased", (s) => s.call("POST", "/messages/bad/erase")],
])("a head that is %s lets the next go at once", async (_, change) => {
  const s = await startOrdered();
  await s.postMany(inGroup("bad", "next"));
  await s.advance("10s");
  await change(s);
  await s.advance("0s");
  expect(idsOf(s)).toEqual(["bad", "next"]);
});

test("one that is written with an earlier time goes next, but not ahead of one that has started", async () => {
  const s = await startOrdered();
  await s.postMany(inGroup("bad", "next"));
  await s.advance("10s");
  await s.post({ id: "earlier", group: "g", at: "2026-12-31T00:00:00Z" });
  await s.fire("next");
  s.bad.isHealed = true;
  await s.advance("1h");
  expect(idsOf(s)).toEqual(["bad", "bad", "earlier", "next"]);
});

test("a message that is not due holds back nothing, and fires on time beyond the horizon", async () => {
  const s = await startOrdered();
  await s.post({ id: "far", group: "g", delay: "400 days" });
  await s.post({ id: "now", group: "g" });
  await s.advance("400 days");
  expect(s.attempts.map(({ id, startedAt, dueAt }) => [id, startedAt - dueAt])).toEqual([
    ["now", 0],
    ["far", 0],
  ]);
});

test("messages sent one after another keep their order when the clock runs back", async () => {
  const s = await startOrdered();
  const { clock } = s.ports;
  const nowMs = clock.nowMs.bind(clock);
  const resume = s.stop("orders", "main");
  for (const [id, skewMs] of [
    ["a", 3000],
    ["b", 0],
    ["c", -3000],
  ]) {
    const { ports } = s.deployed().topic("orders");
    ports.clock = { nowMs: () => nowMs() + skewMs, sleep: (ms) => clock.sleep(ms) };
    s.deployed().topic("orders").lastRank = 0;
    await s.post({ id, group: "g" });
    ports.clock = clock;
  }
  resume();
  await s.advance("1m");
  expect(idsOf(s)).toEqual(["a", "b", "c"]);
});

test("a write that failed after its entry holds the group only for a moment, and never comes alive", async () => {
  const s = await startOrdered();
  const putIf = s.table.putIf.bind(s.table);
  let late = null;
  s.table.putIf = async (row, expected) => {
    if (row.pk !== "m#lost" || late) return putIf(row, expected);
    late = () => putIf(row, expected);
    throw new Error("timeout");
  };
  expect((await s.post({ id: "lost", group: "g" })).status).toBe(503);
  await s.post({ id: "next", group: "g" });
  await s.advance("4s");
  expect(idsOf(s)).toEqual([]);
  await s.advance("4s");
  expect(idsOf(s)).toEqual(["next"]);
  expect(await late()).toBe(false);
  expect((await s.get("lost")).status).toBe(404);
});

test("a batch that failed after its entries, and was sent again, does not wait for each of them", async () => {
  const s = await startOrdered();
  const messages = inGroup(...times(30, (n) => `m${n}`));
  const putIf = s.table.putIf.bind(s.table);
  s.table.putIf = (row, expected) => (row.sk === "m" ? Promise.reject(new Error("timeout")) : putIf(row, expected));
  await s.call("POST", "/batch", { messages });
  s.table.putIf = putIf;
  await s.postMany(messages);
  await s.advance("3s");
  expect(idsOf(s)).toEqual(messages.map(({ id }) => id));
});

test("a prepared cancel of a head that is retrying lets the next start at its wake", async () => {
  const s = await startOrdered();
  await s.postMany(inGroup("bad", "next"));
  await s.advance("5s");
  await s.service.transactWrite([(await s.call("POST", "/prepare", { op: "cancel", id: "bad" })).json.item]);
  await s.call("POST", "/messages/bad/wake");
  await s.advance("1s");
  expect(idsOf(s)).toEqual(["bad", "next"]);
});

test("the sweep starts a line again whose pointers were all lost", async () => {
  const s = await startOrdered();
  const send = s.queue().send;
  s.queue().send = async () => [];
  await s.postMany(inGroup("a", "b", "c"));
  await s.advance("5m");
  expect((await s.call("GET", "/stats")).json.overdue.count).toBe(1);
  s.queue().send = send;
  await s.advance("2m");
  expect(idsOf(s)).toEqual(["a", "b", "c"]);
});

test("order can be turned on and off with messages pending", async () => {
  const s = await start();
  await s.post({ id: "before", group: "g", delay: "1h" });
  await s.reconfigure({ subscriptions: { main: { perGroup: { ordered: true } } } });
  await s.postMany([
    { id: "during", group: "g", delay: "90m" },
    { id: "after", group: "g", delay: "3h" },
  ]);
  await s.advance("2h");
  await s.reconfigure({});
  await s.advance("1h");
  expect(s.attempts.map(({ id, startedAt, dueAt }) => [id, startedAt - dueAt])).toEqual([
    ["before", 0],
    ["during", 0],
    ["after", 0],
  ]);
});

test("a removed subscription's waiting messages die, and can be redriven when it is back", async () => {
  const s = await startOrdered({ attempts: 100 });
  await s.postMany(inGroup("bad", "next"));
  await s.advance("1m");
  await s.reconfigure({ subscriptions: { other: {} } });
  await s.advance("1h");
  expect((await s.view("next")).subscriptions.main.state).toBe("dead");
  await s.reconfigure({ subscriptions: { main: { perGroup: { ordered: true } } } });
  await s.redrive("next");
  await s.advance("1m");
  expect((await s.view("next")).subscriptions.main.state).toBe("delivered");
});

test("a head that waits for its retry gives up its place once order is turned off", async () => {
  const run = ({ id }) => {
    if (id === "bad") throw new Error("boom");
  };
  const under = (perGroup) => ({ subscriptions: { main: { run, perGroup, retry: { backoff: "1h" } } } });
  const s = await start(under({ ordered: true }));
  await s.postMany(inGroup("bad", "next"));
  await s.advance("1m");
  await s.reconfigure(under({ concurrency: 1 }));
  await s.advance("2m");
  expect(idsOf(s)).toEqual(["bad", "next"]);
  await s.advance("1h");
  expect(idsOf(s)).toEqual(["bad", "next", "bad"]);
});

test("under strict, a dead head is not counted among those that wait for it", async () => {
  const s = await startOrdered({ ordered: "strict", attempts: 1 });
  await s.postMany(inGroup("bad", "next"));
  await s.advance("5m");
  expect((await s.call("GET", "/groups/g")).json.subscriptions.main).toMatchObject({
    waiting: { count: 1 },
    heldBy: "bad",
  });
});

test("a head that waits for its retry's turn holds its group, and is counted once", async () => {
  const main = { run: failing(), perGroup: { ordered: true, rate: "2/h" }, retry: { backoff: "1s" } };
  const s = await start({ everyTick: true, subscriptions: { main } });
  await s.postMany([...["bad", "next"].map((id) => ({ id, group: "g" })), { id: "alone", group: "h" }]);
  await s.advance("10m");
  expect((await s.view("next")).subscriptions.main.waiting).toEqual({
    reason: "order",
    behind: { id: "bad", state: "retrying" },
  });
  expect((await s.call("GET", "/groups?state=held")).json.groups).toMatchObject([
    { group: "g", subscriptions: { main: { heldBy: "bad", waiting: { count: 2 } } } },
  ]);
  expect((await s.call("GET", "/groups/h")).json.subscriptions.main).toEqual({
    running: 0,
    waiting: { count: 1, lowerBound: false },
  });
  expect(s.events.findLast(({ type }) => type === "swept")).toMatchObject({ heldGroups: 1, oldestHeldMs: 600_000 });

  await s.call("POST", "/groups/g/pause");
  await s.advance("2m");
  expect(s.events.findLast(({ type }) => type === "swept").heldGroups).toBe(0);
  expect((await s.call("GET", "/groups?state=held")).json.groups).toEqual([]);
});

test("a dead worker's head has held its group since its lease ended", async () => {
  const s = await startPulling({ perGroup: { ordered: true } }, { everyTick: true });
  await s.postMany(times(2, () => ({ group: "g" })));
  await s.ask("receive", { wait: "5s", lease: "1m" });
  await s.advance("10m");
  expect(s.events.findLast(({ type }) => type === "swept")).toMatchObject({ heldGroups: 1, oldestHeldMs: 540_000 });
});

test.each([undefined, "other"])(
  "a dead worker's message from group %s joins the one that a PUT gave it",
  async (from) => {
    const s = await startPulling({ perGroup: { ordered: true } });
    await s.post({ id: "a", group: from });
    await s.ask("receive", { wait: "5s", lease: "30s" });
    await s.put("a", { group: "g", at: "2027-01-01T00:10:00Z" });
    await s.advance("31s");
    await s.receive("5s");
    await s.advance("5m");
    s.queue().purge();
    await s.post({ id: "b", group: "g", at: "2027-01-01T00:10:01Z" });
    await s.advance("270s");
    const got = [];
    for (let polls = 0; polls < 20 && got.length === 0; polls++) got.push(...(await s.receive("20s")));
    expect(got).toMatchObject([{ id: "a" }]);
  },
);

test("a place that a retry kept while its group was ordered is freed by the first visit once it no longer is", async () => {
  const run = ({ id }, context) => (id === "head" ? context.snooze("1h") : undefined);
  const s = await start({ subscriptions: { main: { run, perGroup: { ordered: true } } } });
  await s.postMany(["head", "next", "last"].map((id) => ({ id, group: "g" })));
  await s.advance("10s");
  await s.reconfigure({ subscriptions: { main: { run, perGroup: { concurrency: 1 } } } });
  await s.cancel("last");
  await s.advance("1s");
  expect(s.attempts.map(({ id }) => id)).toEqual(["head", "next"]);
});
