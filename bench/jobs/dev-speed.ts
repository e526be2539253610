import { setTimeout as sleep } from "node:timers/promises";
import type { TopicInput } from "../../lib/config/input.ts";
import { type RunningDev, startDev } from "../dev.ts";
import { reportingTo } from "../starts.ts";
import { median, round } from "../statistics.ts";
import { until } from "../system.ts";
import { type Usage, usageOf } from "../usage.ts";
import { HANDLER_PATH, payloadOf, range, TOPIC } from "../workload.ts";

const ROUNDS = 5;
const MESSAGES = 300;
const BATCH = 1000;
const IDLE_HANDLERS = 100;

/** Each is the median of its rounds. */
export interface DevSpeed {
  cpuMsEach: Record<"single" | "ordered", number>;
  batchCpuMs: Record<"oneId" | "differentIds", number>;
  idleHandlers: Usage;
}

/** The command of the checkout at `root`, over plain HTTP. It needs Linux, for /proc. */
export async function devSpeed(root: string): Promise<DevSpeed> {
  const idle = Object.fromEntries(range(IDLE_HANDLERS).map((n) => [`idle-${n}`, { handler: HANDLER_PATH }]));
  const topics = Object.entries(idle).map(([name, main]) => [name, { subscriptions: { main } }]);
  return {
    cpuMsEach: { single: await delivering(root), ordered: await delivering(root, "ada") },
    batchCpuMs: { oneId: await batching(root, () => 0), differentIds: await batching(root, (n) => n) },
    idleHandlers: await withDev(root, Object.fromEntries(topics), async ({ pid }) => {
      // Long enough for whatever the start set going.
      await sleep(10_000);
      return usageOf(pid);
    }),
  };
}

async function delivering(root: string, group?: string): Promise<number> {
  let [sent, started] = [0, 0];
  const [[name, reporting]] = Object.entries(await reportingTo(() => started++)) as [[string, object]];
  const subscriptions = { [name]: { ...reporting, ...(group && { perGroup: { ordered: true } }) } };
  const cpuMs = await withDev(root, { [TOPIC]: { subscriptions } as TopicInput }, (dev) =>
    cpuMsOfRound(dev, async () => {
      for (const end = sent + MESSAGES; sent < end; sent++)
        await post(dev, "messages", { payload: payloadOf("small"), group });
      await until("the deliveries", () => started >= sent);
    }),
  );
  return round(cpuMs / MESSAGES, 2);
}

function batching(root: string, idOf: (n: number) => number): Promise<number> {
  return withDev(root, { [TOPIC]: { subscriptions: { main: { handler: HANDLER_PATH } } } }, (dev) =>
    cpuMsOfRound(dev, (round) => {
      const entryOf = (n: number) => ({ op: "put", id: `${round}-${idOf(n)}`, delay: `${3600 + n}s`, payload: { n } });
      return post(dev, "batch", { messages: range(BATCH).map(entryOf) });
    }),
  );
}

async function withDev<T>(
  root: string,
  topics: Record<string, TopicInput>,
  use: (dev: RunningDev) => Promise<T>,
): Promise<T> {
  const dev = await startDev({ topics }, root);
  return use(dev).finally(dev.stop);
}

async function post({ url }: RunningDev, path: string, body: object): Promise<void> {
  const response = await fetch(`${url}/v1/topics/${TOPIC}/${path}`, { method: "POST", body: JSON.stringify(body) });
  const text = await response.text();
  if (!response.ok || text.includes('"error":')) throw new Error(`A write was refused: ${text.slice(0, 500)}`);
}

async function cpuMsOfRound({ pid }: RunningDev, work: (round: number) => Promise<void>): Promise<number> {
  const spentMs: number[] = [];
  for (const round of range(ROUNDS)) {
    const beforeMs = usageOf(pid).cpuMs;
    await work(round);
    spentMs.push(usageOf(pid).cpuMs - beforeMs);
  }
  return median(spentMs);
}
