import { expect, onTestFinished, test } from "vitest";
import { compileCommand } from "../support/command.ts";
import { createProject, recordedTopic, until } from "../support/dev.ts";
import { releasedSource } from "../support/released.ts";

const EACH = 30;
const GROUPS = ["a", "b", "paused"];

test("backlogs that the last release's process left in ordered, rated and paused groups run once, in order", async () => {
  const topics = {
    ordered: recordedTopic({ perGroup: { ordered: true } }),
    limited: recordedTopic({ perGroup: { concurrency: 2 } }),
    rated: recordedTopic({ rate: "5/s", perGroup: { rate: "3/s" } }),
  };
  const project = createProject({ topics });
  onTestFinished(project.remove);
  const names = Object.keys(topics);
  const idsOf = (topic, group) => Array.from({ length: EACH }, (_, n) => `${topic}-${group}-${n}`);
  const callsOf = (topic, group) => project.calls().filter((call) => call.topic === topic && call.group === group);

  const old = await project.start([], {}, await compileCommand(releasedSource()));
  for (const topic of names) await old.call("POST", `${topic}/groups/paused/pause`);
  const at = Date.now() + 5000;
  for (const topic of names) {
    const payload = { workMs: 500 };
    const messages = GROUPS.flatMap((group) => idsOf(topic, group).map((id) => ({ id, group, at, payload })));
    await until(async () => {
      const { json } = await old.call("POST", `${topic}/batch`, { messages });
      return json.results?.every(({ status }) => status < 300);
    });
  }
  await until(() => names.every((topic) => callsOf(topic, "a").length >= 2));
  await old.stop();
  for (const topic of names) expect(callsOf(topic, "a").length).toBeLessThan(EACH);

  const dev = await project.start();
  await until(() => names.every((topic) => callsOf(topic, "a").length >= EACH));
  expect(project.calls().filter(({ group }) => group === "paused")).toEqual([]);
  for (const topic of names) await dev.call("POST", `${topic}/groups/paused/resume`);
  for (const topic of names) {
    await until(() => dev.isDrained(topic));
    for (const group of GROUPS) {
      const [ran, sent] = [callsOf(topic, group).map(({ id }) => id), idsOf(topic, group)];
      expect(topic === "ordered" ? ran : ran.toSorted()).toEqual(topic === "ordered" ? sent : sent.toSorted());
    }
  }
});
