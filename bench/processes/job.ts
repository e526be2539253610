// Runs one job, so that none inherits another's heap or compiled code.

const JOBS = {
  coldStart: async () => (await import("../jobs/cold-start.ts")).coldStart,
  costs: async () => (await import("../jobs/costs.ts")).costs,
  cronYear: async () => (await import("../jobs/test-clock.ts")).cronYear,
  devLateness: async () => (await import("../jobs/dev-lateness.ts")).devLateness,
  devSpeed: async () => (await import("../jobs/dev-speed.ts")).devSpeed,
  flood: async () => (await import("../jobs/groups/flood.ts")).flood,
  hanging: async () => (await import("../jobs/groups/hanging.ts")).hanging,
  priority: async () => (await import("../jobs/groups/priority.ts")).priority,
  customerWebhooks: async () => (await import("../jobs/costs.ts")).customerWebhooks,
  groupUnits: async () => (await import("../jobs/groups/units.ts")).groupUnits,
  lateness: async () => (await import("../jobs/lateness.ts")).lateness,
  midnight: async () => (await import("../jobs/midnight.ts")).midnight,
  ordered: async () => (await import("../jobs/groups/ordered.ts")).ordered,
  paused: async () => (await import("../jobs/groups/paused.ts")).paused,
  quickTimes: async () => (await import("../jobs/quick-times.ts")).quickTimes,
  rates: async () => (await import("../jobs/rates.ts")).rates,
  regionCosts: async () => (await import("../jobs/regions/costs.ts")).regionCosts,
  regionLateness: async () => (await import("../jobs/regions/lateness.ts")).regionLateness,
  regionLoss: async () => (await import("../jobs/regions/loss.ts")).regionLoss,
  relay: async () => (await import("../jobs/relay.ts")).relay,
  swept: async () => (await import("../jobs/swept.ts")).swept,
  synth: async () => (await import("../jobs/synth.ts")).synth,
  rateUse: async () => (await import("../jobs/groups/rate-use.ts")).rateUse,
  testClock: async () => (await import("../jobs/test-clock.ts")).testClock,
  turns: async () => (await import("../jobs/groups/turns.ts")).turns,
  usedOnce: async () => (await import("../jobs/groups/used-once.ts")).usedOnce,
  weekend: async () => (await import("../jobs/weekend.ts")).weekend,
  writeUnits: async () => (await import("../jobs/write-units.ts")).writeUnits,
};

export type Jobs = { [Name in keyof typeof JOBS]: Awaited<ReturnType<(typeof JOBS)[Name]>> };

process.on("disconnect", () => process.exit());
const [name, ...args]: [keyof Jobs, ...never[]] = JSON.parse(process.argv[2] ?? "[]");
const job: (...args: never[]) => Promise<unknown> = await JOBS[name]();
process.send?.({ result: await job(...args) });
