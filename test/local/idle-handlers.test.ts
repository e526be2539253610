import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { runCheck } from "../../lib/client/check.ts";
import { runtimeFor } from "../support/runtime.ts";
import { tempFolder } from "../support/temp-folder.ts";

const NOTES_ITS_PROCESS = `
import { appendFileSync } from "node:fs";
appendFileSync(process.env.NOTE, process.pid + " ");
export default () => {};`;

async function startWith(names, code = NOTES_ITS_PROCESS) {
  const root = tempFolder();
  const save = (text) => writeFileSync(join(root, "handler.ts"), text);
  save(code);
  const topics = names.map((name) => [
    name,
    { subscriptions: { main: { handler: "./handler.ts", environment: { NOTE: join(root, name) } } } },
  ]);
  const runtime = await runtimeFor({ topics: Object.fromEntries(topics) }, { root });
  const pidsOf = (name) =>
    existsSync(join(root, name)) ? readFileSync(join(root, name), "utf8").match(/\d+/g)?.map(Number) : undefined;
  return { ...runtime, save, pidsOf };
}

function expectOneThatEnded(pids) {
  expect(pids).toHaveLength(1);
  expect(() => process.kill(pids[0], 0)).toThrow("ESRCH");
}

test("a handler gets a process shortly before its first pointer arrives, and none until then", async () => {
  const { service, pidsOf } = await startWith(["idle", "later", "soon"]);
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"] });
  onTestFinished(() => vi.useRealTimers());
  const send = (topic, delaySeconds) => service.ports.queue(topic, "main").send([{ body: "-", delaySeconds }]);
  await Promise.all([send("later", 900), send("soon", 900), send("soon", 600)]);
  vi.advanceTimersByTime(598_000);
  vi.useRealTimers();

  await expect.poll(() => pidsOf("soon")).toBeTruthy();
  expect(await service.ports.queue("soon", "main").depth()).toMatchObject({ delayed: 2 });
  expect([pidsOf("idle"), pidsOf("later")]).toEqual([undefined, undefined]);
});

test("a handler that does not compile stops start-up, though nothing calls it", async () => {
  await expect(startWith(["idle"], "export default (")).rejects.toThrow(/handler\.ts/);
});

test("an edit of an idle handler is tried, and leaves no process", async () => {
  const { save, reload, pidsOf } = await startWith(["idle"]);
  expect(await reload(() => true)).toEqual([{ name: "idle/main" }]);
  expectOneThatEnded(pidsOf("idle"));
  save('throw new Error("No database."); export default () => {};');
  expect(await reload(() => true)).toEqual([{ name: "idle/main", error: expect.stringContaining("No database.") }]);
});

test("an edit that reaches many idle handlers is tried in one, and in each if that fails", async () => {
  const names = ["a", "b", "c"];
  const { save, reload, pidsOf } = await startWith(names);
  expect(await reload(() => true)).toEqual(names.map((name) => ({ name: `${name}/main` })));
  expect(names.filter(pidsOf)).toHaveLength(1);
  save('throw new Error("No database."); export default () => {};');
  expect((await reload(() => true)).map(({ error }) => error)).toEqual(
    names.map(() => expect.stringContaining("No database.")),
  );
});

test("a check loads an idle handler, and leaves no process", async () => {
  const { url, pidsOf } = await startWith(["idle"]);
  expect(await runCheck({ url, skip: ["sweep"] })).toMatchObject({ ok: true });
  expectOneThatEnded(pidsOf("idle"));
});

test("a handler whose last edit did not load is tried itself, whatever another does with the next", async () => {
  const { save, reload } = await startWith(["good", "bad"]);
  const failsInOne = 'if (process.env.NOTE.endsWith("bad")) throw new Error("No.");';
  save(`throw new Error("No."); export default () => {};`);
  await reload(() => true);
  save(`${failsInOne} export default () => {};`);
  expect(await reload(() => true)).toEqual([
    { name: "good/main" },
    { name: "bad/main", error: expect.stringContaining("No.") },
  ]);
});
