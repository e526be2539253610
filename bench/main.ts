import { spawnSync } from "node:child_process";
import { existsSync } from "node:fs";
import { availableParallelism, cpus, loadavg } from "node:os";
import { Argument, Command, InvalidArgumentError } from "commander";
import { type Options, PARTS } from "./parts.ts";
import type { Results } from "./results.ts";
import { scratchFolder } from "./scratch.ts";
import { round } from "./statistics.ts";
import { compareWithTargets } from "./targets.ts";

type Part = keyof Results;

const ALL = Object.keys(PARTS) as Part[];
/** These count and do not time, so they can share the machine. */
const COUNTING: Part[] = ["units", "costs", "simulated-swept"];
const QUICK: Part[] = [...COUNTING, "cold-start", "rates", "lateness"];

Object.assign(process.env, {
  AWS_ACCESS_KEY_ID: "test",
  AWS_SECRET_ACCESS_KEY: "test",
  AWS_REGION: "us-east-1",
  AWS_EC2_METADATA_DISABLED: "true",
  TMPDIR: scratchFolder(),
  // Only the CDK suite needs templates validated, which is most of the time that a synthesis takes.
  CDK_VALIDATION: "false",
  AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED: "true",
});

const command = new Command("npm run bench --")
  .description("Measures delayline on this machine. docs/performance.md gives the method.")
  .addArgument(new Argument("[parts...]", "what to run; all by default").choices(ALL))
  .option(
    "--quick",
    `short runs, with no peers, of ${QUICK.join(", ")}, or of dev-lateness and the group and region parts, if they are named`,
    false,
  )
  .option("--json", "print one JSON document, and no table", false)
  .option("--no-peers", "leave out BullMQ and pg-boss")
  .option("--burst <messages>", "how many are due at the simulated midnight", count, 1_000_000)
  .option("--seconds <number>", "for how long each system's lateness is sampled", count, 30)
  .option("--beside <folder>", "another checkout, built, on which dev-speed, test-clock and synth are run too")
  .parse();

const given = command.opts<Options & { json: boolean }>();
const options = { ...given, peers: given.peers && !given.quick };
const parts = command.args.length > 0 ? ALL.filter((part) => command.args.includes(part)) : options.quick ? QUICK : ALL;
checkOptions();
if (options.peers && parts.includes("lateness")) checkPeers();

const results: Partial<Results> = {};
const failures: Partial<Record<Part, string>> = {};
const byPart: Partial<Record<Part, { seconds: number; load: number }>> = {};
await Promise.all(parts.filter((part) => COUNTING.includes(part)).map(run));
for (const part of parts.filter((each) => !COUNTING.includes(each))) await run(part);

const machine = { cpu: cpus()[0]?.model, cores: availableParallelism(), node: process.version, byPart };
const targets = compareWithTargets(results);
if (options.json) console.log(JSON.stringify({ machine, ...results, targets, failures }, null, 2));
else console.dir(machine);
if (!options.json && targets.length > 0) {
  console.table(Object.fromEntries(targets.map(({ measure, ...rest }) => [measure, rest])));
}

async function run(part: Part): Promise<void> {
  const beganMs = performance.now();
  // One part's failure does not cost the others' results.
  const result = await PARTS[part](options).catch((error: Error) => {
    console.error(`${part} failed: ${error.message}`);
    failures[part] = error.message;
    process.exitCode = 1;
  });
  if (!result) return;
  Object.assign(results, { [part]: result });
  byPart[part] = { seconds: round((performance.now() - beganMs) / 1000, 1), load: round(loadavg()[0] ?? 0, 2) };
  if (!options.json) console.dir({ [part]: result }, { depth: null, breakLength: 160, compact: 2 });
}

function count(text: string): number {
  if (/^[1-9]\d*$/.test(text)) return Number(text);
  throw new InvalidArgumentError("It must be a whole number from 1.");
}

function checkOptions(): void {
  const slow =
    options.quick &&
    parts.find((part) => !QUICK.includes(part) && part !== "dev-lateness" && !/^(group|region)-/.test(part));
  if (slow) command.error(`${slow} has no short run. Leave out --quick.`);
}

function checkPeers(): void {
  const missing = ["redis-server", "initdb", "postgres"]
    .filter((program) => spawnSync(program, ["--version"]).error)
    .map((program) => `${program} on the PATH`);
  if (!existsSync(new URL("peers/node_modules", import.meta.url))) missing.push("npm ci --prefix bench/peers");
  if (missing.length > 0) command.error(`The peers need: ${missing.join("; ")}. Or pass --no-peers.`);
}
