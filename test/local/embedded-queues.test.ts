import { afterEach, expect, test, vi } from "vitest";
import { embeddedQueues } from "../../lib/local/embedded-queues.ts";

afterEach(() => vi.useRealTimers());

test("a pointer waits for the clock, though its timer fires a millisecond early", async () => {
  vi.useFakeTimers({ now: 10_000 });
  const queue = await embeddedQueues().open("pointers", 30);
  await queue.send([{ body: "near", delaySeconds: 1 }]);
  vi.setSystemTime(9_999);
  vi.advanceTimersByTime(1000);
  expect(await queue.depth()).toMatchObject({ ready: 0, delayed: 1 });
  vi.advanceTimersByTime(1);
  expect(await queue.depth()).toMatchObject({ ready: 1, delayed: 0 });
});
