import type { IndexEntry, Row } from "../../lib/service/ports.ts";
import { summaryOf } from "../../lib/service/store/format.ts";
import type { World } from "./world.ts";

// A look inside the tables, which only saves a run from waiting. The model goes by what the API answers.

const FINISHED = /^(delivered|dead|cancelled|expired|expiring)#/;

function indexedRows({ scenario, aws }: World): Row[] {
  return scenario.config.topics.flatMap(({ name }) => aws.table(name).rows()).filter(({ duePk }) => duePk);
}

function isUnfinished({ sk, duePk = "" }: Row): boolean {
  return sk === "m" && !FINISHED.test(duePk);
}

function isKept(row: Row): boolean {
  return isUnfinished(row) || (row.sk === "m" && !!row.duePk?.startsWith("dead#"));
}

export function countUnfinished(world: World, excused?: string): number {
  const isOwed = (row: Row) =>
    excused === undefined ||
    summaryOf(row as IndexEntry)?.some(({ subscription, atMs }) => atMs !== undefined && subscription !== excused);
  return indexedRows(world).filter((row) => isUnfinished(row) && isOwed(row)).length;
}

/** When the sweep next has something to find, or Infinity. */
export function nextBusyMs(world: World): number {
  const { horizonMs, sweepEveryMs } = world.configs.at(-1) ?? world.scenario.config;
  const rows = indexedRows(world);
  const timesMs = rows.map(({ pk, sk, duePk = "", dueSk = "" }) => {
    // A live series or a dead message has its payload looked at every day, for years.
    const isInUse = () => sk.startsWith("manifest#payload") && rows.some((row) => row.pk === pk && isKept(row));
    if (duePk.startsWith("manifest")) return isInUse() ? Infinity : Number.parseInt(dueSk, 10);
    return /^(pending|lines)/.test(duePk) ? Number.parseInt(dueSk, 10) - horizonMs / 2 - sweepEveryMs : Infinity;
  });
  return Math.min(...timesMs);
}

/** Empty sweeps would take far longer than the rest of a run. */
export async function restWhileIdle(world: World): Promise<void> {
  for (let busyMs = nextBusyMs(world); busyMs > world.nowMs; busyMs = nextBusyMs(world)) {
    await new Promise<void>((resolve) => {
      world.onChange = resolve;
      if (busyMs < Infinity) world.clock.after(busyMs - world.nowMs, resolve);
    });
    await world.clock.sleep(world.scenario.config.sweepEveryMs);
  }
}
