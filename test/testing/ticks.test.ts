import { describe, expect, test } from "vitest";
import { createTestRig, createTestService } from "../../lib/testing/test-service.ts";

const now = "2027-03-01T08:00:00Z";
const HOOK = { queue: "arn:aws:sqs:us-east-1:000000000000:recorded" };
const times = (count, make) => Array.from({ length: count }, (_, n) => make(n));

async function start(subscriptions, { topics, tuning, ...top } = {}) {
  const swept = [];
  const emit = (event) => event.type === "swept" && swept.push(event.topic);
  const config = { ...top, topics: { t: { subscriptions }, ...topics } };
  const rig = await createTestRig({ config, now, emit, tuning });
  const minutes = () => rig.attempts.map(({ startedAt }) => Math.round((startedAt - Date.parse(now)) / 60_000));
  return { ...rig, topic: rig.service.client.topic("t"), swept, minutes };
}

describe("the test clock sweeps", () => {
  test("a topic once for each far message, and an idle topic never", async () => {
    const s = await start({ s: HOOK }, { topics: { idle: { subscriptions: { s: HOOK } } } });
    await s.topic.schedule({ repeat: { cron: "0 9 * * *" } });
    await s.advance("10d");
    expect([s.attempts.length, s.swept]).toEqual([10, times(10, () => "t")]);
  });

  test("nothing whose writer has sent the pointer", async () => {
    const s = await start({ s: HOOK });
    await s.topic.schedule({ repeat: { cron: "2/5 * * * *" } });
    await s.advance("5h");
    expect([s.attempts.length, s.swept]).toEqual([60, []]);
  });

  test.each([
    ["a paused group", { s: HOOK }, (topic) => topic.group("g").pause()],
    ["a backlog that no worker pulls", { s: HOOK, ignored: { pull: true } }, () => {}],
  ])("%s rarely, and the messages beside it are on time", async (_, subscriptions, prepare) => {
    const s = await start(subscriptions);
    await prepare(s.topic);
    await s.topic.batch(times(100, () => ({ group: "g" })));
    await s.topic.batch(times(60, (n) => ({ delay: `${20 * (n + 1)}m` })));
    await s.advance("1d");
    expect(s.minutes().slice(-60)).toEqual(times(60, (n) => 20 * (n + 1)));
    expect(s.swept.length).toBeLessThan(30);
  });

  test("a paused group five times in a day", async () => {
    const s = await start({ s: HOOK });
    await s.topic.group("g").pause();
    await s.topic.schedule({ group: "g" });
    await s.advance("1d");
    expect(s.swept.length).toBeLessThanOrEqual(5);
  });

  test("many groups under a slow rate rarely, and not for each start", async () => {
    const s = await start({ s: { ...HOOK, rate: "1/h" } });
    await s.topic.batch(times(300, (n) => ({ group: `g${n}` })));
    await s.advance("100h");
    expect(s.minutes()).toEqual(times(101, (n) => 60 * n));
    expect(s.swept.length).toBeLessThan(10);
  });
});

describe("skipped ticks delay nothing that waits for", () => {
  const post = (topic, count = 3) => topic.batch(times(count, () => ({ group: "g" })));

  test.each([
    ["a group's rate", { perGroup: { rate: "2/d" } }, {}],
    ["a subscription's rate", { rate: "2/d" }, {}],
    ["a shared rate", { sharedRate: "slow" }, { sharedRates: { slow: "2/d" } }],
  ])("%s", async (_, limits, top) => {
    const s = await start({ s: { ...HOOK, ...limits } }, top);
    await post(s.topic, 20);
    await s.advance("1 year");
    expect(s.minutes()).toEqual(times(20, (n) => 720 * n));
  });

  test("a rate that two topics share", async () => {
    const subscriptions = { s: { ...HOOK, sharedRate: "slow" } };
    const s = await start(subscriptions, { sharedRates: { slow: "2/d" }, topics: { other: { subscriptions } } });
    await post(s.topic, 6);
    await post(s.service.client.topic("other"), 6);
    await s.advance("1 year");
    expect(s.minutes()).toEqual(times(12, (n) => 720 * n));
  });

  test("the rates of more groups than one sweep looks at", async () => {
    const s = await start({ s: { ...HOOK, perGroup: { rate: "1/d" } } }, { tuning: { repairLines: 2, pageSize: 2 } });
    await s.topic.batch(times(40, (n) => ({ group: `g${n % 20}` })));
    await s.advance("1 year");
    expect(s.minutes()).toEqual(times(40, (n) => (n < 20 ? 0 : 1440)));
  });

  test("a group's own rate, which was lowered meanwhile", async () => {
    const s = await start({ s: { ...HOOK, perGroup: { rate: "1/h" } } });
    await post(s.topic);
    await s.advance("5m");
    await s.topic.group("g").putLimits("s", { rate: "1/d" });
    await s.advance("1 year");
    expect(s.minutes()).toEqual([0, 1440, 2880]);
  });
});

test.each([
  ["a paused group", {}],
  ["a group under a slow rate", { perGroup: { rate: "1/d" } }],
  ["a subscription under a slow rate", { rate: "1/d" }],
])("what waits in %s expires on time, and is kept from then", async (what, limits) => {
  const service = await createTestService({
    now,
    config: { topics: { t: { subscriptions: { s: { ...HOOK, ...limits } } } } },
  });
  const topic = service.client.topic("t");
  if (what === "a paused group") await topic.group("g").pause();
  await topic.schedule({ group: "g" });
  await topic.schedule({ id: "late", group: "g", delay: "1m", expiresAt: "2027-03-01T10:00:00Z" });
  await service.advance("20h");
  const { messages } = await topic.page({ state: "expired" });
  expect(messages.map(({ id, finishedAt }) => [id, new Date(finishedAt).toISOString()])).toEqual([
    ["late", "2027-03-01T10:01:00.000Z"],
  ]);
  await service.advanceTo("2027-03-08T10:02:00Z");
  expect((await service.fetch("/v1/topics/t/messages/late")).status).toBe(404);
});
