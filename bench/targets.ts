import { groupTargets } from "./groups.ts";
import type { CaseName } from "./jobs/costs.ts";
import type { Life } from "./jobs/write-units.ts";
import { regionTargets } from "./regions.ts";
import type { Results } from "./results.ts";
import { atLeast, atMost, type TargetResult } from "./target.ts";
import type { Size, Storing } from "./workload.ts";

type Budget = Record<Life["end"], number>;
const [ONE_KB, TWO_KB, UNLISTED]: [Budget, Budget, Budget] = [
  { delivered: 6, cancelled: 5 },
  { delivered: 9, cancelled: 7 },
  { delivered: 5, cancelled: 4 },
];

export const WRITE_UNIT_BUDGET: Record<Size, Record<Storing, Budget>> = {
  small: { uncompressed: ONE_KB, default: ONE_KB, unlisted: UNLISTED },
  order: { uncompressed: TWO_KB, default: ONE_KB, unlisted: UNLISTED },
  "550 random": { uncompressed: TWO_KB, default: ONE_KB, unlisted: UNLISTED },
  "1 KB random": { uncompressed: TWO_KB, default: TWO_KB, unlisted: { delivered: 8, cancelled: 6 } },
};

const DOLLARS_A_MILLION: Partial<Record<CaseName, number>> = {
  "small, default, batched": 4.4,
  "small, default, single": 6.25,
  "small, default, soon": 6.5,
  "small, default, millisecond": 7,
  "order, default, batched": 4.4,
  "order, default, single": 6.3,
  "order, unlisted, batched": 3.8,
  "order, unlisted, single": 5.7,
};

/** Lambda's default quota for an account. */
const MAX_CONCURRENT_INVOCATIONS = 1000;

/** Holds whatever was measured against its target. Where a measure has several cases, the worst counts. */
export function compareWithTargets(results: Partial<Results>): TargetResult[] {
  const { lateness, rates, units, costs, "cold-start": coldStart } = results;
  const { "simulated-midnight": midnight, "simulated-swept": swept, "dev-lateness": dev } = results;
  return [
    lateness && ofLateness(lateness),
    dev && ofDev(dev),
    results["dev-speed"] && ofDevSpeed(results["dev-speed"]),
    results["test-clock"] && ofTestClock(results["test-clock"]),
    results.synth && ofSynth(results.synth),
    swept && ofSwept(swept),
    results.relay && ofRelay(results.relay),
    rates && ofRates(rates),
    units && ofUnits(units),
    costs && ofCosts(costs),
    coldStart && ofColdStart(coldStart),
    midnight && ofMidnight(midnight),
    results["simulated-weekend"] && ofWeekend(results["simulated-weekend"]),
    groupTargets(results),
    regionTargets(results),
  ].flatMap((some) => some ?? []);
}

function ofLateness(lateness: Results["lateness"]): TargetResult[] {
  const { claimAhead, millisecond, second, "BullMQ, hz 500": tuned } = lateness;
  const shares = [
    ["BullMQ", 0.5],
    ["pg-boss", 0.1],
    ["second", 0.05],
  ] as const;
  return [
    ...shares.flatMap(([name, most]) => {
      const other = lateness[name];
      return other ? atMost(`p99 lateness, millisecond / ${name}`, millisecond.p99Ms / other.p99Ms, most) : [];
    }),
    ...(tuned ? [atMost("p99 lateness, claimAhead / BullMQ, hz 500", claimAhead.p99Ms / tuned.p99Ms, 1)] : []),
    atMost("p99 lateness, second (ms)", second.p99Ms, 1049),
    atMost("messages that started early", claimAhead.early + millisecond.early + second.early, 0),
  ];
}

function ofDevSpeed({ here, beside }: Results["dev-speed"]): TargetResult[] {
  const { oneId, differentIds } = here.batchCpuMs;
  const gain = (way: "single" | "ordered", least: number) =>
    beside
      ? [atLeast(`dev, ${way} messages for its CPU / beside`, beside.cpuMsEach[way] / here.cpuMsEach[way], least)]
      : [];
  return [
    ...gain("single", 2),
    ...gain("ordered", 4),
    atMost("dev, CPU of a batch to one id / to different ids", oneId / differentIds, 1),
    atMost("dev, processes with 100 idle handlers", here.idleHandlers.processes, 1),
  ];
}

function ofTestClock(result: Results["test-clock"]): TargetResult[] {
  const { dailyForAYear: daily, everyFiveMinutesForADay: day, everyFiveMinutesForAYear: year } = result;
  return [
    atMost("test clock, CPU with 100 idle topics / with none", daily.besideIdleTopics / daily.alone, 2),
    atMost("test clock, CPU with 100 paused groups / with none", day.besidePausedGroups / day.alone, 2),
    ...(year.beside ? [atLeast("test clock, speed of a 5-minute cron / beside", year.beside / year.here, 5)] : []),
  ];
}

function ofSynth({ here, beside }: Results["synth"]): TargetResult[] {
  const addedMs = ({ oneTopic, empty }: typeof here) => oneTopic - empty;
  return beside ? [atMost("synth, CPU that one topic adds / beside", addedMs(here) / addedMs(beside), 0.5)] : [];
}

function ofRates(rates: Results["rates"]): TargetResult[] {
  return Object.entries(rates).map(([step, { ofFloor }]) => atLeast(`${step} rate / floor`, ofFloor, 0.85));
}

function ofRelay({ ofPlainBatches, slowestRowMs, heapMb }: Results["relay"]): TargetResult[] {
  return [
    atLeast("relay's rate / plain batches'", ofPlainBatches, 0.9),
    atMost("relay, from commit to scheduled (ms)", slowestRowMs, 2000),
    atMost("relay's heap, after a million rows / after 100,000", heapMb.last / heapMb.tenth, 1.1),
  ];
}

function ofUnits(units: Results["units"]): TargetResult[] {
  return units.map(({ size, storing, end, delay, writeUnits }) =>
    atMost(
      `write units, ${size}, ${storing}, ${end}, ${delay} delay`,
      writeUnits,
      WRITE_UNIT_BUDGET[size][storing][end],
    ),
  );
}

function ofCosts({ perMillion, idleMonth, months }: Results["costs"]): TargetResult[] {
  return [
    ...Object.entries(DOLLARS_A_MILLION).map(([name, most]) =>
      atMost(`$ a million, ${name}`, perMillion[name as CaseName]?.total ?? Number.NaN, most),
    ),
    atMost("$ a month, idle", idleMonth.total, 2),
    atMost("$ a month, shop, unlisted", months["shop, unlisted"].total, 1200),
  ];
}

function ofDev({ millisecond, second }: Results["dev-lateness"]): TargetResult[] {
  return [
    atMost("p99 lateness through dev, millisecond (ms)", millisecond.p99Ms, 49),
    atMost("p99 lateness through dev, second (ms)", second.p99Ms, 1099),
    atMost("messages that started early through dev", millisecond.early + second.early, 0),
  ];
}

function ofSwept(flows: Results["simulated-swept"]): TargetResult[] {
  return Object.entries(flows).flatMap(([name, { p99Ms, early }]) => [
    atMost(`swept at ${name}, p99 late (ms)`, p99Ms, 250),
    atMost(`swept at ${name}, started early`, early, 0),
  ]);
}

function ofColdStart(coldStart: Results["cold-start"]): TargetResult[] {
  return (["api", "consumer"] as const).flatMap((name) => [
    atMost(`cold start, ${name} / floor, whole process`, coldStart[name].readyMs / coldStart.floor.readyMs, 1.5),
    atMost(`cold start, ${name} / floor, bundle alone`, coldStart[name].loadMs / coldStart.floor.loadMs, 1.5),
  ]);
}

function ofWeekend(weekend: Results["simulated-weekend"]): TargetResult[] {
  const { messages, startedEarly, waiting, drainSeconds, neededSeconds } = weekend;
  return [
    atMost(`${messages} over a weekend, starts before the opening`, startedEarly, 0),
    // An idle stack's sweep asks for the depth of its two queues.
    atMost(`${messages} over a weekend, SQS requests a sweep`, waiting.sqsRequests / waiting.sweeps, 2),
    atMost(`${messages} over a weekend, drain / what their rate needs`, drainSeconds / neededSeconds, 1.1),
  ];
}

function ofMidnight(midnight: Results["simulated-midnight"]): TargetResult[] {
  return Object.entries(midnight).flatMap(([name, { messages, pointersAhead, drainSeconds, consumers }]) => [
    atMost(`${messages} at simulated midnight, ${name}, pointers unsent`, messages - pointersAhead, 0),
    atMost(`${messages} at simulated midnight, ${name}, drain (s)`, drainSeconds, name.startsWith("tuned") ? 60 : 300),
    atMost(`${messages} at simulated midnight, ${name}, consumers`, consumers, MAX_CONCURRENT_INVOCATIONS),
  ]);
}
