import { expect, test } from "vitest";
import { encodePointer } from "../../../lib/core/record/pointer.ts";
import { consume } from "../../../lib/service/consume/push.ts";
import { createService } from "../../../lib/service/service.ts";
import { apply } from "../../../lib/service/store/write.ts";
import { intercept, slowDown, TABLE_METHODS } from "../../support/intercept.ts";
import { start, times } from "../harness.ts";
import { idsOf, startsOf } from "./starts.ts";

/** Runs `meanwhile` once, just after the first write of a row whose key starts so. */
function afterWriteOf(s, prefix, meanwhile) {
  let isDone = false;
  intercept(s.table, ["putIf"], async (call, _, [row]) => {
    const isWritten = await call();
    if (isDone || !row.pk.startsWith(prefix)) return isWritten;
    isDone = true;
    await meanwhile();
    return isWritten;
  });
}

/** Another process takes a pointer to the message, and must find the rate spent. */
async function consumeElsewhere(s, id) {
  const topic = createService(s.deployed().config, s.ports).topic("orders");
  const target = { run: () => expect.unreachable() };
  expect(await consume(topic, "main", target, [encodePointer({ id, atMs: s.ports.clock.nowMs() })])).toEqual([]);
}

test.each([
  ["spent#", { concurrency: 2 }],
  ["line#", { concurrency: 2 }],
  ["spent#", undefined],
])("a second pointer that comes after the write of %s wastes no start, under %j", async (prefix, perGroup) => {
  const s = await start({ subscriptions: { main: { rate: "1/h", perGroup } } });
  await s.post({ id: "a", group: "g", delay: "10s" });
  afterWriteOf(s, prefix, () => consumeElsewhere(s, "a"));
  await s.advance("3h");
  expect(startsOf(s)).toEqual([10_000]);
});

test("one that has spent the rate starts, although another has joined its group's queue since", async () => {
  const s = await start({ subscriptions: { main: { rate: "1/h", perGroup: { concurrency: 2 } } } });
  await s.post({ id: "a", group: "g", delay: "10s" });
  afterWriteOf(s, "spent#", async () => {
    await s.post({ id: "b", group: "g" });
    await consumeElsewhere(s, "b");
  });
  await s.advance("3h");
  expect([idsOf(s), startsOf(s)]).toEqual([
    ["a", "b"],
    [10_000, 3_610_000],
  ]);
});

test("one that must run alone keeps its turn under a slow rate, where calls are slow", async () => {
  const s = await start({ subscriptions: { main: { rate: "1/m" } } });
  await s.post({ id: "suspect" });
  // Its consumer dies, so it is tried again once the lease has run out.
  const claim = { leaseMs: 30_000, holder: "company" };
  await apply(s.deployed().topic("orders"), "suspect", { kind: "claim", subscription: "main", claim });
  await s.postMany(times(10, () => ({ group: "g" })));
  await s.advance("10s");
  slowDown(s.table, TABLE_METHODS, s.ports.clock, 200);
  slowDown(s.queue(), ["send"], s.ports.clock, 200);
  await s.advance("3m");
  expect(idsOf(s)).toContain("suspect");
});

test("a message is on time, although its queue's last pointer comes while it is being written", async () => {
  const s = await start({ subscriptions: { main: { perGroup: { ordered: true } } } });
  const at = s.ports.clock.nowMs() + 850_000;
  await s.post({ id: "gone", group: "g", at });
  await s.cancel("gone");
  await s.advance("849990ms");
  slowDown(s.table, ["putIf"], s.ports.clock, 50);
  const writing = apply(s.deployed().topic("orders"), "a", { kind: "create", fields: { group: "g", at } });
  await s.advance("2s");
  await writing;
  expect(idsOf(s)).toEqual(["a"]);
});
