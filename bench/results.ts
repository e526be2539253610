import type { Contender } from "./contender.ts";
import type { GroupResults } from "./groups.ts";
import type { ColdStart } from "./jobs/cold-start.ts";
import type { Costs } from "./jobs/costs.ts";
import type { DevLateness } from "./jobs/dev-lateness.ts";
import type { DevSpeed } from "./jobs/dev-speed.ts";
import type { Punctuality } from "./jobs/lateness.ts";
import type { Midnight } from "./jobs/midnight.ts";
import type { Rates } from "./jobs/rates.ts";
import type { RelayResult } from "./jobs/relay.ts";
import type { SynthCpuMs } from "./jobs/synth.ts";
import type { TestClock } from "./jobs/test-clock.ts";
import type { Weekend } from "./jobs/weekend.ts";
import type { LifeUnits } from "./jobs/write-units.ts";
import type { RegionResults } from "./regions.ts";
import type { Lateness } from "./statistics.ts";

export const PEER_NAMES = ["BullMQ", "BullMQ, hz 500", "pg-boss", "pg-boss, ten workers"] as const;
export type PeerName = (typeof PEER_NAMES)[number];

export interface PeerResult {
  samplesMs: number[];
  perSecond: Record<keyof Contender, number>;
}

export interface Compared<Result> {
  here: Result;
  /** Of the checkout that `--beside` names. */
  beside?: Result;
}

/** By the name of the part of the benchmark that gives them. */
export interface Results extends GroupResults, RegionResults {
  units: LifeUnits[];
  costs: Costs;
  "cold-start": ColdStart;
  rates: Rates;
  lateness: Record<Punctuality, Lateness> & Partial<Record<PeerName, Lateness & Pick<PeerResult, "perSecond">>>;
  "dev-lateness": DevLateness;
  "dev-speed": Compared<DevSpeed>;
  "test-clock": TestClock & { everyFiveMinutesForAYear: Compared<number> };
  synth: Compared<SynthCpuMs>;
  relay: RelayResult;
  "simulated-swept": Record<string, Lateness>;
  "simulated-midnight": Record<string, Midnight>;
  "simulated-weekend": Weekend;
}
