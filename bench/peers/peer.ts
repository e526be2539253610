import type { Start } from "../system.ts";

export interface Peer {
  schedule(dueAtMs: number): Promise<unknown>;
  scheduleMany(count: number, dueAtMs: number): Promise<unknown>;
  /** Starts the workers. With a `backlog`, they are set to clear that many as fast as they can. */
  work(onStart: (start: Start) => void, backlog?: number): Promise<void>;
  stop(): Promise<void>;
}
