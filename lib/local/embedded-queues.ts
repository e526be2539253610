import { clock } from "../aws/system.ts";
import { SECOND_MS } from "../base/limits.ts";
import { MemoryQueue } from "../memory/queue.ts";
import type { Queue } from "../service/ports.ts";
import { MAX_RECEIVES } from "./resources.ts";

/** A timer may fire a little early by the clock, which SQS never does. */
function after(ms: number, ring: () => void) {
  const atMs = clock.nowMs() + ms;
  const wait = () => setTimeout(check, atMs - clock.nowMs()).unref();
  let timer = wait();
  function check(): void {
    if (clock.nowMs() < atMs) timer = wait();
    else ring();
  }
  return { cancel: () => clearTimeout(timer) };
}

/** The queues of pointers, which no other process reads. They are those of `delayline/testing`, on the real clock. */
export function embeddedQueues() {
  const queues = new Map<string, MemoryQueue>();
  return {
    /** A queue keeps its pointers through a reload. */
    async open(name: string, visibilitySeconds: number): Promise<Queue> {
      const queue =
        queues.get(name) ?? new MemoryQueue({ ...clock, after, wait: after }, { maxReceives: MAX_RECEIVES });
      queues.set(name, queue);
      queue.options.visibilityMs = visibilitySeconds * SECOND_MS;
      return queue;
    },
    stop(): void {
      for (const queue of queues.values()) queue.purge();
    },
  };
}
