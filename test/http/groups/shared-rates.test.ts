import { expect, test } from "vitest";
import { formatRate, parseRate } from "../../../lib/config/rate.ts";
import { parseConfig } from "../../../lib/config/schema.ts";
import { latenessMs, start, times } from "../harness.ts";
import { busiest, startsOf } from "./starts.ts";

/** Two push subscriptions, `main` of the topic `orders` and `mail` of `resets`, that share a rate. */
async function startSharing(rate, mail = {}, main = {}) {
  const topics = { resets: { subscriptions: { mail: { handler: "-.ts", sharedRate: "ses", ...mail } } } };
  const handlers = { resets: { mail: () => {} } };
  const s = await start({
    sharedRates: { ses: rate },
    subscriptions: { main: { sharedRate: "ses", ...main } },
    topics,
    handlers,
  });
  const resets = s.service.client.topic("resets");
  const at = (name) => s.attempts.filter(({ topic }) => topic === name);
  return { ...s, resets, at };
}

test.each([
  ["10/s", "10s", 1000, 11, 90],
  ["1/s", "30s", 1000, 2, 28],
  ["1/m", "20m", 60_000, 2, 20],
])("subscriptions of two topics keep to %s together, and share it evenly", async (rate, span, perMs, most, least) => {
  const s = await startSharing(rate);
  await s.postMany(times(100, (n) => ({ group: `g${n % 5}` })));
  await s.resets.batch(times(100, () => ({})));
  await s.advance(span);
  expect(busiest(startsOf(s), perMs)).toBeLessThanOrEqual(most);
  expect(s.attempts.length).toBeGreaterThanOrEqual(least);
  expect(Math.min(s.at("orders").length, s.at("resets").length)).toBeGreaterThanOrEqual(0.4 * least);
});

test("a high subscription passes the backlogs of many groups, which get the rest", async () => {
  const s = await startSharing("10/s", { priority: "high" });
  await s.postMany(times(200, (n) => ({ group: `g${n % 50}` })));
  for (let sent = 0; sent < 8; sent++) {
    await s.advance("1300ms");
    await s.resets.schedule({});
  }
  await s.advance("2s");
  expect(s.at("resets")).toHaveLength(8);
  expect(Math.max(...s.at("resets").map(latenessMs))).toBeLessThanOrEqual(2000);
  expect(s.attempts.length).toBeGreaterThanOrEqual(105);
  expect(busiest(startsOf(s), 1000)).toBeLessThanOrEqual(11);
});

test("a high subscription passes two others, whose beats keep the period full in turn", async () => {
  const topics = {
    resets: { subscriptions: { mail: { handler: "-.ts", sharedRate: "ses", priority: "high" } } },
    drips: { subscriptions: { mail: { handler: "-.ts", sharedRate: "ses" } } },
  };
  const s = await start({
    sharedRates: { ses: "10/s" },
    subscriptions: { main: { sharedRate: "ses" } },
    topics,
    handlers: { resets: { mail() {} }, drips: { mail() {} } },
  });
  await s.postMany(times(100, () => ({})));
  await s.advance("330ms");
  await s.service.client.topic("drips").batch(times(100, () => ({})));
  for (let sent = 0; sent < 5; sent++) {
    await s.advance("2700ms");
    await s.service.client.topic("resets").schedule({});
  }
  await s.advance("2s");
  const resets = s.attempts.filter(({ topic }) => topic === "resets");
  expect(resets).toHaveLength(5);
  expect(Math.max(...resets.map(latenessMs))).toBeLessThanOrEqual(2000);
  expect(busiest(startsOf(s), 1000)).toBeLessThanOrEqual(11);
});

test("a high subscription's backlog takes the whole rate, and gives it back", async () => {
  const s = await startSharing("10/s", { priority: "high" });
  await s.postMany(times(100, () => ({})));
  await s.advance("2s");
  await s.resets.batch(times(50, () => ({})));
  await s.advance("1500ms");
  const before = s.at("orders").length;
  await s.advance("3s");
  expect(s.at("orders")).toHaveLength(before);
  await s.advance("13s");
  expect(s.attempts).toHaveLength(150);
});

test("a high subscription that is paused holds up nobody", async () => {
  const s = await startSharing("10/s", { priority: "high" });
  await s.resets.batch(times(100, () => ({})));
  await s.advance("2s");
  await s.resets.pause();
  await s.postMany(times(20, () => ({})));
  await s.advance("10s");
  expect(s.at("orders")).toHaveLength(20);
});

test("the description of a topic names the rate and the priority", async () => {
  const s = await startSharing("300/15m", { priority: "high" });
  const { topics } = (await s.call("GET", "//v1/topics")).json;
  expect(topics.find(({ name }) => name === "resets").subscriptions.mail).toMatchObject({
    rate: "300/15m",
    sharedRate: "ses",
    priority: "high",
  });
});

test.each([
  [{ sharedRate: "sess" }, 'sharedRate: is not in sharedRates. Did you mean "ses"?'],
  [{ sharedRate: "constructor" }, "sharedRate: is not in sharedRates. Add it there."],
  [{ sharedRate: "ses", rate: "1/s" }, "rate: cannot be set beside sharedRate"],
  [{ priority: "high" }, "priority: ranks the subscriptions that share a rate"],
  [{ rate: "10/month" }, "has no fixed length"],
  [{ rate: "1/10ms" }, "must have a period from 1 second"],
  [{ rate: "10/fortnight" }, "must be a whole number of attempts and a period"],
  [{ rate: "10001/10s" }, "must be at most 1000/s"],
])("a subscription with %j is refused", (fields, mistake) => {
  const topics = { t: { subscriptions: { s: { pull: true, ...fields } } } };
  expect(() => parseConfig({ sharedRates: { ses: "1/s" }, topics })).toThrow(mistake);
});

test.each([
  ["1000/d", "1000/d"],
  ["100/10s", "100/10s"],
  ["300 / 15 minutes", "300/15m"],
  ["7/week", "7/7d"],
  ["5/1.5s", "5/1500ms"],
])("%s is a rate, and reads back as %s", (text, shown) => {
  expect(formatRate(parseRate(text))).toBe(shown);
  expect(parseRate(shown)).toEqual(parseRate(text));
});

test.each([
  ["100/10s", "12s", 110, 11],
  ["300/15m", "6m", 120, 1],
  ["1000/d", "2h", 83, 1],
])("%s is spread over its period", async (rate, span, least, mostInSecond) => {
  const s = await start({ subscriptions: { main: { rate } } });
  await s.postMany(times(150, () => ({})));
  await s.advance(span);
  expect(s.attempts.length).toBeGreaterThanOrEqual(least);
  expect(s.attempts.length).toBeLessThanOrEqual(1.2 * least);
  expect(busiest(startsOf(s), 1000)).toBeLessThanOrEqual(mostInSecond);
});

test("starts that were made under an earlier rate cost a subscription none of its share", async () => {
  const settings = (rate) => ({
    sharedRates: { ses: rate },
    subscriptions: { main: { sharedRate: "ses" }, other: { sharedRate: "ses" } },
  });
  const s = await start({ ...settings("10/s"), subscriptions: { main: { sharedRate: "ses" } } });
  await s.postMany(times(10, () => ({})));
  await s.advance("5s");
  await s.reconfigure(settings("1/m"));
  await s.postMany(times(10, () => ({})));
  await s.advance("390s");
  const slow = s.attempts.slice(10).map(({ subscription }) => subscription);
  expect(slow.toSorted()).toEqual(["main", "main", "main", "other", "other", "other"]);
});

test("a slow rate is used in full beside a subscription whose workers have gone", async () => {
  const subscriptions = { main: { sharedRate: "ses" }, workers: { pull: true, sharedRate: "ses" } };
  const s = await start({ sharedRates: { ses: "30/h" }, subscriptions, everyTick: true });
  await s.postMany(times(30, () => ({ delay: "10s" })));
  await s.advance("10s");
  for (let polls = 0; polls < 3; polls++) await s.call("POST", "/subscriptions/workers/receive", { wait: "1s" });
  await s.advance("40m");
  const starts = startsOf(s).slice(-10);
  expect(starts.at(-1) - starts[0]).toBeLessThan(9 * 121_000);
});
