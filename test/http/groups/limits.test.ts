import { expect, test } from "vitest";
import { start, times } from "../harness.ts";
import { startPulling } from "./pulling.ts";
import { busiest, countPointers, idsOf, overlapping, startsOf } from "./starts.ts";

test("a group runs no more at once than its concurrency, and uses all of it", async () => {
  const { run, most } = overlapping(() => s, "10s");
  const s = await start({ subscriptions: { main: { run, perGroup: { concurrency: 3 } } } });
  await s.postMany([
    ...times(30, () => ({ group: "a" })),
    ...times(2, () => ({ group: "b" })),
    ...times(8, () => ({})),
  ]);
  await s.advance("5s");
  expect((await s.call("GET", "/groups/a")).json.subscriptions.main).toEqual({
    running: 3,
    waiting: { count: 27, lowerBound: false },
  });
  await s.advance("85s");
  expect(s.attempts).toHaveLength(40);
  expect(most).toEqual({ a: 3, b: 2, none: 8 });
});

test.each(["pushed", "pulled"])("a %s message that is edited as it gets its place leaves none behind", async (way) => {
  const { run, most } = overlapping(() => s, "5s");
  const perGroup = { concurrency: 2 };
  const s = await (way === "pulled"
    ? startPulling({ perGroup })
    : start({ subscriptions: { main: { run, perGroup } } }));
  const putIf = s.table.putIf.bind(s.table);
  s.table.putIf = async (row, expected) => {
    if (row.doc.includes('"lease"')) {
      s.table.putIf = putIf;
      await s.patch("moved", { delay: "1h" });
    }
    return putIf(row, expected);
  };
  await s.post({ id: "moved", group: "a" });
  await (way === "pulled" ? s.receive("1s") : s.advance("1s"));
  expect(await s.view("moved")).toMatchObject({ version: 2, attempts: 0 });
  expect(JSON.parse(s.table.read({ pk: "line#main#a", sk: "line" }).doc).places).toBeUndefined();

  await s.postMany(times(4, () => ({ group: "a" })));
  if (way === "pushed") await s.advance("10s");
  expect(way === "pulled" ? (await s.receive()).length : most.a).toBe(2);
});

test("one group's own limits apply at once to what is waiting, and need no perGroup", async () => {
  const s = await start();
  await s.call("PUT", "/groups/a/limits/main", { rate: "1/h" });
  await s.postMany(times(20, (n) => ({ group: n < 10 ? "a" : "b" })));
  await s.advance("1m");
  expect(s.attempts).toHaveLength(11);
  await s.call("PUT", "/groups/a/limits/main", { rate: "1/s" });
  await s.advance("3s");
  expect(s.attempts).toHaveLength(15);
  await s.call("DELETE", "/groups/a/limits/main");
  await s.advance("2s");
  expect(s.attempts).toHaveLength(20);
});

test("a group's limits can be read and deleted once their subscription has left the config", async () => {
  const s = await start({ subscriptions: { main: {}, old: {} } });
  const limits = (method, body) => s.call(method, "/groups/a/limits/old", body);
  const stored = () => s.table.rows().filter(({ doc }) => doc?.includes("concurrency"));
  await limits("PUT", { concurrency: 2 });
  await s.reconfigure({});
  expect((await limits("PUT", { concurrency: 3 })).json.code).toBe("unknown-subscription");
  expect((await limits("GET")).json).toEqual({ group: "a", subscription: "old", concurrency: 2 });
  expect(stored()).toHaveLength(1);
  expect((await limits("DELETE")).status).toBe(200);
  expect(stored()).toEqual([]);
  expect((await limits("DELETE")).json.code).toBe("unknown-subscription");
});

test.each([
  ["no perGroup", undefined],
  ["order", { ordered: true }],
])("with %s, a paused group spends nothing and sends no pointers, and others go on", async (_, perGroup) => {
  const s = await start({ subscriptions: { main: { perGroup } } });
  await s.call("POST", "/groups/a/pause");
  await s.postMany([...times(50, (n) => ({ id: `a${n}`, group: "a" })), { id: "b", group: "b" }]);
  await s.advance("1h");
  const pointers = countPointers(s);
  await s.advance("1 day");
  expect([idsOf(s), pointers.count]).toEqual([["b"], 0]);
  expect((await s.view("a7")).subscriptions.main).toMatchObject({ attempts: 0, waiting: { reason: "paused" } });
  expect((await s.call("GET", "/groups?state=paused")).json.groups).toMatchObject([{ group: "a", paused: true }]);
  expect((await s.call("GET", "/stats")).json).toMatchObject({ pending: { count: 50 }, overdue: { count: 0 } });
  expect(await s.listAll("limit=7")).toHaveLength(50);
  await s.call("POST", "/groups/a/resume");
  await s.advance("1s");
  expect(s.attempts).toHaveLength(51);
});

test("a repeat in a paused group follows its missed", async () => {
  const s = await start();
  await s.call("POST", "/groups/a/pause");
  for (const missed of ["latest", "all"])
    await s.post({ id: missed, group: "a", delay: "1h", repeat: { every: "1h", missed } });
  await s.advance("210m");
  await s.call("POST", "/groups/a/resume");
  await s.advance("1m");
  expect(idsOf(s).sort()).toEqual(["all", "all", "all", "latest"]);
});

test("a topic's pause stops its lines, and its resume starts them", async () => {
  const s = await start({ subscriptions: { main: { rate: "10/s", perGroup: { ordered: true } } } });
  await s.postMany(times(10, (n) => ({ id: `m${n}`, group: "a", delay: 30 })));
  await s.call("POST", "/pause");
  await s.advance("1h");
  expect(s.attempts).toEqual([]);
  s.stop();
  await s.call("POST", "/resume");
  await s.advance("5s");
  expect(idsOf(s)).toEqual(times(10, (n) => `m${n}`));
});

test("the list of waiting groups has the longest lines first, and pages through them all", async () => {
  const s = await start({ subscriptions: { main: { perGroup: { rate: "1/h" } } } });
  await s.postMany([3, 9, 5].flatMap((count) => times(count, () => ({ group: `#${count}` }))));
  await s.advance("1m");
  expect((await s.call("GET", "/groups")).json.groups.map(({ group }) => group)).toEqual(["#9", "#5", "#3"]);
  const first = (await s.call("GET", "/groups?limit=2")).json;
  const second = (await s.call("GET", `/groups?limit=2&cursor=${first.cursor}`)).json;
  expect([...first.groups, ...second.groups].map(({ group }) => group).sort()).toEqual(["#3", "#5", "#9"]);
});

test("a group that is written faster than its partition takes gets a 429", async () => {
  const s = await start({ subscriptions: { main: { perGroup: { ordered: true } } } });
  const put = s.table.put.bind(s.table);
  const throttle = Object.assign(new Error("Slow down"), { name: "ProvisionedThroughputExceededException" });
  s.table.put = (row) => (row.pk === "line#main#hot" ? Promise.reject(throttle) : put(row));
  expect(await s.post({ group: "hot" })).toMatchObject({ status: 429, json: { code: "group-busy" } });
  expect((await s.post({ group: "calm" })).status).toBe(201);
});

test("groups that were used once leave no row that lasts", async () => {
  const s = await start({
    topic: { retention: "1h" },
    subscriptions: { main: { rate: "5/s", perGroup: { ordered: true, rate: "1/s" } } },
  });
  await s.postMany(times(20, (n) => ({ id: `m${n}`, group: `g${n}`, delay: n === 0 ? "1 year" : 0 })));
  await s.cancel("m0");
  await s.advance("8 days");
  const lasting = s.table
    .rows()
    .filter(({ pk, ttl = Infinity }) => !/^(topic|cursor)/.test(pk) && ttl * 1000 > s.service.now());
  expect([s.attempts.length, lasting]).toEqual([19, []]);
});

test("pull workers get an ordered group one at a time, and a dead worker's message first", async () => {
  const s = await startPulling({ perGroup: { ordered: true }, timeout: "30s" });
  await s.postMany([...times(3, (n) => ({ id: `a${n}`, group: "a" })), { id: "b0", group: "b" }]);
  expect((await s.receive()).map(({ id }) => id).sort()).toEqual(["a0", "b0"]);
  await s.cancel("b0");
  expect(await s.receive()).toEqual([]);
  await s.advance("31s");
  expect(idsOf(await s.work(3))).toEqual(["a0", "a1", "a2"]);
});

test("a group that is paused while a worker's batch fills up is left out of it", async () => {
  const s = await startPulling({});
  await s.postMany(["a", "b"].map((group) => ({ id: group, group })));
  const pausing = s.ports.clock.sleep(2000).then(() => s.call("POST", "/groups/a/pause"));
  const [{ messages }] = await Promise.all([s.ask("receive", { min: 5, wait: "20s" }), pausing]);
  expect(messages).toMatchObject([{ id: "b" }]);
  await s.call("POST", "/groups/a/resume");
  expect(await s.receive("5s")).toMatchObject([{ id: "a", attempt: 1 }]);
});

test.each([
  ["the subscription's rate", { rate: "10/s" }],
  ["its group's rate", { perGroup: { rate: "10/s" } }],
])("one pull worker reaches %s, and keeps to it", async (_, settings) => {
  const s = await startPulling(settings);
  await s.postMany(times(100, () => ({ group: settings.perGroup && "a" })));
  const starts = startsOf(await s.work(100));
  expect(starts.at(-1)).toBeLessThan(11_000);
  expect(busiest(starts, 1000)).toBeLessThanOrEqual(11);
});

test("a subscription that had no worker for an hour gives the next message at once", async () => {
  const s = await start({ everyTick: true, subscriptions: { main: { pull: true } } });
  const ask = async (route, body) => (await s.call("POST", `/subscriptions/main/${route}`, body)).json;
  const pointers = countPointers(s);
  await s.postMany(times(100, () => ({})));
  await s.advance("1h");
  expect(pointers.count).toBe(100);
  for (let acked = 0; acked < 100; await s.advance("10s")) {
    const { messages } = await ask("receive", {});
    acked += (await ask("ack", { receipts: messages.map(({ receipt }) => receipt) })).results.length;
  }
  await s.post({ id: "new" });
  expect((await ask("receive", {})).messages).toMatchObject([{ id: "new" }]);
});

test("a pointer that is lost in a slow worker's lasting backlog is still replaced", async () => {
  const s = await startPulling({});
  const send = s.queue().send;
  s.queue().send = async () => [];
  await s.post({ id: "lost" });
  s.queue().send = send;
  await s.advance("1s");
  await s.postMany(times(150, () => ({})));
  const got = [];
  for (let round = 0; round < 60 && !got.includes("lost"); round++) {
    await s.postMany(times(10, () => ({})));
    got.push(...idsOf(await s.work(10)));
    await s.advance("10s");
  }
  expect(got).toContain("lost");
});

test("a lowered concurrency holds for every start from then on", async () => {
  const s = await start({
    subscriptions: { main: { concurrency: 20, perGroup: { concurrency: 100 }, run: () => s.sleep("10s") } },
  });
  await s.postMany(times(60, () => ({ group: "a" })));
  await s.advance("5s");
  await s.call("PUT", "/groups/a/limits/main", { concurrency: 1 });
  await s.advance("1m");
  expect(startsOf(s).filter((atMs) => atMs > 5000)).toEqual(times(6, (n) => 10_000 * (n + 1)));
});

test("a message that finds room enters no line, but a flood is in line before it is due", async () => {
  const s = await start({ subscriptions: { main: { perGroup: { concurrency: 2 } } } });
  const entries = () => s.table.rows().filter(({ pk, sk }) => pk.startsWith("line#") && sk !== "line");
  await s.postMany(times(30, (n) => ({ group: "calm", delay: 10 + n })));
  expect(entries()).toEqual([]);
  await s.postMany(times(100, () => ({ group: "flood", delay: 10 })));
  expect(entries()).toHaveLength(90);
  await s.advance("1m");
  expect([s.attempts.length, entries()]).toEqual([130, []]);
});

test("settings are looked for only while some group has any", async () => {
  const s = await start();
  const get = s.table.get.bind(s.table);
  async function readsSettings() {
    const read = [];
    await s.advance("3s");
    s.table.get = (key) => read.push(key.pk) && get(key);
    await s.post({ group: "other" });
    await s.advance("1s");
    return read.includes("group#other");
  }
  for (const group of ["a", "b"]) await s.call("POST", `/groups/${group}/pause`);
  await s.call("POST", "/groups/a/resume");
  expect(await readsSettings()).toBe(true);
  await s.call("POST", "/groups/b/resume");
  expect(await readsSettings()).toBe(false);
  await s.call("PUT", "/groups/a/limits/main", { concurrency: 1 });
  expect(await readsSettings()).toBe(true);
});

test("a dead worker's place is free when its lease ends, though the pointer for that comes early", async () => {
  const s = await startPulling({ perGroup: { concurrency: 1 } }, { topic: { precision: "millisecond" } });
  await s.postMany(times(2, () => ({ group: "a" })));
  await s.ask("receive", { wait: "5s", lease: "10s" });
  expect(startsOf(await s.work(1))[0]).toBeLessThan(12_000);
});

test("a change of settings that fails half-way leaves nothing behind", async () => {
  const s = await start({ everyTick: true });
  const putIf = s.table.putIf.bind(s.table);
  s.table.putIf = (row, expected) =>
    row.pk === "group#a" ? Promise.reject(new Error("Timed out.")) : putIf(row, expected);
  expect((await s.call("POST", "/groups/a/pause")).status).toBe(503);
  const traces = () => s.table.rows().filter(({ pk, doc }) => pk.startsWith("group") || doc?.includes("groupSettings"));
  expect(traces()).toHaveLength(2);
  await s.advance("25m");
  expect(traces()).toEqual([]);
});

test("the sweep finds a group's queue whose row was made under more shards than any message was", async () => {
  const settings = (shards) => ({ topic: { shards }, subscriptions: { main: { perGroup: { rate: "1/h" } } } });
  const s = await start({ ...settings(1), everyTick: true });
  const inEachGroup = () => s.postMany(times(8, (n) => ({ group: `g${n}`, delay: "1m" })));
  await inEachGroup();
  await s.reconfigure(settings(16));
  await s.advance("2m");
  await s.reconfigure(settings(1));
  await inEachGroup();
  await s.advance("2h");
  expect(s.attempts).toHaveLength(16);
});
