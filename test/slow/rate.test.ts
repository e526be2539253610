import { expect, onTestFinished, test } from "vitest";
import { createProject, recordedTopic, until } from "../support/dev.ts";
import { startEndpoint } from "../support/endpoint.ts";

const MESSAGES = 2000;
/** Time to load them all before they fall due. On a machine that needs longer, the checks still hold. */
const LOADING_MS = 15_000;
const DAY_MS = 86_400_000;

function busiestSecond(timesMs) {
  return Math.max(...timesMs.map((fromMs) => timesMs.filter((atMs) => atMs >= fromMs && atMs < fromMs + 1000).length));
}

// Here the emulator's speed sets the times, so they are only printed. test/http holds them on a virtual clock.
test.each([
  ["the many consumers of one process", 1],
  ["three processes on one endpoint", 3],
])("a rate of 100/s holds over %s, beside an unlimited sibling", async (_, processes) => {
  const endpoint = processes > 1 ? await startEndpoint() : undefined;
  onTestFinished(() => endpoint?.stop());
  // The emulator is one thread: more calls at once only make each of them slower.
  const subscriptions = {
    limited: { handler: "./handler.js", rate: "100/s", concurrency: Math.ceil(240 / processes) },
    free: { handler: "./handler.js", concurrency: Math.ceil(12 / processes) },
  };
  const project = createProject({ topics: { orders: { subscriptions } } });
  onTestFinished(project.remove);
  project.write("handler.js", "export default () => {};");
  const flags = endpoint ? ["--endpoint", endpoint.url] : [];
  const devs = await Promise.all(Array.from({ length: processes }, () => project.start(flags)));

  const dueAtMs = Date.now() + LOADING_MS;
  for (let sent = 0; sent < MESSAGES; sent += 250) {
    const messages = Array.from({ length: 250 }, (_, n) => ({ id: `m-${sent + n}`, at: dueAtMs }));
    // A busy machine may answer 503, and the same batch again adds nothing twice.
    await until(async () => {
      const { json } = await devs[0].call("POST", "orders/batch", { messages });
      return json.results?.every(({ status }) => status < 300);
    });
  }

  const linesOf = (dev, type, name) => [...dev.output.matchAll(new RegExp(`^(\\S+) +${type} +orders/${name} `, "gm"))];
  const msAfterDue = ([, time]) => (Date.parse(`1970-01-01T${time}`) - (dueAtMs % DAY_MS) + DAY_MS) % DAY_MS;
  const timesOf = (type, name) => devs.flatMap((dev) => linesOf(dev, type, name)).map(msAfterDue);
  // By the table, since a finish whose answer timed out is not logged.
  await expect.poll(() => devs[0].isDrained("orders"), { timeout: 500_000, interval: 1000 }).toBe(true);

  const [limited, free] = ["limited", "free"].map((name) => timesOf("started", name));
  console.log(
    `busiest second: ${busiestSecond(limited)} starts; all finished after ${Math.max(...timesOf("delivered", "limited"))} ms;`,
    `the sibling's last start after ${Math.max(...free)} ms, with ${busiestSecond(free)} in its busiest second`,
  );
  expect(Math.min(limited.length, free.length)).toBeGreaterThanOrEqual(MESSAGES);
  expect(busiestSecond(limited)).toBeLessThanOrEqual(110);
  expect(devs.filter((dev) => linesOf(dev, "started", "limited").length > 0)).toHaveLength(processes);
});

test("under a rate, attempts that are stuck hold only their own places", async () => {
  const project = createProject({
    topics: { orders: recordedTopic({ rate: "200/s", concurrency: 100, timeout: "10m" }) },
  });
  onTestFinished(project.remove);
  const dev = await project.start();
  const messages = Array.from({ length: 300 }, (_, n) => ({ id: `m-${n}`, payload: n % 10 ? {} : { act: "hang" } }));
  await until(async () => {
    const { json } = await dev.call("POST", "orders/batch", { messages });
    return json.results?.every(({ status }) => status < 300);
  });

  const count = (wanted) => project.notes().filter(({ phase }) => phase === wanted).length;
  await expect.poll(() => [count("start"), count("end")], { timeout: 500_000 }).toEqual([300, 270]);
});
