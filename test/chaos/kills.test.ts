import { setTimeout } from "node:timers/promises";
import { expect, onTestFinished, test } from "vitest";
import { createProject, recordedTopic, until } from "../support/dev.ts";
import { dice } from "./dice.ts";
import { createLedger, startsOf } from "./ledger.ts";
import { createStreams } from "./streams.ts";

const KILLS = 50;

test(`after ${KILLS} kills under load every message is accounted for, every repeat is due to a kill, and ordered groups keep their order`, async () => {
  const retry = { attempts: KILLS + 2, backoff: "100ms", maxBackoff: "1s" };
  const project = createProject({
    horizon: "4s",
    topics: {
      orders: recordedTopic({ retry }, { shards: 2 }),
      events: recordedTopic({ retry, timeout: "2s", perGroup: { ordered: true } }),
    },
  });
  onTestFinished(project.remove);
  const chance = dice(1);
  const ledger = createLedger("orders", chance);
  const streams = createStreams("events", 2, chance);
  const killed = new Map();

  while (killed.size < KILLS) {
    const dev = await project.start();
    const isKilled = () => dev.exitCode !== undefined;
    const load = Promise.all([ledger.load(() => dev, 6, isKilled), streams.load(dev, isKilled)]);
    await until(() => /started +orders/.test(dev.output) && /started +events/.test(dev.output), 240_000);
    await setTimeout(chance.below(1000));
    expect(await dev.stop("SIGKILL")).toBe("SIGKILL");
    killed.set(dev.pid, dev.output);
    await load;
  }
  const last = await project.start();
  const entries = await ledger.audit(last, project);

  const repeats = entries.flatMap((entry) =>
    startsOf(entry)
      .slice(1)
      .map((again, n) => [startsOf(entry)[n], again]),
  );
  for (const [before, again] of repeats) {
    // The process that made the earlier start was killed, and had not yet recorded the success.
    expect(again.pid).not.toBe(before.pid);
    expect(killed.get(before.pid)).not.toMatch(new RegExp(`delivered +orders/main ${before.id} `));
    expect(again.attempt).toBeGreaterThan(before.attempt);
  }
  const stats = async () => (await last.call("GET", "orders/stats")).json;
  // One that was cancelled during a killed attempt reads as cancelled at once, but is counted until its lease ends.
  await expect.poll(async () => (await stats()).pending.count, { timeout: 120_000 }).toBe(0);
  expect((await stats()).dead.count).toBe(0);
  expect(repeats.length, "No kill met a running attempt, so this run shows little.").toBeGreaterThan(0);
  console.log(`${KILLS} kills: ${ledger.acknowledged().length} acknowledged, 0 lost, ${repeats.length} repeats`);

  const { events, cutShort } = await streams.audit(last, project);
  expect(cutShort, "No kill met an ordered group's attempt.").toBeGreaterThan(0);
  console.log(`${events} ordered events kept their order, though ${cutShort} attempts were cut short`);
}, 1_200_000);
