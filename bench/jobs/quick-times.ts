import type { LatenessPlan } from "../lateness.ts";
import { lateness } from "./lateness.ts";
import { type RatesPlan, rates } from "./rates.ts";

/** In one process, so that the rates are also the warm-up that a quick run has no other time for. */
export async function quickTimes(ratesPlan: RatesPlan, latenessPlan: LatenessPlan) {
  return { rates: await rates(ratesPlan), lateness: await lateness(latenessPlan) };
}
