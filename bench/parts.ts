import { writeFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { groupParts } from "./groups.ts";
import type { quickTimes as quickTimesJob } from "./jobs/quick-times.ts";
import type { RatesPlan } from "./jobs/rates.ts";
import type { LatenessPlan } from "./lateness.ts";
import { plotLateness } from "./plot.ts";
import { regionParts } from "./regions.ts";
import { PEER_NAMES, type PeerResult, type Results } from "./results.ts";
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
  /** Where to write the plot of lateness. */
  plot?: string;
}

const QUICK_RATES: RatesPlan = { warmUps: 1, rounds: 3, httpRounds: 1, messages: 50 };
const FULL_RATES: RatesPlan = { warmUps: 3, rounds: 21, httpRounds: 5, messages: 300 };
const QUICK_LATENESS: LatenessPlan = { warmUpWaves: 1, seconds: 1.5 };
const latenessPlan = (seconds: number): LatenessPlan => ({ warmUpWaves: 10, seconds });

const PEAK_SETTINGS: Record<string, Settings> = {
  "new table": {},
  "warm table": { warmThroughput: { writeUnitsPerSecond: 10_000 } },
};

const WARM_AND_WIDE: Settings = { shards: 32, warmThroughput: { writeUnitsPerSecond: 40_000 } };
const MIDNIGHT_SETTINGS: Record<string, Settings> = {
  defaults: {},
  "concurrency alone": { concurrency: 2000 },
  tuned: { ...WARM_AND_WIDE, concurrency: 2000 },
  "tuned, with pollers": { ...WARM_AND_WIDE, concurrency: 18_000, provisionedPollers: 180 },
};

/** In the order in which they run. */
export const PARTS: { [Name in keyof Results]: (options: Options) => Promise<Results[Name]> } = {
  units: () => runJob("writeUnits"),
  costs: async () => runJob("costs", await stackWith()),
  sweep: ({ quick }) => runJob("sweepCost", quick ? "memory" : "emulators"),
  "cold-start": async ({ quick }) => runJob("coldStart", await stackWith(), quick ? 5 : 21),
  rates: async ({ quick }) => (quick ? (await quickTimes()).rates : runJob("rates", FULL_RATES)),
  lateness,
  "dev-lateness": ({ quick, seconds }) => runJob("devLateness", quick ? QUICK_LATENESS : latenessPlan(seconds)),
  "simulated-swept": async ({ quick }) => ({
    steady: await runJob("swept", await stackWith(), 100, quick ? 1 : 2),
    ...(!quick && {
      slow: await runJob("swept", await stackWith(), 10, 5),
      busy: await runJob("swept", await stackWith(), 400, 1),
    }),
  }),
  "simulated-peak": () =>
    eachOf(PEAK_SETTINGS, async (settings) => runJob("shopPeak", 30, await stackWith(settings)), 2),
  "simulated-midnight": ({ burst }) =>
    eachOf(MIDNIGHT_SETTINGS, async (settings) => runJob("midnight", burst, await stackWith(settings)), 2),
  ...groupParts(stackWith),
  ...regionParts(stackWith),
  "sweep-memory": async () => [await runJob("sweepMemory", 10_000), await runJob("sweepMemory", 100_000)],
  soak: () => runJob("soak", 10),
};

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

async function lateness({ quick, peers, plot, seconds }: Options): Promise<Results["lateness"]> {
  const { claimAhead, millisecond, second } = quick
    ? (await quickTimes()).lateness
    : await runJob("lateness", latenessPlan(seconds));
  const results: Results["lateness"] = {
    claimAhead: latenessOf(claimAhead),
    millisecond: latenessOf(millisecond),
    second: latenessOf(second),
  };
  const lines = new Map([
    ["delayline, millisecond", millisecond],
    ["delayline, second", second],
  ]);
  for (const name of peers ? PEER_NAMES : []) {
    const path = fileURLToPath(new URL("peers/main.ts", import.meta.url));
    const flags = ["--import", import.meta.resolve("tsx")];
    const { samplesMs, perSecond } = await resultOf<PeerResult>(path, [name, latenessPlan(seconds)], flags);
    results[name] = { ...latenessOf(samplesMs), perSecond };
    lines.set(name, samplesMs);
  }
  lines.set("delayline, claimAhead", claimAhead);
  if (plot) writeFileSync(plot, plotLateness(lines));
  return results;
}
