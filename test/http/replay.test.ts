import { describe, expect, test, vi } from "vitest";
import { expanded } from "../../lib/service/store/compact.ts";
import { intercept } from "../support/intercept.ts";
import { failing, start, times } from "./harness.ts";

const at = (time) => `2027-01-01T${time}:00Z`;
const replaysOf = (s) => s.attempts.filter(({ replay }) => replay);
const firingOf = ({ subscription, id, reminder, occurrence, dueAt, messageDueAt, body }) =>
  JSON.stringify([subscription, id, reminder, occurrence, dueAt, messageDueAt, body]);
const replay = (s, filter, idempotencyKey) => s.service.client.topic("orders").replay(filter, { idempotencyKey });
const totals = (counts) => ({ matched: 0, replayed: 0, repeated: 0, skipped: 0, ...counts });

describe("after two bad hours", () => {
  const span = { subscription: "billing", from: at("02:00"), to: at("04:00") };

  /** `mail` keeps some messages pending, makes one die, and finishes another long after `billing` has. */
  async function incident(tuning) {
    const run = ({ id, attempt }, context) => {
      if (id === "mail-dies") return context.fail("no");
      if (id === "mail-waits" || (id === "mail-late" && attempt === 1))
        return context.snooze(id === "mail-late" ? "2h" : "9h");
    };
    const s = await start({ tuning, subscriptions: { billing: {}, mail: { run } } });
    const mine = { tags: ["t"], group: "acme" };
    const reminders = ["4h", "3h", "2h", "30m"].map((before) => ({ name: before, before }));
    await s.postMany([
      ...times(20, (n) => ({ id: `plain-${n}`, delay: `${15 * n + 1}m`, payload: n, ...mine })),
      ...["mail-dies", "mail-waits", "mail-late"].map((id) => ({ id, at: at("03:00"), ...mine })),
      { id: "contract", at: at("05:30"), reminders, payload: "x".repeat(5000), ...mine },
      { id: "series", repeat: { every: "10m" }, ...mine },
      { id: "ended", at: at("01:30"), repeat: { every: "1h", count: 3 }, ...mine },
      { id: "reused", at: at("02:10"), ...mine },
    ]);
    await s.advanceTo(at("03:00"));
    await s.put("reused", { at: at("03:10"), ...mine });
    await s.advanceTo(at("06:05"));
    const [fromMs, toMs] = [span.from, span.to].map(Date.parse);
    const bad = s.attempts.filter(
      (each) => each.subscription === "billing" && each.startedAt >= fromMs && each.startedAt <= toMs,
    );
    return { s, bad };
  }

  test.each([
    [{}, {}],
    [{}, { pageSize: 3 }],
    [{ tag: "t" }, {}],
    [{ group: "acme" }, { pageSize: 3 }],
  ])("one replay of %o runs exactly those firings, once each (%o)", async (filter, tuning) => {
    const { s, bad } = await incident(tuning);
    expect(bad).toHaveLength(30);
    expect(await replay(s, { ...span, ...filter, dryRun: true })).toEqual(totals({ matched: 30 }));
    expect(await replay(s, { ...span, ...filter })).toEqual(totals({ matched: 30, replayed: 30 }));
    await s.advance("1m");
    expect(replaysOf(s).map(firingOf).sort()).toEqual(bad.map(firingOf).sort());
    const keys = s.attempts.filter(({ attempt }) => attempt === 1).map(({ idempotencyKey }) => idempotencyKey);
    expect(new Set(keys).size).toBe(keys.length);
  });

  test("that holds if it is cut short and sent again under its key, and no replay is matched", async () => {
    const { s, bad } = await incident({ pageSize: 10 });
    let writes = 0;
    intercept(s.table, ["putIf"], (call) => (++writes % 7 === 0 ? Promise.reject(new Error("down")) : call()));
    const send = (cursor) => s.call("POST", "/replay", { ...span, cursor }, { "idempotency-key": "k" });
    for (let answer = await send(); answer.status !== 200 || answer.json.cursor; await s.advance("1s")) {
      answer = await send(answer.json.cursor);
    }
    delete s.table.putIf;
    await s.advance("3m");
    expect(await replay(s, span, "k")).toEqual(totals({ matched: 30, repeated: 30 }));
    expect(replaysOf(s).map(firingOf).sort()).toEqual(bad.map(firingOf).sort());
    expect(await replay(s, { subscription: "billing", from: at("06:01") })).toEqual(totals());
    expect(await replay(s, span, "another")).toEqual(totals({ matched: 30, replayed: 30 }));
  });
});

test("a replay is a message of its own, and its original does not change or stay for longer", async () => {
  const s = await start();
  await s.post({ id: "m", payload: 1 });
  await s.advance("6 days");
  const original = await s.get("m");
  await replay(s, { id: "m", reason: "bad deploy" });
  await s.advance("1s");
  const [copy] = await s.listAll("of=m&state=any");
  expect(copy).toMatchObject({ of: "m", replay: true, state: "delivered", history: [{ reason: "bad deploy" }, {}] });
  expect((await s.get("m")).text).toBe(original.text);
  expect(await replay(s, { id: copy.id })).toEqual(totals());
  await s.advance("1 day");
  await expect(replay(s, { id: "m" })).rejects.toMatchObject({ code: "unknown-message" });
  expect(await replay(s, { all: true })).toEqual(totals());
});

test("what has since been cancelled, erased or given another payload is skipped", async () => {
  const s = await start({ subscriptions: { main: {}, other: { pull: true } } });
  const series = { at: at("00:00"), repeat: { every: "1 day" } };
  await s.postMany([
    { id: "cancelled", ...series },
    { id: "changed", ...series },
    { id: "plain" },
    { id: "erased", ...series },
  ]);
  await s.advance("1m");
  await Promise.all([s.cancel("cancelled"), s.patch("changed", { payload: 2 }), s.patch("plain", { payload: 2 })]);
  await s.call("POST", "/messages/erased/erase");
  expect(await replay(s, { subscription: "main", all: true })).toEqual(totals({ matched: 3, skipped: 3 }));
  expect(await replay(s, { subscription: "main", id: "erased" })).toEqual(totals({ matched: 1, skipped: 1 }));
});

describe.each([
  ["a delivered message", {}],
  ["a live series", { at: at("00:00"), repeat: { every: "1h" } }],
])("the waiting replays of %s", (_, fields) => {
  const SECRET = "ada@shop.example";
  const traces = (s) => s.table.rows().filter((row) => /ada@|made#|mistake/.test(JSON.stringify(expanded(row))));

  async function delivered() {
    const s = await start();
    await s.post({ id: "m", payload: SECRET, ...fields });
    await s.advance("150m");
    await s.call("POST", "/pause");
    return s;
  }
  async function expectNoReplay(s) {
    await s.call("POST", "/resume");
    await s.advance("10m");
    expect(replaysOf(s)).toEqual([]);
  }
  const STOPS = { cancel: (s) => s.cancel("m"), erase: (s) => s.call("POST", "/messages/m/erase") };

  test.each(Object.keys(STOPS))("are stopped when it gets a %s", async (way) => {
    const s = await delivered();
    await replay(s, { all: true, reason: "mistake" });
    expect((await STOPS[way](s)).status).toBe(200);
    if (way === "erase") expect(traces(s)).toEqual([]);
    await expectNoReplay(s);
  });

  test.each(Object.keys(STOPS))(
    "never run if a %s overtakes the call that writes them, which then fails",
    async (way) => {
      const s = await delivered();
      await replay(s, { all: true });
      const stopOnce = vi.fn().mockImplementationOnce(() => STOPS[way](s));
      intercept(s.table, ["put"], async (call, __, [row]) => {
        if (row.doc?.includes("replay-")) await stopOnce();
        return call();
      });
      intercept(s.table, ["getMany"], (call) =>
        stopOnce.mock.calls.length > 0 ? Promise.reject(new Error("down")) : call(),
      );
      expect((await s.call("POST", "/replay", { all: true })).status).toBe(503);
      delete s.table.getMany;
      await expectNoReplay(s);
      await s.advance("20m");
      if (way === "erase") expect(traces(s)).toEqual([]);
    },
  );

  test("are erased, though the erase came as they were being written", async () => {
    const s = await delivered();
    const eraseOnce = vi.fn().mockImplementationOnce(() => STOPS.erase(s));
    intercept(s.table, ["putIf"], async (call, __, [row]) => {
      if (row.pk.startsWith("m#replay-")) await eraseOnce();
      return call();
    });
    await replay(s, { all: true, reason: "mistake" });
    expect(traces(s)).toEqual([]);
    await expectNoReplay(s);
  });
});

test("an occurrence that is delivered after its series was erased leaves no row", async () => {
  const s = await start({ subscriptions: { main: { run: () => s.sleep("10s") } } });
  await s.post({ id: "m", at: at("00:00"), repeat: { every: "1h" } });
  await s.advance("1s");
  await s.call("POST", "/messages/m/erase");
  await s.advance("20s");
  expect(s.table.rows().filter(({ sk }) => sk.startsWith("made#"))).toEqual([]);
});

test("a payload that replaced the one being delivered is not replayed", async () => {
  const s = await start({ subscriptions: { main: { run: () => s.sleep("10s") } } });
  const messages = [
    { id: "reminded", at: at("01:00"), reminders: [{ name: "soon", before: "1h" }] },
    { id: "series", at: at("00:00"), repeat: { every: "1h" } },
  ];
  await s.postMany(messages);
  await s.advance("1s");
  for (const message of messages) await s.put(message.id, { ...message, payload: "never sent" });
  await s.advance("1m");
  expect(await replay(s, { all: true })).toEqual(totals({ matched: 2, skipped: 2 }));
});

test.each(["/replay", "/redrive"])(
  "what %s has made due does not run once a prepared cancel is committed",
  async (route) => {
    const run = ({ occurrence, attempt }, context) => occurrence === 1 && attempt === 1 && context.fail("no");
    const s = await start({ subscriptions: { main: { run } } });
    await s.post({ id: "m", at: at("00:00"), repeat: { every: "1h" } });
    await s.advance("61m");
    const startAgain = s.stop("orders", "main");
    expect((await s.call("POST", route, { all: true })).json.matched).toBe(1);
    await s.service.transactWrite([(await s.call("POST", "/prepare", { op: "cancel", id: "m" })).json.item]);
    startAgain();
    await s.advance("10m");
    expect([s.attempts.length, await s.listAll()]).toEqual([2, []]);
  },
);

test("an occurrence whose commit was refused was not delivered", async () => {
  const run = (_, context) => context.commit([{ Put: { TableName: "missing", Item: {} } }]);
  const s = await start({ subscriptions: { main: { run, retry: { attempts: 1 } } } });
  await s.post({ id: "m", at: at("00:00"), repeat: { every: "1h" } });
  await s.advance("1m");
  expect(await replay(s, { all: true })).toEqual(totals());
});

test("an occurrence that died and was redriven is replayed under its series' id", async () => {
  const run = ({ occurrence, attempt, replay }) => occurrence === 1 && attempt === 1 && !replay && failing()();
  const s = await start({ subscriptions: { main: { run, retry: { attempts: 1 } } } });
  await s.post({ id: "m", at: at("00:00"), repeat: { every: "1h" } });
  await s.advance("61m");
  await s.call("POST", "/redrive", { all: true });
  await s.advance("1m");
  expect(await replay(s, { id: "m" })).toEqual(totals({ matched: 2, replayed: 2 }));
  await s.advance("1m");
  expect(
    replaysOf(s)
      .map(({ id, occurrence }) => `${id} ${occurrence}`)
      .sort(),
  ).toEqual(["m 1", "m 2"]);
});

test("an ordered group's firings are replayed in their order, one at a time", async () => {
  const s = await start({ subscriptions: { main: { run: () => s.sleep("100ms"), perGroup: { ordered: true } } } });
  const ids = times(12, (n) => `m${(n * 5) % 12}`);
  await s.postMany(ids.map((id) => ({ id, group: "acme" })));
  await s.advance("1m");
  await replay(s, { group: "acme" });
  await s.advance("1m");
  const starts = replaysOf(s).map(({ startedAt }) => startedAt);
  expect(replaysOf(s).map(({ id }) => id)).toEqual(ids);
  expect(starts.slice(1).every((startedAt, n) => startedAt - starts[n] >= 100)).toBe(true);
});

test("a pull worker is told of a replay", async () => {
  const s = await start({ subscriptions: { workers: { pull: true } } });
  const workers = s.service.client.topic("orders").subscription("workers");
  await s.post({ id: "m", at: at("00:00"), repeat: { every: "1h" } });
  await workers.ack((await workers.receive({ wait: "5s" }))[0]);
  await replay(s, { id: "m" });
  const { json } = await s.call("POST", "/subscriptions/workers/receive", { wait: "5s" });
  expect(json.messages).toMatchObject([{ id: "m", occurrence: 1, replay: true }]);
});

test("a plain message leaves no row for a replay, and an occurrence one", async () => {
  const s = await start({ subscriptions: { main: {}, other: {} } });
  const write = vi.spyOn(s.table, "write");
  await s.postMany([{ id: "plain" }, { id: "series", repeat: { every: "1h" } }]);
  await s.advance("190m");
  const rows = write.mock.calls.filter(([{ sk }]) => sk.startsWith("made#"));
  expect(rows.map(([{ pk }]) => pk)).toEqual(times(6, () => "m#series"));
  await s.cancel("series");
  await s.advance("8 days");
  s.table.deleteExpired(s.service.now().getTime());
  expect(s.table.rows().filter(({ pk }) => pk.startsWith("m#"))).toEqual([]);
});

test("a topic that lists no delivered messages replays by id only", async () => {
  const s = await start({ topic: { listFinished: false } });
  await s.post({ id: "m", repeat: { every: "1h", count: 3 } });
  await s.advance("4h");
  await expect(replay(s, { all: true })).rejects.toMatchObject({ field: "id" });
  expect(await replay(s, { id: "m" })).toEqual(totals({ matched: 3, replayed: 3 }));
});

test.each([
  [{ all: true }, "subscription"],
  [{ subscription: "main" }, "all"],
  [{ subscription: "main", to: at("00:00") }, "all"],
  [{ subscription: "main", all: true, cursor: "x" }, "cursor"],
])("a replay of %o is refused", async (filter, field) => {
  const s = await start({ subscriptions: { main: {}, other: {} } });
  expect((await s.call("POST", "/replay", filter)).json).toMatchObject({ status: 400, field });
});

test("one firing is replayed by its event's time, even on a clock that moves during a write", async () => {
  const s = await start();
  const { clock } = s.ports;
  const nowMs = clock.nowMs.bind(clock);
  let readings = 0;
  vi.spyOn(clock, "nowMs").mockImplementation(() => nowMs() + (readings++ % 7));
  await s.post({ id: "m", repeat: { every: "1h", count: 3 } });
  await s.advance("4h");
  const delivered = (await s.view("m")).history.filter(({ event }) => event === "delivered");
  const countAt = async ({ at }) => (await replay(s, { id: "m", from: at, to: at, dryRun: true })).matched;
  expect(await Promise.all(delivered.map(countAt))).toEqual([1, 1, 1]);
});

test("a read that fails ends the page, and the replay goes on from there", async () => {
  const s = await start({ tuning: { pageSize: 4 }, subscriptions: { main: {}, other: {} } });
  await s.postMany(times(3, (n) => ({ id: `m${n}`, tags: ["t"] })));
  await s.advance("1m");
  // No call gets through more than one step of the search.
  let reads = 0;
  intercept(s.table, ["query"], (call) => (++reads > 1 ? Promise.reject(new Error("down")) : call()));
  let replayed = 0;
  for (let cursor = null, isFirst = true; isFirst || cursor; isFirst = false) {
    reads = 0;
    const { status, json } = await s.call("POST", "/replay", { subscription: "main", tag: "t", cursor });
    expect(status).toBe(200);
    replayed += json.replayed;
    ({ cursor } = json);
  }
  expect(replayed).toBe(3);
});
