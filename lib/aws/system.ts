import { setTimeout } from "node:timers/promises";
import { nanoid } from "nanoid";
import type { Clock, Random } from "../service/ports.ts";

export const clock: Clock = {
  nowMs: () => Date.now(),
  sleep: (ms) => setTimeout(Math.max(0, ms)),
};

export const random: Random = {
  fraction: () => Math.random(),
  token: nanoid,
};
