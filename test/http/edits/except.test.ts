import { expect, test } from "vitest";
import { failing, start } from "../harness.ts";

const daily = (...days) => ({ repeat: { cron: "0 9 * * *", count: 5, except: days.map((day) => `2027-01-0${day}`) } });
const onlyExcept = (...days) => ({ repeat: { except: daily(...days).repeat.except } });
const fired = (s) => s.attempts.map(({ dueAt, occurrence }) => `${dueAt.getUTCDate()}#${occurrence}`);

test.each([
  [[], [2], ["1#1", "3#3", "4#4", "5#5"]],
  [[2, 3], [3], ["1#1", "2#2", "4#4", "5#5"]],
  [[2], [], ["1#1", "2#2", "3#3", "4#4", "5#5"]],
  [[3], [4, 5], ["1#1", "2#2", "3#3"]],
])("a change of except from the days %j to %j moves no other occurrence", async (before, after, expected) => {
  for (const [method, fields] of [
    ["put", daily],
    ["patch", daily],
    ["patch", onlyExcept],
  ]) {
    const s = await start();
    await s.put("r", daily(...before));
    await s.advance("12h");
    expect((await s[method]("r", fields(...after))).status).toBe(200);
    await s.advance("6 days");
    await s.put("r", daily(...after));
    await s.advance("6 days");
    expect(fired(s)).toEqual(expected);
  }
});

test("a series that ended before its excepted days makes the one that a PUT brings back", async () => {
  const s = await start();
  await s.put("r", daily(3, 4, 5));
  await s.advance("84h");
  await s.put("r", daily(3, 4));
  await s.advance("6 days");
  expect(fired(s)).toEqual(["1#1", "2#2", "5#5"]);
});

test("an excepted day that has counted still does, after the count was lowered and raised again", async () => {
  const s = await start();
  const counted = (count, days) => ({ repeat: { ...daily(...days).repeat, count } });
  await s.put("r", counted(2, [2]));
  await s.advance("3 days");
  await s.put("r", counted(1, [2]));
  await s.put("r", counted(3, [2]));
  await s.advance("6 days");
  expect(fired(s)).toEqual(["1#1", "4#3"]);
});

test.each([
  [[1], ["1#1", "2#2"], 2],
  [[2], ["1#1", "1#1"], 1],
])("excepting the days %j while the first is retrying leaves %j", async (days, expected, keys) => {
  const run = ({ attempt, occurrence }) => attempt === 1 && occurrence === 1 && failing()();
  const s = await start({ subscriptions: { main: { run, retry: { backoff: "5h" } } } });
  await s.put("r", daily());
  await s.advance("10h");
  await s.patch("r", onlyExcept(...days));
  await s.advance("1 day");
  expect([fired(s), new Set(s.attempts.map(({ idempotencyKey }) => idempotencyKey)).size]).toEqual([expected, keys]);
});

test.each([undefined, "1h"])("an excepted time stays excepted through a new zone, with spread %s", async (spread) => {
  const s = await start();
  const repeat = { cron: "0 9 * * *", count: 3, except: ["2027-01-02 09:00"] };
  await s.put("r", { timezone: "America/Chicago", repeat, spread });
  await s.patch("r", { timezone: "Europe/Paris" });
  await s.advance("5 days");
  expect(fired(s)).toEqual(["1#1", "3#3"]);
});

test("an excepted date is a day of the offset that the start is written in", async () => {
  const s = await start();
  await s.put("r", { at: "2027-01-02T00:00+05:30", repeat: { every: "1 day", count: 3, except: ["2027-01-03"] } });
  await s.advance("5 days");
  expect(s.dueTimes()).toEqual(["2027-01-01T18:30:00.000Z", "2027-01-03T18:30:00.000Z"]);
});

test("the same PUT, sent again later, does not revive a series whose added occurrences are all excepted", async () => {
  const s = await start();
  await s.put("r", { repeat: { ...daily().repeat, count: 1 } });
  for (let puts = 0; puts < 3; puts++) {
    await s.advance("60h");
    await s.put("r", { repeat: { ...daily(4).repeat, count: 2 } });
  }
  await s.advance("2 days");
  expect(fired(s)).toEqual(["1#1"]);
});

test.each([
  ["goes on from now", [{ count: 3 }], ["4#2", "5#3"]],
  ["does not make the exception that has passed", [{ count: 1 }], []],
  ["is not revived by the same PUT", [2, 2].map((count) => ({ count, except: ["2027-01-04"] })), []],
])("a series that had no occurrence %s", async (_, repeats, expected) => {
  const s = await start();
  await s.put("r", { repeat: { ...daily(1).repeat, count: 1 }, ifPast: "skip" });
  for (const repeat of repeats) {
    await s.advance("60h");
    await s.put("r", { repeat: { cron: "0 9 * * *", ...repeat }, ifPast: "fire" });
  }
  await s.advance("6 days");
  expect(fired(s)).toEqual(expected);
});

test("a series that has expired before its excepted days gets them back from a PUT that renews it", async () => {
  const s = await start();
  await s.put("r", { ...daily(2, 3), expiresAt: "2027-01-01T12:00:00Z" });
  await s.advance("14h");
  await s.put("r", daily());
  await s.advance("6 days");
  expect(fired(s)).toEqual(["1#1", "2#2", "3#3", "4#4", "5#5"]);
});

test("an occurrence that a new zone has moved past the end comes back when the end is moved", async () => {
  const s = await start();
  await s.put("r", { repeat: { cron: "0 9 * * *", until: "2027-01-02T12:00:00Z", missed: "all" } });
  await s.call("POST", "/pause");
  await s.advance("34h");
  await s.patch("r", { timezone: "America/New_York" });
  await s.patch("r", { repeat: { until: "2027-01-03T18:00:00Z", except: ["2027-01-09"] } });
  await s.call("POST", "/resume");
  await s.advance("3 days");
  expect(fired(s)).toEqual(["1#1", "2#2", "3#3"]);
});

test("an exception that is removed comes back if the occurrence after it, fired early, is excepted instead", async () => {
  const s = await start();
  await s.put("r", daily(1));
  await s.call("POST", "/pause");
  await s.fire("r");
  await s.patch("r", onlyExcept(2));
  await s.call("POST", "/resume");
  await s.advance("6 days");
  expect(fired(s)).toEqual(["1#1", "3#3", "4#4", "5#5"]);
});
