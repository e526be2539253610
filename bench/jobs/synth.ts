import { execFileSync } from "node:child_process";
import { mkdtempSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { scratchFolder } from "../scratch.ts";
import { median } from "../statistics.ts";
import { usageOf } from "../usage.ts";
import { range } from "../workload.ts";

const ROUNDS = 5;

/** Node is started in the checkout, so "delayline/cdk" is that one's. */
const APP = `import { App, Stack } from "aws-cdk-lib";
const [topics, handler, outdir] = process.argv.slice(1);
const app = new App({ outdir });
const stack = new Stack(app, "Shop");
if (topics > 0) {
  const { Delayline } = await import("delayline/cdk");
  const each = Array.from({ length: topics }, (_, n) => ["topic-" + n, { subscriptions: { main: { handler } } }]);
  new Delayline(stack, "Delayline", { topics: Object.fromEntries(each) });
}
app.synth();`;

/** The CPU time of an app, as the median of its rounds. CDK's own validation of the template is off. */
export type SynthCpuMs = Record<"empty" | "oneTopic" | "tenTopics", number>;

/** With the construct that the checkout at `root` has built. Each topic has one handler. */
export async function synth(root: string): Promise<SynthCpuMs> {
  const folder = scratchFolder();
  const handler = join(folder, "handler.ts");
  writeFileSync(handler, "export default async function handle(): Promise<void> {}\n");

  function cpuMsOf(topics: number): number {
    const args = ["--input-type=module", "--eval", APP, `${topics}`, handler, mkdtempSync(join(folder, "out-"))];
    const beforeMs = usageOf(process.pid).cpuMs;
    execFileSync(process.execPath, args, { cwd: root });
    return usageOf(process.pid).cpuMs - beforeMs;
  }

  const rounds = range(ROUNDS).map(() => ({ empty: cpuMsOf(0), oneTopic: cpuMsOf(1), tenTopics: cpuMsOf(10) }));
  const typical = (name: keyof SynthCpuMs) => median(rounds.map((each) => each[name]));
  return { empty: typical("empty"), oneTopic: typical("oneTopic"), tenTopics: typical("tenTopics") };
}
