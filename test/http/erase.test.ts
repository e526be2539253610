import { describe, expect, test, vi } from "vitest";
import { finishErase } from "../../lib/service/operations/erase.ts";
import { expanded } from "../../lib/service/store/compact.ts";
import { readStored } from "../../lib/service/store/records.ts";
import { intercept } from "../support/intercept.ts";
import { failing, start, times } from "./harness.ts";

const EMAIL = "ada@shop.example";
const PAYLOADS = { small: EMAIL, large: EMAIL + "x".repeat(5000) };
const quoting = ({ payload }) => failing(`Cannot write to ${payload}`)();
const topics = { failures: { subscriptions: { workers: { pull: true } } } };
const dying = { subscriptions: { main: { run: quoting, retry: { attempts: 1 }, onDead: "failures" } }, topics };

const erase = (s, id, headers) => s.call("POST", `/messages/${id}/erase`, undefined, headers);
const rowsOf = (s) => s.deployed().config.topics.flatMap(({ name }) => s.ports.table(name).rows().map(expanded));
/** The keys of the rows, in any topic's table, that hold the text. */
const traces = (s, text = EMAIL) =>
  rowsOf(s).flatMap((row) => (JSON.stringify(row).includes(text) ? `${row.pk} ${row.sk}` : []));

function runTtl(s) {
  for (const { name } of s.deployed().config.topics) s.ports.table(name).deleteExpired(s.service.now().getTime());
}

async function eraseAll(s, filter) {
  let erased = 0;
  for (let cursor = null; ; ) {
    const { status, json } = await s.call("POST", "/erase", { ...filter, cursor });
    expect(status).toBe(200);
    erased += json.erased;
    cursor = json.cursor;
    if (!cursor) return erased;
  }
}

const WAYS = {
  id: async (s) => expect((await erase(s, "m")).status).toBe(200),
  tag: (s) => eraseAll(s, { tag: "customer-7" }),
  group: (s) => eraseAll(s, { group: "acme" }),
};

describe.each([
  ["id", "small"],
  ["id", "large"],
  ["tag", "large"],
  ["group", "small"],
])("an erase by %s, of a %s payload,", (way, size) => {
  const message = { id: "m", tags: ["customer-7"], group: "acme", payload: PAYLOADS[size] };

  async function expectErased(s) {
    expect(traces(s)).not.toEqual([]);
    await WAYS[way](s);
    const made = s.attempts.length;
    expect([traces(s), (await s.get("m")).status]).toEqual([[], 404]);
    for (const state of ["pending", "dead", "cancelled"]) expect(await s.listAll(`state=${state}`)).toEqual([]);
    await s.advance("2 days");
    expect([traces(s), s.attempts.length]).toEqual([[], made]);
  }

  test.each([
    ["scheduled", {}, { delay: "5m" }],
    ["retrying", { subscriptions: { main: { run: quoting, retry: { backoff: "1h" } } } }, {}],
    ["delivered", {}, {}],
    ["dead", dying, {}],
    ["expired", { subscriptions: { main: { pull: true } } }, { expiresAt: "2027-01-01T00:00:30Z" }],
  ])("leaves nothing of a message that is %s", async (state, settings, fields) => {
    const s = await start(settings);
    await s.post({ ...message, ...fields });
    await s.advance("1m");
    expect((await s.view("m")).state).toBe(state);
    await expectErased(s);
  });

  test("leaves nothing of a cancelled message, or of the versions that it replaced", async () => {
    const s = await start();
    const { id, ...fields } = message;
    for (const version of [1, 2, 3]) await s.put(id, { ...fields, delay: "1h", payload: fields.payload + version });
    await s.cancel(id);
    await expectErased(s);
  });

  test("reaches dead firings and notices whose original is gone", async () => {
    const s = await start({ ...dying, topic: { retention: "1h" } });
    await s.post({ ...message, repeat: { every: "1h", count: 2 } });
    await s.advance("9 days");
    runTtl(s);
    expect(s.table.read({ pk: "m#m", sk: "m" })).toBeUndefined();
    const { messages } = (await s.call("GET", "//v1/topics/failures/messages?tag=customer-7")).json;
    expect(messages).toMatchObject(times(2, () => ({ group: "acme", tags: ["customer-7"] })));
    await expectErased(s);
  });
});

test.each(Object.keys(WAYS))(
  "an erase by %s reaches the notice of a notice, when all before it are gone",
  async (way) => {
    const retention = "1h";
    const first = { retention, subscriptions: { workers: { pull: true, onDead: "last" } } };
    const s = await start({ ...dying, topic: { retention }, topics: { failures: first, last: topics.failures } });
    const inFailures = (method, route, body) => s.call(method, `//v1/topics/failures${route}`, body);
    await s.post({ id: "m", tags: ["customer-7"], group: "acme", payload: EMAIL });
    await s.advance("1m");
    const [{ id, receipt }] = (await inFailures("POST", "/subscriptions/workers/receive", { wait: "5s" })).json
      .messages;
    await inFailures("POST", "/subscriptions/workers/nack", { receipt, dead: true });
    await Promise.all([inFailures("DELETE", `/messages/${id}`), s.cancel("m")]);
    await s.advance("3 days");
    runTtl(s);
    expect(traces(s)).toHaveLength(1);
    await WAYS[way](s);
    expect(traces(s)).toEqual([]);
  },
);

test("the rows that find a message by its tag outlast its payload, and a record whose TTL runs late", async () => {
  const s = await start({ topic: { retention: "1h" } });
  await s.post({ id: "moved", delay: "1 year", tags: ["customer-7"], payload: PAYLOADS.large });
  await s.patch("moved", { delay: 0 });
  await s.post({ id: "late", tags: ["customer-7"], payload: EMAIL });
  await s.advance("1m");
  const late = s.table.read({ pk: "m#late", sk: "m" });
  await s.advance("5 days");
  runTtl(s);
  await s.table.put(late);
  expect(traces(s)).toEqual(["m#late m"]);
  await WAYS.tag(s);
  expect(traces(s)).toEqual([]);
});

test("while an attempt runs it is 202, and the attempt's error is not stored", async () => {
  const run = async (message) => quoting(await s.sleep("10s").then(() => message));
  const s = await start({ subscriptions: { main: { run, retry: { attempts: 1 }, onDead: "failures" } }, topics });
  await s.post({ id: "m", tags: ["t"], payload: EMAIL });
  await s.advance("1s");
  expect([(await erase(s, "m")).status, (await erase(s, "m")).status, traces(s)]).toEqual([202, 202, []]);
  await s.advance("1m");
  expect([traces(s), (await erase(s, "m")).status, s.attempts.length]).toEqual([[], 200, 1]);
});

test("a PUT of an erased id waits for the attempt that is running, and keeps nothing of it", async () => {
  const run = async (message) => message.payload === EMAIL && quoting(await s.sleep("10s").then(() => message));
  const s = await start({ subscriptions: { main: { run } } });
  await s.post({ id: "m", payload: EMAIL });
  await s.advance("1s");
  await erase(s, "m");
  expect((await s.put("m", { payload: "y".repeat(5000) })).status).toBe(201);
  await s.advance("1h");
  expect(s.attempts[1].startedAt - s.attempts[0].startedAt).toBeGreaterThanOrEqual(10_000);
  expect([traces(s), await s.view("m")]).toMatchObject([[], { state: "delivered", payload: "y".repeat(5000) }]);
});

test("a tombstone stops a retried POST for the retention, and then leaves no row", async () => {
  const s = await start({ topic: { retention: "1 day" } });
  const message = { id: "m", delay: "1h", tags: ["t"], payload: PAYLOADS.large };
  await s.post(message);
  await erase(s, "m");
  expect([(await s.post(message)).json.code, traces(s)]).toEqual(["erased", []]);
  const edits = [await s.patch("m", { delay: 1 }), await s.fire("m"), await s.redrive("m"), await s.cancel("m")];
  expect(edits.map(({ status }) => status)).toEqual([404, 404, 404, 404]);
  await s.advance("5 days");
  s.table.deleteExpired(s.service.now().getTime());
  expect([s.attempts, traces(s, "m#m"), (await erase(s, "m")).status]).toEqual([[], [], 404]);
  expect((await s.post(message)).status).toBe(201);
});

test("an erase that is retried under its key spares what a PUT has written since", async () => {
  const s = await start();
  await s.post({ id: "m", delay: "1h" });
  await erase(s, "m", { "idempotency-key": "k" });
  await s.put("m", { delay: "1h", payload: PAYLOADS.large });
  await erase(s, "m", { "idempotency-key": "k" });
  await s.advance("2h");
  expect(s.attempts).toMatchObject([{ payload: PAYLOADS.large }]);
});

test("an erase in bulk goes page by page, counts first if asked, and spares all others", async () => {
  const s = await start({ tuning: { pageSize: 4 } });
  await s.postMany(times(10, (n) => ({ id: `m${n}`, delay: "1h", tags: ["t"], payload: EMAIL })));
  await s.postMany([
    { id: "retagged", delay: "1h", tags: ["t"] },
    { id: "other", delay: "1h", tags: ["t2"] },
  ]);
  await s.patch("retagged", { tags: [] });
  expect([await eraseAll(s, { tag: "t", dryRun: true }), traces(s).length]).toEqual([0, 10]);
  expect([await eraseAll(s, { tag: "t" }), traces(s)]).toEqual([10, []]);
  await s.advance("2h");
  expect(s.attempts.map(({ id }) => id).sort()).toEqual(["other", "retagged"]);
  expect((await s.call("POST", "/erase", {})).status).toBe(400);
});

test.each([
  ["id", "0s"],
  ["tag", "0s"],
  ["id", "1m"],
  ["tag", "1m"],
])("an erase by %s that fails at any one write is finished by its retry, %s later", async (way, later) => {
  for (let failAt = 1, hasFailed = true; hasFailed; failAt++) {
    const s = await start({ ...dying, everyTick: true, tuning: { pruneEveryMs: 0 } });
    await s.post({ id: "m", tags: ["customer-7"], payload: PAYLOADS.large, repeat: { every: "1h" } });
    await s.advance("61m");
    let writes = 0;
    for (const table of [s.table, s.ports.table("failures")]) {
      intercept(table, ["put", "putIf", "delete"], (call) =>
        ++writes === failAt ? Promise.reject(new Error("down")) : call(),
      );
    }
    await (way === "id" ? erase(s, "m") : s.call("POST", "/erase", { tag: "customer-7" }));
    hasFailed = writes >= failAt;
    writes = Infinity;
    await s.advance(later);
    await WAYS[way](s);
    expect([failAt, traces(s)]).toEqual([failAt, []]);
  }
});

test("the sweep finishes an erase whose caller never came back", async () => {
  const s = await start();
  await s.post({ id: "m", delay: "1 year", payload: PAYLOADS.large });
  const real = s.table.delete;
  s.table.delete = () => Promise.reject(new Error("down"));
  expect((await erase(s, "m")).status).toBe(503);
  s.table.delete = real;
  await s.advance("30m");
  expect(traces(s)).toEqual([]);
});

test("a PATCH that loses its race to an erase takes its large payload away again", async () => {
  const s = await start();
  await s.post({ id: "m", delay: "1h" });
  const real = s.table.put.bind(s.table);
  s.table.put = async (row) => {
    if (expanded(row).body?.includes(EMAIL)) expect((await erase(s, "m")).status).toBe(200);
    return real(row);
  };
  expect([(await s.patch("m", { payload: PAYLOADS.large })).status, traces(s)]).toEqual([404, []]);
});

test("a tag's row that lands after the erase is cleared by the sweep", async () => {
  const s = await start();
  await s.post({ id: "m", delay: "1 year", tags: ["customer-7"] });
  const late = s.table.rows().find(({ pk }) => pk.startsWith("lookup#"));
  await erase(s, "m");
  await s.table.put(late);
  expect(traces(s, "customer-7")).toEqual([]);
  await s.advance("2h");
  expect(traces(s, "lookup#")).toEqual([]);
});

describe("in a group", () => {
  const strict = { run: ({ payload }) => payload === EMAIL && quoting({ payload }), perGroup: { ordered: "strict" } };

  test.each([
    ["retrying", { backoff: "1 day" }],
    ["dead", { attempts: 1 }],
  ])("erasing a %s head lets the rest go, but for one that was erased as it waited", async (_, retry) => {
    const s = await start({ subscriptions: { main: strict } });
    await s.postMany([
      { id: "head", group: "acme", payload: EMAIL, retry },
      { id: "waiting", group: "acme", payload: EMAIL },
      { id: "last", group: "acme" },
    ]);
    await s.advance("1m");
    await erase(s, "waiting");
    await erase(s, "head");
    await s.advance("5s");
    expect([s.attempts.map(({ id }) => id), traces(s)]).toEqual([["head", "last"], []]);
  });

  test("an erased attempt that is running keeps its place", async () => {
    const s = await start({ subscriptions: { main: { run: () => s.sleep("10s"), perGroup: { ordered: true } } } });
    await s.postMany(["first", "second"].map((id) => ({ id, group: "acme" })));
    await s.advance("2s");
    expect((await erase(s, "first")).status).toBe(202);
    await s.advance("20s");
    expect(s.attempts[1].startedAt - s.attempts[0].startedAt).toBeGreaterThanOrEqual(10_000);
  });

  test("erasing the group also removes its endpoints, limits and pause, and no other group's", async () => {
    const customers = { endpoints: true, secretEnv: "MASTER_SECRET", handler: undefined };
    const s = await start({ subscriptions: { customers } });
    const settingsOf = async (group) => [
      (await s.call("GET", `/groups/${group}/endpoints/customers`)).json.url,
      (await s.call("GET", `/groups/${group}/limits/customers`)).json.rate,
      (await s.call("GET", `/groups/${group}`)).json.paused,
    ];
    for (const group of ["acme", "other"]) {
      await s.call("PUT", `/groups/${group}/endpoints/customers`, { url: `https://${group}.example/hook` });
      await s.call("PUT", `/groups/${group}/limits/customers`, { rate: "5/s" });
      await s.call("POST", `/groups/${group}/pause`);
      await s.post({ group, tags: ["t"] });
    }
    await s.advance("1m");
    await eraseAll(s, { group: "acme", dryRun: true });
    expect(await settingsOf("acme")).toEqual(["https://acme.example/hook", "5/s", true]);
    await eraseAll(s, { group: "acme" });
    expect(await settingsOf("acme")).toEqual([undefined, undefined, false]);
    expect(await settingsOf("other")).toEqual(["https://other.example/hook", "5/s", true]);
    await s.advance("1h");
    expect([s.attempts, traces(s, "acme")]).toEqual([[], []]);
  });
});

test("an erase asks another topic for its notices with one query for each partition", async () => {
  const s = await start(dying);
  await s.call("POST", "/messages", { id: "a", payload: EMAIL, delay: "1d" });
  const query = vi.spyOn(s.ports.table("failures"), "query");
  await erase(s, "a");
  const partitions = query.mock.calls.map(([pk]) => pk);
  expect([partitions.length, new Set(partitions).size]).toEqual([3, 3]);
});

test("an erase asks no topic that has never had a notice, and still asks one that onDead no longer names", async () => {
  const idle = { subscriptions: { workers: { pull: true } } };
  const all = { ...topics, idle, unused: idle };
  const s = await start({ ...dying, topics: all });
  await s.call("POST", "//v1/topics/idle/messages", { delay: "1d" });
  await s.post({ id: "a", payload: EMAIL });
  await s.advance("1m");
  await s.reconfigure({ subscriptions: { main: { run: quoting } }, topics: all });
  expect(JSON.stringify(s.ports.table("failures").rows().map(expanded))).toContain(EMAIL);
  const queries = ["idle", "unused"].map((name) => vi.spyOn(s.ports.table(name), "query"));
  await erase(s, "a");
  expect([traces(s), queries.flatMap(({ mock }) => mock.calls)]).toEqual([[], []]);
});

test("an erase by tag answers 202 each time while an attempt is running", async () => {
  const s = await start({ subscriptions: { main: { run: () => s.sleep("20s") } } });
  await s.post({ tags: ["c"] });
  const statuses = [];
  for (const wait of ["2s", "1s", "30s"]) {
    await s.advance(wait);
    statuses.push((await s.call("POST", "/erase", { tag: "c" })).status);
  }
  expect(statuses).toEqual([202, 202, 200]);
});

test("an erase answers 202 each time while a redriven firing of its message is running", async () => {
  const run = ({ attempt }) => (attempt === 1 ? failing("No.")() : s.sleep("20s"));
  const s = await start({ subscriptions: { main: { run, retry: { attempts: 1 } } } });
  await s.post({ id: "a", repeat: { every: "1m", count: 1 }, tags: ["c"] });
  await s.advance("2m");
  const [dead] = (await s.call("GET", "/messages?state=dead")).json.messages;
  await s.call("POST", `/messages/${dead.id}/redrive`);
  await s.advance("2s");
  const statuses = [(await erase(s, "a")).status, (await erase(s, "a")).status];
  await s.advance("30s");
  expect([...statuses, (await erase(s, "a")).status, traces(s, "lookup#ended")]).toEqual([202, 202, 200, []]);
});

test("clearing up after an erase spares the dead firings of a message that has taken up its id since", async () => {
  const s = await start(dying);
  await s.post({ id: "m", delay: "1h" });
  await erase(s, "m");
  const topic = s.deployed().topic("orders");
  const { message: tombstone } = await readStored(topic, "m");
  await s.advance("1m");
  await s.put("m", { repeat: { every: "1h" } });
  await s.advance("61m");
  await finishErase(topic, tombstone);
  expect(await s.listAll("state=dead")).toHaveLength(1);
});
