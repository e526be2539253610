import { expect, test } from "vitest";
import { SHARED_RATES_TABLE } from "../../lib/config/rate.ts";
import { settle } from "../../lib/service/consume/acks.ts";
import { readPointers } from "../../lib/service/consume/read-pointers.ts";
import { readRate } from "../../lib/service/lines/rate-rows.ts";
import { write } from "../../lib/service/operations/messages.ts";
import { createService } from "../../lib/service/service.ts";
import { entryRow } from "../../lib/service/store/line-rows.ts";
import { apply } from "../../lib/service/store/write.ts";
import { createTestRig } from "../../lib/testing/test-service.ts";

// Each of these is a bug that the simulator found, cut down to the few steps that show it.

const now = "2027-03-01T08:00:00.000Z";

async function start(subscriptions = { s: { handler: "./s.ts" } }, handlers = { s() {} }) {
  const rig = await createTestRig({ config: { topics: { t: { subscriptions } } }, handlers: { t: handlers }, now });
  return { rig, table: rig.ports.table("t"), topic: rig.service.client.topic("t") };
}

/** The topic in another process, whose clock is two seconds behind. */
function topicWithSlowClock(rig) {
  const clock = { nowMs: () => rig.ports.clock.nowMs() - 2000, sleep: (ms) => rig.ports.clock.sleep(ms) };
  return createService(rig.deployed().config, { ...rig.ports, clock }).topic("t");
}

/** The next conditional write commits, `meanwhile` happens, and then the write reports that its condition failed. */
function loseNextAnswer(table, meanwhile) {
  table.putIf = async (row, expected) => {
    delete table.putIf;
    await table.putIf(row, expected);
    await meanwhile();
    return false;
  };
}

test("a claim whose answer was lost does not run the version that has replaced it", async () => {
  const { rig, table, topic } = await start();
  await topic.schedule({ id: "a", delay: "1s" });
  loseNextAnswer(table, () => topic.put("a", { delay: "1h" }));
  await rig.advance("59m");
  expect(rig.attempts).toEqual([]);
  await rig.advance("2m");
  expect(rig.attempts).toMatchObject([{ version: 2, attempt: 1 }]);
});

test("a PUT by a process whose clock is behind does not repeat a reminder that has just fired", async () => {
  const { rig, topic } = await start();
  const fields = { at: "2027-03-01T09:00:00Z", reminders: [{ name: "soon", before: "30m" }] };
  await topic.put("a", fields);
  await rig.advance("30m");
  await topic.cancel("a");
  await write(topicWithSlowClock(rig), { id: "a", command: { kind: "put", fields } });
  await rig.advance("1h");
  expect(rig.attempts.map(({ reminder }) => reminder)).toEqual(["soon", undefined]);
});

test("a second fire, by a process whose clock is behind, does not let a PUT of the first time deliver again", async () => {
  const { rig, topic } = await start();
  const fields = { at: "2027-03-01T09:00:00Z" };
  await topic.put("a", fields);
  await topic.pause();
  await topic.fire("a");
  await write(topicWithSlowClock(rig), { id: "a", command: { kind: "fire", fields: {} } });
  await topic.resume();
  await rig.advance("1m");
  await topic.put("a", { ...fields, tags: ["new"] });
  await rig.advance("2h");
  expect(rig.attempts).toHaveLength(1);
});

test("an ordered group's head that a rate turns away twice between attempts is still first", async () => {
  const s = { pull: true, rate: "5/s", perGroup: { ordered: true } };
  const { rig, topic } = await start({ s }, {});
  const receive = () => topic.subscription("s").receive({ wait: "5s" });
  await topic.schedule({ id: "head", group: "acme" });
  const [{ receipt }] = await receive();
  await topic.schedule({ id: "earlier", group: "acme", at: "2020-01-01T00:00:00Z", ifPast: "fire" });
  await topic.subscription("s").nack(receipt, { delay: "1s" });
  await rig.advance("2s");
  const stored = createService(rig.deployed().config, rig.ports).topic("t");
  const turnAway = (admission) => apply(stored, "head", { kind: "line-up", subscription: "s", admission });
  const { message } = await turnAway(undefined);
  await turnAway({ key: message.deliveries[0].ticket.key, hasPlace: true });
  await rig.advance("3m");
  expect(await receive()).toMatchObject([{ id: "head", attempt: 2 }]);
});

test.each([1, 300])("a rota that %d lines have left is cleared with no worker, and is never overdue", async (count) => {
  const { rig, table, topic } = await start({ s: { pull: true, rate: "1/h", perGroup: { concurrency: 2 } } }, {});
  const members = () => table.rows().filter(({ pk, sk }) => pk === "rota#s" && sk !== "line");
  await topic.schedule({ group: "first" });
  await topic.subscription("s").receive({ wait: "5s", lease: "12h" });
  await topic.batch(Array.from({ length: count }, (_, n) => ({ group: `g${n}`, tags: ["rest"] })));
  await topic.subscription("s").receive({ wait: "20s" });
  expect(members()).toHaveLength(count);
  await topic.cancelMany({ tag: "rest" });
  await rig.advance("3h");
  expect((await topic.stats()).overdue.count).toBe(0);
  expect(table.rows().filter(({ pk }) => pk === "rota#s")).toEqual([]);
});

test("a message that is replaced while it runs ties by that write, and not by an earlier one", async () => {
  const { rig, topic } = await start({ s: { pull: true, perGroup: { ordered: true } } }, {});
  const workers = topic.subscription("s");
  const tied = { group: "acme", at: "2027-03-01T08:01:00Z" };
  await topic.put("replaced", { group: "acme" });
  const [{ receipt }] = await workers.receive({ wait: "5s" });
  await topic.put("other", tied);
  await topic.put("replaced", tied);
  await workers.ack(receipt);
  await rig.advance("2m");
  expect(await workers.receive({ wait: "5s" })).toMatchObject([{ id: "other" }]);
});

test("a dead worker's message that was replaced wastes none of its group's turns", async () => {
  const { rig, topic } = await start({ s: { pull: true, perGroup: { concurrency: 1, rate: "1/m" } } }, {});
  const receive = () => topic.subscription("s").receive({ wait: "5s", lease: "2m" });
  await topic.put("a", { group: "acme" });
  await receive();
  await topic.put("a", { group: "acme", delay: "1s" });
  await rig.advance("2m");
  expect(await receive()).toMatchObject([{ id: "a", version: 2 }]);
});

test("large and small receives together keep to a rate in every second", async () => {
  const { rig, topic } = await start({ s: { pull: true, rate: "20/s" } }, {});
  await topic.batch(Array.from({ length: 100 }, () => ({})));
  const startsMs = [];
  for (let turn = 0; startsMs.length < 100; turn++) {
    const leased = await topic.subscription("s").receive({ max: turn % 3 ? 8 : 100, wait: "20s", lease: "1h" });
    startsMs.push(...leased.map(() => rig.service.now().getTime()));
  }
  const inWindow = startsMs.map((fromMs) => startsMs.filter((atMs) => atMs >= fromMs && atMs < fromMs + 1000).length);
  expect(Math.max(...inWindow)).toBeLessThanOrEqual(22);
});

test.each([
  [{ concurrency: 1 }, "comes", "0s"],
  [{ concurrency: 1 }, "is lost", "3m"],
  [{ ordered: true }, "comes", "0s"],
  [{ ordered: true }, "is lost", "3m"],
])(
  "under %j, a dead worker's message that was put off frees its place if its pointer %s",
  async (perGroup, pointer, wait) => {
    const { rig, topic } = await start({ s: { pull: true, perGroup } }, {});
    const receive = async () =>
      (await topic.subscription("s").receive({ wait: "5s", lease: "30s" })).map(({ id }) => id);
    await topic.batch(["a", "b"].map((id) => ({ id, group: "acme" })));
    expect(await receive()).toEqual(["a"]);
    await topic.put("a", { group: "acme", delay: "1y" });
    if (pointer === "is lost") rig.ports.queue("t", "s").purge();
    await rig.advance("30s");
    await rig.advance(wait);
    expect(await receive()).toEqual(["b"]);
  },
);

test("an erase that is repeated writes the tombstone of an unreported death only once", async () => {
  const { rig, table, topic } = await start(undefined, { s: (_, { fail }) => fail("No.") });
  const isDeadFiring = ({ pk, sk }) => pk.startsWith("m#dead-") && sk === "m";
  const putIf = table.putIf.bind(table);
  table.putIf = (row, expected) => (isDeadFiring(row) ? Promise.reject(new Error("Down.")) : putIf(row, expected));
  await topic.schedule({ id: "a", delay: "1h", reminders: [{ name: "soon", before: "2h" }] });
  await rig.advance("1s");
  delete table.putIf;

  await topic.erase("a");
  const tombstones = table.rows().filter(isDeadFiring);
  await topic.erase("a");
  await rig.advance("30m");
  expect(tombstones).toHaveLength(1);
  expect(table.rows().filter(isDeadFiring)).toEqual(tombstones);
});

test("a redrive does not start a retrying message before the time that it was moved to", async () => {
  const { rig, topic } = await start(undefined, {
    s({ attempt }) {
      if (attempt === 1) throw new Error("Not yet.");
    },
  });
  await topic.schedule({ id: "a", retry: { backoff: "10m" } });
  await rig.advance("1s");
  await topic.change("a", { at: "2027-03-01T09:00:00Z" });
  await topic.redrive("a");
  await rig.advance("2h");
  expect(rig.attempts.map(({ startedAt }) => startedAt.getUTCHours())).toEqual([8, 9]);
});

test("a series that skips what it missed still makes an occurrence that is only seconds late", async () => {
  const { rig, topic } = await start();
  await topic.schedule({ id: "a", repeat: { every: "10s", count: 2, missed: "skip" } });
  await topic.pause();
  await rig.advance("25s");
  await topic.resume();
  await rig.advance("5m");
  expect(rig.attempts.map(({ occurrence }) => occurrence)).toEqual([2]);
});

test("a nack through a process whose clock is behind counts its delay from the claim", async () => {
  const { rig, topic } = await start({ s: { pull: true } }, {});
  await topic.schedule({ id: "a" });
  const [{ receipt }] = await topic.subscription("s").receive({ wait: "5s" });
  await settle(topicWithSlowClock(rig), "s", receipt, { kind: "retry", error: "No.", delay: "100ms" });
  expect((await topic.get("a")).nextAt).toBe("2027-03-01T08:00:00.100Z");
});

function slowWrites(rig, table, ms, isSlow = () => true) {
  const putIf = table.putIf.bind(table);
  table.putIf = (row, expected) => rig.ports.clock.sleep(isSlow(row) ? ms : 0).then(() => putIf(row, expected));
}

test.each([
  ["1/h", "5/s"],
  ["5/s", "1/d"],
  ["1/s", "1/d"],
])("a slow claim under %s, with %s for each group, wastes no start of the slower rate", async (rate, ofGroup) => {
  const { rig, table, topic } = await start({ s: { handler: "./s.ts", rate, perGroup: { rate: ofGroup } } });
  await topic.schedule({ id: "a", group: "g", delay: "5s" });
  slowWrites(rig, table, 200, ({ sk }) => sk === "m");
  await rig.advance("10s");
  expect(rig.attempts).toHaveLength(1);
});

test("subscriptions that share a slow rate take turns, and so do their groups, even where calls are slow", async () => {
  const sharer = { handler: "./s.ts", sharedRate: "r" };
  const config = { sharedRates: { r: "1/m" }, topics: { t: { subscriptions: { a: sharer, b: sharer, c: sharer } } } };
  const rig = await createTestRig({ config, handlers: { t: { a() {}, b() {}, c() {} } }, now });
  await rig.service.client.topic("t").batch(Array.from({ length: 8 }, (_, n) => ({ delay: "5s", group: `g${n % 2}` })));
  slowWrites(rig, rig.ports.table(SHARED_RATES_TABLE), 300);
  await rig.advance("16m");
  const turns = rig.attempts.slice(3, 15).map(({ subscription, group }) => subscription + group);
  expect(turns.sort().join(" ")).toBe("ag0 ag0 ag1 ag1 bg0 bg0 bg1 bg1 cg0 cg0 cg1 cg1");
});

test("a rate of one in two seconds is used in full where calls are slow", async () => {
  const { rig, table, topic } = await start({ s: { handler: "./s.ts", rate: "30/m" } });
  await topic.batch(Array.from({ length: 30 }, () => ({ delay: "1s" })));
  for (const name of ["get", "getMany", "query", "put", "putIf"]) {
    const call = table[name].bind(table);
    table[name] = (...given) => rig.ports.clock.sleep(75).then(() => call(...given));
  }
  await rig.advance("1m");
  expect(rig.attempts.length).toBeGreaterThanOrEqual(27);
});

test("a turn under a rate is not put off by a consumer whose clock is behind", async () => {
  const { rig } = await start({ s: { handler: "./s.ts", rate: "1/m" } });
  const slow = topicWithSlowClock(rig);
  const body = JSON.stringify({ format: 1, id: "", atMs: Date.parse(now) + 1000, line: { group: "g", share: 1 } });
  const fates = await readPointers(slow, slow.subscriptions[0], [body]);
  expect(fates).toMatchObject([{ kind: "serve-line", share: 1, atMs: slow.ports.clock.nowMs() }]);
});

test("a new subscription gets the occurrence that another skips to, although a third has used up its count", async () => {
  const [s, slow] = [{ handler: "./s.ts" }, { pull: true }];
  const { rig, topic } = await start({ s, slow });
  await topic.schedule({ id: "a", delay: "1s", repeat: { every: "1m", count: 3, missed: "latest" } });
  await rig.advance("90s");
  await topic.change("a", { delay: "5s" });
  await rig.advance("10m");
  await rig.redeploy({ topics: { t: { subscriptions: { s, slow, added: s } } } }, { t: { s() {}, added() {} } });
  const [{ dueAt }] = await rig.service.client.topic("t").subscription("slow").receive({ wait: "20s" });
  await rig.advance("1m");
  expect(rig.attempts.filter(({ subscription }) => subscription === "added")).toMatchObject([
    { dueAt: new Date(dueAt) },
  ]);
});

test.each([{ rate: "1/d" }, { rate: "1/d", concurrency: 2 }])(
  "under %j, a second pointer does not waste the start that the first has taken",
  async (perGroup) => {
    const { rig, table, topic } = await start({ s: { handler: "./s.ts", perGroup } });
    await topic.schedule({ id: "a", group: "g", delay: "5s" });
    const body = JSON.stringify({ format: 1, id: "a", atMs: Date.parse(now) + 5000 });
    rig.ports.queue("t", "s").enqueue(body, 5050);
    slowWrites(rig, table, 200, ({ doc }) => doc?.includes('"lease"'));
    await rig.advance("1m");
    expect(rig.attempts).toHaveLength(1);
  },
);

test.each([
  ["has the next turn", 89_000, true],
  ["has no second turn if its pointer is an old one that came again", 0, false],
])("a group whose start was taken by another %s", async (_, dealtAfterMs, isNext) => {
  const { rig, topic } = await start({ s: { handler: "./s.ts", rate: "1/m" } });
  await topic.batch(Array.from({ length: 9 }, (_, n) => ({ group: `g${n % 3}` })));
  await rig.advance("90s");
  const { group } = rig.attempts.at(-1);
  const share = { format: 1, id: "", atMs: Date.parse(now) + dealtAfterMs, line: { group, share: 1 } };
  rig.ports.queue("t", "s").enqueue(JSON.stringify(share), 0);
  await rig.advance("1m");
  expect(rig.attempts.slice(1).map((each) => each.group === group)).toEqual([true, isNext]);
});

test("a new subscription does not make an occurrence that an exception has ended another's series at", async () => {
  const [s, slow] = [{ handler: "./s.ts" }, { pull: true }];
  const { rig, topic } = await start({ s, slow });
  await topic.schedule({ id: "a", at: now, repeat: { every: "1m", count: 2 } });
  await rig.advance("5s");
  await topic.change("a", { repeat: { except: ["2027-03-01T08:01:00Z"] } });
  await rig.redeploy({ topics: { t: { subscriptions: { s, slow, added: s } } } }, { t: { s() {}, added() {} } });
  await rig.service.client.topic("t").subscription("slow").receive({ wait: "20s" });
  await rig.advance("5m");
  expect(rig.attempts.filter(({ subscription }) => subscription === "added")).toEqual([]);
});

test.each([
  ["30s", ["08:01", "08:02"]],
  ["90s", ["08:02", "08:03"]],
  ["150s", ["08:03", "08:04"]],
])("a new subscription shares the series that a PUT makes of a firing which started %s ago", async (wait, times) => {
  const s = { handler: "./s.ts", timeout: "5m" };
  const handlers = { s: ({ occurrence }) => occurrence ?? rig.sleep("100s"), added() {} };
  const { rig, topic } = await start({ s }, { s: handlers.s });
  await topic.schedule({ id: "a", at: now });
  await rig.advance(wait);
  await rig.redeploy({ topics: { t: { subscriptions: { s, added: s } } } }, { t: handlers });
  await topic.put("a", { at: now, repeat: { every: "1m", count: 3 } });
  await rig.advance("10m");
  const madeAt = (name) =>
    rig.attempts
      .filter(({ subscription, occurrence }) => subscription === name && occurrence)
      .map(({ occurrence, dueAt }) => [occurrence, dueAt.toISOString().slice(11, 16)]);
  expect(madeAt("s")).toEqual(times.map((time, position) => [position + 2, time]));
  expect(madeAt("added")).toEqual(madeAt("s"));
});

test("an edit does not take a new subscription back to the occurrence that it came too late for", async () => {
  const s = { handler: "./s.ts", timeout: "5m" };
  const handlers = { s: () => rig.sleep("100s"), added() {} };
  const { rig, topic } = await start({ s }, { s: handlers.s });
  await topic.schedule({ id: "a", at: now, repeat: { every: "1d", count: 2 } });
  await rig.advance("5s");
  await rig.redeploy({ topics: { t: { subscriptions: { s, added: s } } } }, { t: handlers });
  await topic.put("a", { at: now, repeat: { every: "2d", count: 2 }, spread: "1h" });
  await rig.advance("3d");
  const [, ...later] = rig.attempts.map(({ occurrence, dueAt }) => [occurrence, dueAt.getUTCDate()]);
  expect(later).toEqual([
    [2, 3],
    [2, 3],
  ]);
});

test("a subscription whose beat always comes first gets no more of a shared rate than the other", async () => {
  const sharer = { handler: "./s.ts", sharedRate: "r" };
  const config = { sharedRates: { r: "2/s" }, topics: { t: { subscriptions: { a: sharer, b: sharer } } } };
  const rig = await createTestRig({ config, handlers: { t: { a() {}, b() {} } }, now });
  await rig.service.client.topic("t").batch(Array.from({ length: 60 }, () => ({ delay: "1s" })));
  slowWrites(rig, rig.ports.table(SHARED_RATES_TABLE), 20);
  await rig.advance("40s");
  const [a, b] = ["a", "b"].map((name) => rig.attempts.filter(({ subscription }) => subscription === name).length);
  expect(Math.abs(a - b)).toBeLessThanOrEqual(3);
});

test("a high subscription whose consumers are all busy leaves half of a shared rate to the others", async () => {
  const high = { handler: "./s.ts", sharedRate: "r", priority: "high", concurrency: 2 };
  const config = {
    sharedRates: { r: "5/s" },
    topics: { t: { subscriptions: { high, low: { handler: "./s.ts", sharedRate: "r" } } } },
  };
  const rig = await createTestRig({ config, handlers: { t: { high: () => rig.sleep("5s"), low() {} } }, now });
  await rig.service.client.topic("t").batch(Array.from({ length: 150 }, () => ({ delay: "1s" })));
  await rig.advance("31s");
  expect(rig.attempts.length).toBeGreaterThanOrEqual(80);
});

test("an excepted occurrence that has passed still counts after its exception is removed", async () => {
  const { rig, topic } = await start();
  const put = (repeat) => topic.put("a", { at: now, repeat: { every: "1m", ...repeat } });
  await put({ count: 2, except: ["2027-03-01T08:01:00Z"] });
  await rig.advance("150s");
  await put({ count: 2 });
  await put({ count: 3 });
  await rig.advance("10m");
  expect(rig.attempts.map(({ occurrence }) => occurrence)).toEqual([1, 3]);
});

test("an ordered group's first reminder, moved while it runs, blocks the group until its retry", async () => {
  const subscriptions = { s: { handler: "./s.ts", perGroup: { ordered: true }, retry: { backoff: "1m" } } };
  const put = (at) => topic.put("a", { at, group: "g", reminders: [{ name: "soon", before: "2h" }] });
  async function s({ id, attempt, reminder }) {
    if (id !== "a" || attempt > 1 || !reminder) return;
    await put("2027-03-01T09:01:00Z");
    throw new Error("No.");
  }
  const { rig, topic } = await start(subscriptions, { s });
  await put("2027-03-01T09:00:00Z");
  await topic.schedule({ id: "b", delay: "5s", group: "g" });
  await rig.advance("10m");
  expect(rig.attempts.map(({ id, attempt }) => `${id} ${attempt}`)).toEqual(["a 1", "a 2", "b 1"]);
});

test("a PUT by a process whose clock is behind does not take a series back before its running occurrence", async () => {
  const repeat = { every: "1d", count: 2 };
  async function s({ occurrence }) {
    const fields = { at: "2027-03-01T08:59:59.500Z", repeat };
    if (occurrence === 1) await write(topicWithSlowClock(rig), { id: "a", command: { kind: "put", fields } });
  }
  const { rig, topic } = await start(undefined, { s });
  await topic.put("a", { at: "2027-03-01T09:00:00Z", repeat });
  await rig.advance("2d");
  const times = rig.attempts.map(({ dueAt }) => dueAt.toISOString());
  expect(times).toEqual(["2027-03-01T09:00:00.000Z", "2027-03-02T08:59:59.500Z"]);
});

test("a retry that kept its place in an ordered group wastes no start once a deploy has ended the order", async () => {
  const s = ({ attempt }) => {
    if (attempt === 1) throw new Error("No.");
  };
  const under = (perGroup) => ({ s: { handler: "./s.ts", perGroup, retry: { backoff: "1m" } } });
  const { rig, topic } = await start(under({ ordered: true }), { s });
  await topic.schedule({ id: "a", group: "g" });
  await rig.advance("5s");
  await rig.redeploy({ topics: { t: { subscriptions: under({ rate: "1/d", concurrency: 2 }) } } }, { t: { s } });
  await rig.advance("5m");
  expect(rig.attempts.map(({ attempt }) => attempt)).toEqual([1, 2]);
});

test("an occurrence that was fired early, and is then excepted, counts once", async () => {
  const { rig, topic } = await start();
  await topic.put("a", { at: "2027-03-02T09:00:00Z", repeat: { every: "1d", count: 3 } });
  await topic.fire("a");
  await rig.advance("1m");
  await topic.change("a", { at: "2027-03-01T09:00:00Z", repeat: { except: ["2027-03-02"] } });
  await rig.advance("7d");
  const made = rig.attempts.map(({ occurrence, dueAt }) => [occurrence, dueAt.toISOString().slice(5, 13)]);
  expect(made).toEqual([
    [1, "03-01T08"],
    [2, "03-01T09"],
    [3, "03-03T09"],
  ]);
});

test("a longer spread gives no number back for an excepted occurrence that the series never counted", async () => {
  const { rig, topic } = await start();
  await topic.put("a", { at: "2027-03-01T12:00:00Z", repeat: { every: "1d", count: 2, except: ["2027-03-01"] } });
  await topic.change("a", { at: "2027-03-01T07:59:59Z" });
  await topic.change("a", { spread: "1h" });
  await topic.change("a", { repeat: { except: [] } });
  await rig.advance("7d");
  expect(rig.attempts.map(({ occurrence }) => occurrence)).toEqual([1, 2]);
});

test("a PUT of one time fires, although it replaces a series with no occurrence that started then", async () => {
  const { rig, topic } = await start();
  const at = "2027-03-02T09:00:00Z";
  await topic.put("a", { at, ifPast: "skip", repeat: { every: "1h", until: "2027-03-01T09:00:00Z" } });
  await topic.put("a", { at });
  await rig.advance("2d");
  expect(rig.attempts).toMatchObject([{ dueAt: new Date(at) }]);
});

test("a finished series counts no more exceptions than its count had room for, over two edits", async () => {
  const workers = { pull: true };
  const { rig, topic } = await start({ s: { handler: "./s.ts" }, workers });
  const at = "2027-03-01T09:00:00Z";
  await topic.put("a", { at, repeat: { every: "1d", count: 2, except: ["2027-03-02"] } });
  await rig.advance("2d");
  await topic.change("a", { repeat: { except: ["2027-03-03", "2027-03-04"] } });
  await rig.advance("2d");
  await topic.change("a", { repeat: { count: 3 } });
  await rig.advance("3d");
  expect(rig.attempts.map(({ occurrence }) => occurrence)).toEqual([1, 3]);
});

test("the sweep does not keep a share of a rate for a subscription that has no worker", async () => {
  const subscriptions = { s: { handler: "./s.ts", sharedRate: "r" }, workers: { pull: true, sharedRate: "r" } };
  const config = { sharedRates: { r: "30/m" }, topics: { t: { subscriptions } } };
  const rig = await createTestRig({ config, handlers: { t: { s() {} } }, now, everyTick: true });
  const topic = rig.service.client.topic("t");
  await topic.batch(Array.from({ length: 200 }, () => ({})));
  const workers = topic.subscription("workers");
  for (let polls = 0; polls < 3; polls++) await workers.receive({ wait: "1s" });
  await rig.advance("20s");
  const before = rig.attempts.length;
  await rig.advance("5m");
  expect(rig.attempts.length - before).toBeGreaterThanOrEqual(149);
});

test("a higher count goes on from now, although the occurrence that it adds is past and excepted", async () => {
  const { rig, topic } = await start();
  await topic.pause();
  await topic.put("a", { at: "2027-03-01T09:00:00Z", repeat: { every: "1d", count: 1, except: ["2027-03-02"] } });
  await rig.advance("2d");
  await topic.change("a", { repeat: { count: 2 } });
  await topic.resume();
  await rig.advance("3d");
  expect(rig.attempts.map(({ dueAt }) => dueAt.getUTCDate())).toEqual([1, 3]);
});

test("a queue that is emptied by the end of an attempt is still looked at for stray entries", async () => {
  const { rig, table, topic } = await start({ s: { handler: "./s.ts", perGroup: { concurrency: 1 } } });
  await topic.batch([{ group: "g" }, { group: "g" }]);
  await rig.advance("30s");
  const line = table.rows().find(({ sk }) => sk === "line");
  const entry = { key: `0${Date.parse(now)}stray`, id: "stray", expected: null, writtenAtMs: Date.parse(now) };
  await table.put(entryRow({ subscription: "s", group: "g" }, entry));
  await topic.schedule({ group: "g", at: JSON.parse(line.doc).listedAtMs + 2000 });
  await rig.advance("1h");
  expect(table.rows().filter(({ sk }) => sk === entry.key)).toEqual([]);
});

test("an edit of the exceptions keeps an occurrence that comes just before the time of one that was fired early", async () => {
  const { rig, topic } = await start();
  const repeat = { every: "1h", count: 3 };
  await topic.put("a", { at: "2027-03-01T09:00:01Z", repeat });
  await topic.fire("a");
  await rig.advance("1m");
  await topic.put("a", { at: "2027-03-01T09:00:00Z", repeat });
  await rig.advance("3539s");
  await topic.change("a", { repeat: { except: ["2027-04-01"] } });
  await rig.advance("3h");
  expect(rig.attempts.map(({ dueAt }) => dueAt.toISOString().slice(11, 19))).toEqual([
    "08:00:00",
    "09:00:00",
    "10:00:00",
  ]);
});

test("an rrule that replaces an overdue monthly interval, begun on a 31st, starts now", async () => {
  const { rig, topic } = await start();
  await rig.advance("30d");
  await topic.pause();
  await topic.put("a", { repeat: { every: "1 month" } });
  await rig.advance("721h");
  await topic.change("a", { repeat: { rrule: "FREQ=MONTHLY;BYMONTHDAY=-1" } });
  expect((await topic.get("a")).nextAt).toBe("2027-04-30T09:00:00.000Z");
});

test("a series that has ended on an overdue exception gets no further occurrence from the same PUT", async () => {
  const { rig, topic } = await start();
  const fields = { repeat: { every: "1h", count: 2 } };
  const excepting = { repeat: { ...fields.repeat, except: ["2027-03-01T10:00:00Z"] } };
  await topic.put("a", fields);
  await topic.pause();
  await rig.advance("150m");
  await topic.put("a", excepting);
  await topic.resume();
  await rig.advance("1h");
  await topic.put("a", { ...excepting, tags: ["again"] });
  await rig.advance("5h");
  expect(rig.attempts.map(({ occurrence }) => occurrence)).toEqual([1]);
});

test("onDead hears of one that expires after a nack to a process whose clock is behind", async () => {
  const topics = {
    t: { subscriptions: { s: { pull: true, onDead: "failures" } } },
    failures: { subscriptions: { pager: { handler: "./s.ts" } } },
  };
  const rig = await createTestRig({ config: { topics }, handlers: { failures: { pager() {} } }, now });
  const topic = rig.service.client.topic("t");
  await topic.put("a", { expiresAt: "2027-03-01T08:01:00Z" });
  const [{ receipt }] = await topic.subscription("s").receive();
  await settle(topicWithSlowClock(rig), "s", receipt, { kind: "retry", error: "No.", delay: "10m" });
  await rig.advance("2m");
  await topic.subscription("s").receive({ wait: "1s" });
  await rig.advance("1m");
  expect(rig.attempts).toMatchObject([{ topic: "failures" }]);
});

test("while a deploy changes a shared rate, the old and the new config agree on whose turn it is", async () => {
  const sharer = { handler: "./s.ts", sharedRate: "r" };
  const configOf = (r) => ({ sharedRates: { r }, topics: { t: { subscriptions: { a: sharer, b: sharer } } } });
  const rig = await createTestRig({ config: configOf("10/m"), handlers: { t: { a() {}, b() {} } }, now });
  await rig.service.client.topic("t").batch(Array.from({ length: 20 }, () => ({})));
  await rig.advance("8s");
  const old = rig.deployed().topic("t");
  const turns = [];
  for (let beats = 0; beats < 4; beats++) {
    await rig.redeploy(configOf("10/m"));
    await rig.advance("6s");
    await rig.redeploy(configOf("12/m"));
    const quotas = (topic) =>
      Promise.all(topic.subscriptions.map(async (each) => (await readRate(topic, each)).quota(1)));
    turns.push([await quotas(old), await quotas(rig.deployed().topic("t"))]);
  }
  expect(turns.map(([, after]) => after)).toEqual(turns.map(([before]) => before));
  expect(turns.map(([before]) => before)).toContainEqual([0, 1]);
});

test("a PUT after a cancel fires on time, although a dead firing changed while it was being discarded", async () => {
  const { rig, table, topic } = await start(
    { s: { handler: "./s.ts", retry: { attempts: 1 } } },
    { s: () => Promise.reject(new Error("No.")) },
  );
  await topic.put("a", { at: now, repeat: { every: "1h" } });
  await rig.advance("5s");
  const putIf = table.putIf.bind(table);
  // The cancel leaves the dead firing to the consumer, and an operator gets there first.
  const mishaps = [() => Promise.reject(new Error("Throttled.")), (id) => topic.cancel(id)];
  table.putIf = async (row, expected) => {
    if (row.pk.startsWith("m#dead-")) await mishaps.shift()?.(row.pk.slice(2));
    return putIf(row, expected);
  };
  await topic.cancel("a");
  await rig.advance("1s");
  await topic.put("a", { delay: "2s" });
  await rig.advance("3s");
  expect(mishaps).toEqual([]);
  expect(rig.attempts).toHaveLength(2);
});

test("an exception that lay beyond an expired series' count does not count when a PUT renews it", async () => {
  const { rig, topic } = await start();
  const repeat = { every: "1h", count: 2, except: ["2027-03-01T11:00:00Z"] };
  await topic.pause();
  await topic.put("a", { at: now, repeat, expiresAt: "2027-03-01T11:30:00Z" });
  await rig.advance("220m");
  await topic.put("a", { at: now, repeat });
  await topic.resume();
  await rig.advance("5h");
  expect(rig.attempts.map(({ occurrence }) => occurrence)).toEqual([1, 2]);
});

test("a spread that is added to a finished series does not bring back the exceptions that ended it", async () => {
  const { rig, topic } = await start();
  const repeat = { every: "1m", count: 2 };
  await topic.put("a", { at: now, repeat: { ...repeat, except: ["2027-03-01T08:01:00Z"] } });
  await rig.advance("61s");
  await topic.put("a", { at: now, repeat, spread: "1h" });
  await rig.advance("2h");
  expect(rig.attempts.map(({ occurrence }) => occurrence)).toEqual([1]);
});

test("a place that was never used does not let a second attempt start under a limit that was lowered since", async () => {
  const configOf = (concurrency) => ({
    topics: { t: { subscriptions: { s: { handler: "./s.ts", timeout: "5m", perGroup: { concurrency } } } } },
  });
  const rig = await createTestRig({ config: configOf(2), handlers: { t: { s: () => rig.sleep("4m") } }, now });
  const [table, topic] = [rig.ports.table("t"), rig.service.client.topic("t")];
  await topic.batch([1, 2].map((n) => ({ id: `m${n}`, group: "g", delay: `${5 * n}s` })));
  const putIf = table.putIf.bind(table);
  table.putIf = (row, expected) => (row.pk === "m#m1" ? Promise.reject(new Error("Throttled.")) : putIf(row, expected));
  await rig.advance("15s");
  delete table.putIf;
  await rig.redeploy(configOf(1));
  await rig.advance("12m");
  const [first, second] = rig.attempts;
  expect([first.id, second.id]).toEqual(["m2", "m1"]);
  expect(second.startedAt - first.startedAt).toBeGreaterThanOrEqual(240_000);
});
