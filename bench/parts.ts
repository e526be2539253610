import { resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { groupParts } from "./groups.ts";
import type { quickTimes as quickTimesJob } from "./jobs/quick-times.ts";
import type { RatesPlan } from "./jobs/rates.ts";
import type { SweptFlow } from "./jobs/swept.ts";
import type { LatenessPlan } from "./lateness.ts";
import { regionParts } from "./regions.ts";
import { type Compared, PEER_NAMES, type PeerResult, type Results } from "./results.ts";
import { eachOf, resultOf, runJob } from "./run-job.ts";
import { latenessOf } from "./statistics.ts";
import type { Settings, Synthesized } from "./synthesized.ts";

export interface Options {
  quick: boolean;
  peers: boolean;
  /** How many messages are due at midnight. */
  burst: number;
  /** For how long each system's lateness is sampled. */
  seconds: number;
  /** Another checkout, built, to compare with. */
  beside?: string;
}

const ROOT = fileURLToPath(new URL("..", import.meta.url));

const QUICK_RATES: RatesPlan = { warmUps: 1, rounds: 3, httpRounds: 1, messages: 50 };
const FULL_RATES: RatesPlan = { warmUps: 3, rounds: 21, httpRounds: 5, messages: 300 };
const QUICK_LATENESS: LatenessPlan = { warmUpWaves: 1, seconds: 1.5 };
const latenessPlan = (seconds: number): LatenessPlan => ({ warmUpWaves: 10, seconds });

const QUICK_FLOWS: Record<string, SweptFlow> = { "100/s": { perSecond: 100, minutes: 1 } };
const FLOWS: Record<string, SweptFlow> = {
  "10/s": { perSecond: 10, minutes: 5 },
  "100/s": { perSecond: 100, minutes: 2 },
  "400/s": { perSecond: 400, minutes: 1 },
};

const WARM_AND_WIDE: Settings = { shards: 32, warmThroughput: { writeUnitsPerSecond: 40_000 } };
const MIDNIGHT_SETTINGS: Record<string, Settings> = {
  defaults: {},
  tuned: { ...WARM_AND_WIDE, concurrency: 2000 },
  "tuned, with pollers": { ...WARM_AND_WIDE, concurrency: 18_000, provisionedPollers: 180 },
};

const OFFICE_HOURS: Settings = {
  rate: "100/s",
  window: { days: "MON-FRI", from: "09:00", to: "17:00", timezone: "UTC" },
};

/** In the order in which they run. */
export const PARTS: { [Name in keyof Results]: (options: Options) => Promise<Results[Name]> } = {
  units: () => runJob("writeUnits"),
  costs: async () => runJob("costs", await stackWith()),
  "cold-start": async ({ quick }) => runJob("coldStart", await stackWith(), quick ? 5 : 21),
  rates: async ({ quick }) => (quick ? (await quickTimes()).rates : runJob("rates", FULL_RATES)),
  lateness,
  "dev-lateness": ({ quick, seconds }) => runJob("devLateness", quick ? QUICK_LATENESS : latenessPlan(seconds)),
  "dev-speed": (options) => hereAndBeside(options, (root) => runJob("devSpeed", root)),
  "test-clock": async (options) => ({
    ...(await runJob("testClock", ROOT)),
    everyFiveMinutesForAYear: await hereAndBeside(options, (root) => runJob("cronYear", root)),
  }),
  synth: (options) => hereAndBeside(options, (root) => runJob("synth", root)),
  relay: () => runJob("relay"),
  "simulated-swept": ({ quick }) =>
    eachOf(quick ? QUICK_FLOWS : FLOWS, async (flow) => runJob("swept", await stackWith(), flow)),
  "simulated-midnight": ({ burst }) =>
    eachOf(MIDNIGHT_SETTINGS, async (settings) => runJob("midnight", burst, await stackWith(settings)), 2),
  "simulated-weekend": async ({ burst }) => runJob("weekend", await stackWith(OFFICE_HOURS), Math.min(burst, 100_000)),
  ...groupParts(stackWith),
  ...regionParts(stackWith),
};

async function hereAndBeside<Result>(
  { beside }: Options,
  run: (root: string) => Promise<Result>,
): Promise<Compared<Result>> {
  const here = await run(ROOT);
  return beside === undefined ? { here } : { here, beside: await run(resolve(beside)) };
}

let timing: ReturnType<typeof quickTimesJob> | undefined;

function quickTimes(): ReturnType<typeof quickTimesJob> {
  timing ??= runJob("quickTimes", QUICK_RATES, QUICK_LATENESS);
  return timing;
}

let defaultStack: Synthesized | undefined;

async function stackWith(settings?: Settings): Promise<Synthesized> {
  const { synthesize } = await import("./synthesized.ts");
  if (settings) return synthesize(settings);
  defaultStack ??= synthesize();
  return defaultStack;
}

async function lateness({ quick, peers, seconds }: Options): Promise<Results["lateness"]> {
  const { claimAhead, millisecond, second } = quick
    ? (await quickTimes()).lateness
    : await runJob("lateness", latenessPlan(seconds));
  const results: Results["lateness"] = {
    claimAhead: latenessOf(claimAhead),
    millisecond: latenessOf(millisecond),
    second: latenessOf(second),
  };
  for (const name of peers ? PEER_NAMES : []) {
    const path = fileURLToPath(new URL("peers/main.ts", import.meta.url));
    const flags = ["--import", import.meta.resolve("tsx")];
    const { samplesMs, perSecond } = await resultOf<PeerResult>(path, [name, latenessPlan(seconds)], flags);
    results[name] = { ...latenessOf(samplesMs), perSecond };
  }
  return results;
}
