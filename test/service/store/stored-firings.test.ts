import { expect, test } from "vitest";
import { start } from "../../http/harness.ts";
import { restart } from "./stopped.ts";

const idsOf = (messages) => messages.map(({ id, of }) => (of ? `of ${of}` : id)).sort();
const firingsOf = (s, id, subscription = "mail") =>
  s.attempts
    .filter((each) => each.id === id && each.subscription === subscription)
    .map(({ reminder, occurrence }) => reminder ?? occurrence ?? "due");
const reminders = (...minutes) => minutes.map((each) => ({ name: `r${each}`, before: `${each}m` }));

test.each([
  ["reminders", true, "1 day"],
  ["reminders", false, "1 day"],
  ["series", true, "200 days"],
  ["series", false, "200 days"],
])(
  "%s that were stopped at any point lose and repeat no firing (pointers kept: %s)",
  async (name, withPointers, span) => {
    const s = await restart(`format-2/${name}`, { withPointers });
    await s.call("POST", "/groups/paused/resume");
    await s.advance(span);
    s.expectAllMade();
    expect(new Set(s.attempts.map(({ idempotencyKey }) => idempotencyKey)).size).toBe(s.attempts.length);
  },
);

test("an edit of stored reminders repeats none that was made, and keeps the key of one that is retrying", async () => {
  const s = await restart("format-2/reminders");
  await s.patch("one-made", { reminders: reminders(50, 30, 10, 5) });
  await s.patch("retrying", { payload: "mended" });
  await s.put("all-made", { at: "2027-01-01T01:05:00Z", reminders: reminders(50, 30, 10) });
  await s.put("cancelled", { at: "2027-01-01T01:40:00Z", reminders: reminders(50, 30, 10) });
  await s.advance("1h");
  expect(["one-made", "retrying", "all-made", "cancelled"].map((id) => firingsOf(s, id))).toEqual([
    ["r30", "r10", "r5", "due"],
    ["r30", "r10", "due"],
    ["due"],
    ["r30", "r10", "due"],
  ]);
  const retried = ({ id, attempt }) => id === "retrying" && attempt === 2;
  expect(s.attempts.find(retried).idempotencyKey).toBe(s.fixture.owed.find(retried).idempotencyKey);
});

test("the PUT that made a stored series changes nothing, and a higher count adds only what is new", async () => {
  const s = await restart("format-2/series");
  const series = (count) => ({ at: "2027-01-01T00:00:00Z", repeat: { every: "1h", count } });
  await s.put("midway", series(5));
  await s.put("ended", series(2));
  await s.put("fired", series(5));
  await s.put("extended", series(6));
  await s.advance("1 day");
  expect(["midway", "ended", "fired", "extended"].map((id) => firingsOf(s, id))).toEqual([[4, 5], [], [5], [4, 5, 6]]);
});

test("stored deaths are redriven under their keys, and one that was not yet reported is reported once", async () => {
  const s = await restart("format-2/deaths");
  await s.advance("3h");
  expect(idsOf(await s.listAll("state=dead"))).toEqual([
    "dead",
    "dead-beside-retry",
    "of dead-occurrence",
    "of dead-reminder",
    "of unreported",
  ]);
  await s.call("POST", "/redrive", { all: true });
  await s.advance("31 days");
  s.expectAllMade();
});

test.each(["tag=customer-42", "group=acme"])("stored messages are found by %s in every state", async (filter) => {
  const s = await restart("format-2/deaths");
  await s.advance("3h");
  const found = async (state) => idsOf(await s.listAll(`${filter}&state=${state}`));
  expect(await found("pending")).toEqual(["pending"]);
  expect(await found("dead")).toHaveLength(5);
  expect(await found("cancelled")).toEqual(["cancelled"]);
  expect(await found("expired")).toEqual(["expired"]);
  expect(await found("delivered")).toEqual(["dead-occurrence", "dead-reminder", "delivered", "retagged", "unreported"]);
  expect(await s.listAll("tag=old&state=delivered")).toEqual([]);
});

test("an erase by tag leaves nothing of stored messages, their dead firings or their notices", async () => {
  const s = await restart("format-2/deaths");
  await s.call("POST", "/erase", { tag: "customer-42" });
  await s.advance("2 days");
  const left = JSON.stringify(["orders", "failures"].map((topic) => s.ports.table(topic).rows()));
  expect(left).not.toMatch(/customer-42|boom|xxxx/);
});

test("the first format's dead firings are found from their series, and erased with it", async () => {
  const s = await restart("format-1/dead-firings");
  await s.advance("1h");
  s.expectAllMade();
  expect(await s.listAll("of=series")).toHaveLength(2);
  await s.call("POST", "/messages/series/erase");
  expect(await s.listAll("state=dead")).toEqual([]);
});

test("a cancel reads no index, which its role may not, and still discards the first format's dead firings", async () => {
  const s = await restart("format-1/dead-firings");
  s.table.queryDue = () => Promise.reject(new Error("AccessDeniedException"));
  expect((await s.cancel("unknown", "?tombstone=true")).status).toBe(200);
  expect((await s.cancel("series")).status).toBe(200);
  delete s.table.queryDue;
  await s.advance("10m");
  expect([await s.listAll("state=dead"), await s.listAll(), s.attempts]).toEqual([[], [], []]);
});

test("what a release delivered last can be replayed, at a subscription whose sibling is still retrying", async () => {
  const s = await restart("format-2/reminders");
  const { json } = await s.call("POST", "/replay", { subscription: "sms", from: "2027-01-01T00:00:00Z" });
  await s.advance("5s");
  expect(json.replayed).toBe(2);
  expect(s.attempts.flatMap(({ id, replay }) => (replay ? id : [])).sort()).toEqual(["due-retrying", "fired"]);
});

test("a stored series that was skipped whole has used up its count", async () => {
  const s = await start();
  const at = "2026-12-31T23:00:00Z";
  const [startMs, nowMs] = [Date.parse(at), s.ports.clock.nowMs()];
  const skipped = { subscription: "main", state: "expired", serial: 1, attempts: 0, nextAtMs: startMs };
  const doc = JSON.stringify({
    ...{ generation: "D4gZM_Pmo3Al", version: 1, shard: 5, createdAtMs: nowMs, firings: 1, tokens: [] },
    schedule: { startMs, repeat: { rule: { every: { months: 0, days: 0, ms: 600_000 } }, count: 3, missed: "latest" } },
    deliveries: [{ ...skipped, firing: { dueAtMs: startMs } }],
    history: [[nowMs, "scheduled"]],
    finishedAtMs: nowMs,
    keepUntilMs: nowMs + 86_400_000,
  });
  await s.table.put({ pk: "m#r", sk: "m", format: 1, stamp: "stored", doc, body: "null" });
  for (const count of [3, 4]) {
    await s.put("r", { at, repeat: { every: "10m", count }, ifPast: "skip" });
    await s.advance("1h");
    expect(firingsOf(s, "r", "main")).toEqual(count === 3 ? [] : [4]);
  }
});
