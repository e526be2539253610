import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { beforeAll, expect, test } from "vitest";

let report: ReturnType<typeof JSON.parse>;

beforeAll(async () => {
  const args = ["--import", "tsx", "bench/main.ts", "--quick", "--json"];
  report = JSON.parse((await promisify(execFile)(process.execPath, args)).stdout);
});

const positive = expect.toSatisfy((value) => value > 0);

test("the quick benchmark has a verdict for every target that needs no peer", () => {
  expect(report.targets).toHaveLength(22);
  for (const verdict of report.targets) {
    const shape = { measure: expect.any(String), figure: expect.any(Number), target: expect.any(String) };
    expect(verdict).toEqual({ ...shape, met: expect.any(Boolean) });
  }
});

test("it times lateness, rates and cold starts, and no message is early", () => {
  const lateness = { messages: 150, early: 0, p50Ms: expect.any(Number), p99Ms: positive, maxMs: positive };
  expect(report.lateness).toEqual({ millisecond: lateness, second: lateness });
  const timing = { perSecond: positive, cpuMsEach: positive };
  const rate = { floor: timing, service: timing, ofFloor: positive, ofFloorSpread: [positive, positive] };
  expect(report.rates).toEqual({ single: { ...rate, http: timing }, batch: { ...rate, http: timing }, drain: rate });
  const startup = { readyMs: positive, loadMs: positive };
  expect(report["cold-start"]).toEqual({ floor: startup, api: startup, consumer: startup, threadMs: positive });
});

test("it counts the write units of every kind of message", () => {
  expect(report.units.map((life) => life.writeUnits)).toEqual([6, 6, 5, 5, 9, 9, 7, 7]);
});

test("a sweep costs the same however much is waiting far ahead", () => {
  const calls = { GetItem: 1, BatchGetItem: 1, Query: 24, GetQueueAttributes: 2 };
  const cost = { calls, tableWriteUnits: 0, indexWriteUnits: 0, readUnits: 21, sqsRequests: 2 };
  expect(report.sweep).toEqual([10_000, 100_000].map((waiting) => ({ waiting, ...cost })));
});

test("the bills, which are counted and not timed, stay within their targets", () => {
  const { perMillion, idleMonth, months } = report.costs;
  const long = perMillion.filter(({ delay, end }) => delay === "long" && end === "delivered");
  const atMost = (most) => expect.toSatisfy((dollars) => dollars > 3.75 && dollars <= most);
  expect(long.map(({ dollars }) => dollars.total)).toEqual([5, 6.25, 8.1, 8.1].map(atMost));
  expect(idleMonth).toMatchObject({ writes: 0, alarms: 0.6, metrics: 0.3 });
  expect(idleMonth.total).toBeLessThanOrEqual(2);
  expect(Object.keys(months)).toEqual(["small", "middling", "shop"]);
});
