import { DAY_MS, MINUTE_MS, SECOND_MS } from "../../lib/base/limits.ts";
import { HANDLER_MS } from "../model/assumptions.ts";
import { SimulatedStack } from "../model/stack.ts";
import type { WriteLimits } from "../model/write-limits.ts";
import { type Lateness, latenessOf, percentile, round } from "../statistics.ts";
import type { Synthesized } from "../synthesized.ts";
import { creation, orderId, payloadOf, range, SHOP } from "../workload.ts";

const ORDERS_PER_SECOND = (SHOP.peakFactor * SHOP.ordersPerDay * SECOND_MS) / DAY_MS;
const UNPAID_ONE_IN = Math.round(1 / (1 - SHOP.cancelledShare));

export interface ShopPeak {
  requests: number;
  /** Answers of 503, which a client tries again. */
  unavailable: number;
  requestP99Ms: number;
  lateness: Lateness;
  writeUnitsPerSecond: { table: number; index: number };
  throttled: WriteLimits["throttled"];
}

/**
 * Simulates a stretch from the middle of a long peak: new orders come in, earlier ones are paid and so cancelled, and
 * the unpaid ones of half an hour ago fall due.
 */
export async function shopPeak(seconds: number, stack: Synthesized): Promise<ShopPeak> {
  const latenessesMs: number[] = [];
  const delivered = new Set<string>();
  const simulated = new SimulatedStack(stack, {
    handlerMs: HANDLER_MS,
    onStart: (latenessMs) => latenessesMs.push(latenessMs),
    onEvent: (event) => event.type === "delivered" && delivered.add(event.id),
  });
  const { clock } = simulated;
  const orders = Math.round(seconds * ORDERS_PER_SECOND);
  const fromMs = clock.nowMs() + 20 * MINUTE_MS;
  const atMs = (n: number) => fromMs + Math.floor((n * SECOND_MS) / ORDERS_PER_SECOND);
  const isUnpaid = (n: number) => n % UNPAID_ONE_IN === 0;
  await simulated.preload(orders, (n) =>
    creation(orderId(n), { at: atMs(n) + (isUnpaid(n) ? 0 : 25 * MINUTE_MS) }, SHOP.size),
  );
  simulated.startTicks();
  await clock.advanceTo(fromMs);
  simulated.takeUsage();

  const answers: { statusCode: number; tookMs: number }[] = [];
  async function call(method: string, path: string, body?: object): Promise<void> {
    const beganMs = clock.nowMs();
    const { statusCode } = await simulated.call(method, path, body);
    if (statusCode >= 300 && statusCode !== 503) throw new Error(`${method} ${path} answered ${statusCode}.`);
    answers.push({ statusCode, tookMs: clock.nowMs() - beganMs });
  }
  for (let n = 0; n < orders; n++) {
    await clock.advanceTo(atMs(n));
    void call("POST", "/messages", { id: orderId(orders + n), delay: "30m", payload: payloadOf(SHOP.size) });
    if (!isUnpaid(n)) void call("DELETE", `/messages/${orderId(n)}`);
  }
  const { tableWriteUnits, indexWriteUnits } = simulated.takeUsage();
  await clock.advance(10 * MINUTE_MS);
  const undelivered = range(orders).filter((n) => isUnpaid(n) && !delivered.has(orderId(n)));
  if (undelivered.length > 0) throw new Error(`${undelivered.length} unpaid orders did not time out.`);

  const times = answers.map(({ tookMs }) => tookMs);
  return {
    requests: answers.length,
    unavailable: answers.filter(({ statusCode }) => statusCode === 503).length,
    requestP99Ms: percentile(times, 0.99),
    lateness: latenessOf(latenessesMs),
    writeUnitsPerSecond: { table: round(tableWriteUnits / seconds), index: round(indexWriteUnits / seconds) },
    throttled: simulated.account.limits.throttled,
  };
}
