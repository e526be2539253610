import { readdirSync, readFileSync } from "node:fs";
import { sum } from "./meter/capacity.ts";
import { round } from "./statistics.ts";

/** Of the times in /proc. */
const TICK_MS = 10;

export interface Usage {
  processes: number;
  cpuMs: number;
  residentMb: number;
}

/** Of a process and all those under it. It needs Linux. */
export function usageOf(pid: number): Usage {
  const read = (path: string) => readFileSync(`/proc/${pid}/${path}`, "utf8");
  // The process's own user and system time, and then those of its children that have ended.
  const ticks = read("stat").split(") ")[1]?.split(" ").slice(11, 15) ?? [];
  const residentKb = Number(/VmRSS:\s+(\d+)/.exec(read("status"))?.[1] ?? 0);
  const children = readdirSync(`/proc/${pid}/task`).flatMap(
    (task) => read(`task/${task}/children`).match(/\d+/g) ?? [],
  );
  const all = [
    { processes: 1, cpuMs: sum(ticks.map(Number)) * TICK_MS, residentMb: round(residentKb / 1024) },
    ...children.map(Number).map(usageOf),
  ];
  const total = (name: keyof Usage) => sum(all.map((each) => each[name]));
  return { processes: total("processes"), cpuMs: total("cpuMs"), residentMb: total("residentMb") };
}
