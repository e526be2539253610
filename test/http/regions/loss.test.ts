import { expect, test } from "vitest";
import { latenessMs, times } from "../harness.ts";
import { lose, SWEEP_MS, startRegions } from "./two-regions.ts";

const sum = (counts) => counts.reduce((total, count) => total + count, 0);
const latest = (attempts) => Math.max(...attempts.map(latenessMs));

test("in normal times a message runs where it was written, on time, and gets one pointer", async () => {
  const { regions, attempts, passSweeps } = await startRegions();
  for (const [side, { topic }] of regions.entries()) {
    await topic.batch([
      { id: `near-${side}`, delay: "10s" },
      { id: `far-${side}`, delay: "16m" },
    ]);
  }
  await passSweeps(20);
  expect(regions.map((each) => each.started())).toEqual([
    ["near-0", "far-0"],
    ["near-1", "far-1"],
  ]);
  expect(latest(attempts)).toBeLessThanOrEqual(1000);
  expect(regions.map((each) => [sum(each.swept("forwarded")), sum(each.swept("repaired"))])).toEqual([
    [1, 0],
    [1, 0],
  ]);
  expect(Math.max(...regions.flatMap((each) => each.swept("otherRegionQuietMs")))).toBeLessThanOrEqual(SWEEP_MS);
});

test.each([0, 1])("after region %i is lost, the other is late by under 3 sweeps, and then on time", async (side) => {
  const { regions, attempts, passSweeps } = await startRegions();
  const [lost, left] = [regions[side], regions[1 - side]];
  await passSweeps(2);
  await lost.topic.batch(times(20, (n) => ({ id: `${n}`, delay: `${n * 61 + 1}s` })));
  lose(lost);
  await passSweeps(22);
  expect([left.started().length, attempts.length]).toEqual([20, 20]);
  expect(latest(attempts)).toBeLessThan(3 * SWEEP_MS);
  expect(latest(attempts.filter(({ id }) => Number(id) >= 4))).toBeLessThanOrEqual(1000);
  expect(left.swept("otherRegionQuietMs").at(-1)).toBeGreaterThan(20 * SWEEP_MS);

  lost.lost.clear();
  await passSweeps(2);
  expect([attempts.length, lost.queue().count().ready]).toEqual([20, 0]);
});

test.each([
  ["due soon", { delay: "5s" }, {}],
  ["written with a past time", { at: "2020-01-01T00:00:00Z", ifPast: "fire" }, {}],
  ["in a line each", { delay: "5s" }, { perGroup: { ordered: true } }],
])("a backlog that is %s does not wait for repair's budget, though the sweeper lives on", async (_, time, main) => {
  const tuning = { topUp: 2, trickle: 2, deepDepth: 2, repairLines: 2, pageSize: 7 };
  const { regions, attempts, passSweeps } = await startRegions({ tuning, subscriptions: { main } });
  lose(regions[0], "consumers");
  await passSweeps(3);
  await regions[0].topic.batch(times(40, (n) => ({ group: `${n}`, ...time })));
  await passSweeps(3);
  expect(attempts).toHaveLength(40);
  expect(sum(regions[1].swept("repaired"))).toBeLessThanOrEqual(42);
});

test.each([
  ["cannot reach its queue", (region) => Object.assign(region.queue(), { depth: () => Promise.reject(new Error()) })],
  ["has a queue that nobody reads", (region) => lose(region, "consumers")],
  ["is cut off from the table", (region) => Object.assign(region.replica, { isCutOff: true })],
])("a region that %s counts as quiet", async (_, harm) => {
  const { regions, passSweeps } = await startRegions({ tuning: { shallowDepth: 1 } });
  await regions[0].topic.schedule({ delay: "2m" });
  await passSweeps(1.5);
  harm(regions[0]);
  await passSweeps(5);
  expect(regions[1].swept("otherRegionQuietMs").at(-1)).toBeGreaterThan(3 * SWEEP_MS);
});

test("a region that was never deployed has been quiet since the first sweep", async () => {
  const { regions, passSweeps } = await startRegions();
  lose(regions[1]);
  await passSweeps(5.5);
  expect(regions[0].swept("otherRegionQuietMs")).toEqual([0, 1, 2, 3, 4].map((sweeps) => sweeps * SWEEP_MS));
});

test("a slow rate's next start is on time, although a region with no consumers was first to plan it", async () => {
  const { regions, attempts, passSweeps } = await startRegions({ subscriptions: { main: { rate: "1/h" } } });
  const [first, second] = regions;
  lose(second, "consumers");
  await first.topic.batch([{ delay: "10s" }, { delay: "10s" }]);
  await passSweeps(40);
  lose(first, "sweeper");
  await passSweeps(10);
  first.lost.clear();
  await passSweeps(15);
  const [before, next] = attempts.map(({ startedAt }) => startedAt);
  expect(Math.floor((next - before) / 5000) * 5).toBe(3600);
});
