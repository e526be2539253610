import { expect } from "vitest";
import { start } from "../harness.ts";

export async function startPulling(settings, options) {
  const s = await start({ ...options, subscriptions: { main: { pull: true, ...settings } } });
  const ask = async (route, body) => (await s.call("POST", `/subscriptions/main/${route}`, body)).json;
  const receive = async (wait = 0) => (await ask("receive", { wait })).messages;
  /** One worker, which acks each answer after `workMs`. Answers what it got, and when. */
  async function work(count, workMs = 0) {
    const got = [];
    while (got.length < count) {
      const messages = await receive("20s");
      expect(messages).not.toEqual([]);
      got.push(...messages.map((message) => ({ ...message, startedAt: s.service.now() })));
      if (workMs > 0) await s.ports.clock.sleep(workMs);
      await ask("ack", { receipts: messages.map(({ receipt }) => receipt) });
    }
    return { attempts: got };
  }
  return { ...s, ask, receive, work };
}
