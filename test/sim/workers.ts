import type { Leased } from "../../lib/api/responses.ts";
import { SECOND_MS } from "../../lib/base/limits.ts";
import type { ApiClient, Request } from "./api-client.ts";
import { askedDelayMs, beginAttempt, errorOf, misbehaves } from "./handlers.ts";
import type { Region } from "./region.ts";
import type { World } from "./world.ts";

const LEASE_MS = 30 * SECOND_MS;

/** A pull worker. It stops working before its lease ends by any clock, as a worker must. */
export async function pullForever(world: World, api: ApiClient, home: Region): Promise<void> {
  const { dice } = world;
  const worker = { home, awayUntilMs: 0 };
  world.workers.push(worker);
  for (let empties = 0; !world.isOver; ) {
    // A message meets a poll at any point in its wait. More empty polls than these would only repeat them.
    if (empties >= 2) await home.untilWorkersHaveWork();
    const max = dice.pick([1, 10, 25]);
    // A worker that insists on a full batch makes the first of it late.
    const min = dice.chance(0.1) && world.isStormy && !world.scenario.isCalm ? max : 1;
    const backOff = (untilMs: number) => {
      worker.awayUntilMs = untilMs;
    };
    const sentMs = world.nowMs;
    const answer = await api.insist({ route: "receive", max, min, leaseMs: LEASE_MS }, backOff, home);
    const heldUpMs = min > 1 ? world.nowMs - sentMs : (answer.heldUpMs ?? 0);
    const { messages } = answer.json as { messages: Leased[] };
    empties = messages.length > 0 || empties >= 2 ? 0 : empties + 1;
    for (const leased of messages) world.spawn(work(world, api, leased, heldUpMs));
  }
}

async function work(world: World, api: ApiClient, leased: Leased, heldUpMs: number): Promise<void> {
  const { dice, scenario } = world;
  const { skewMs } = scenario.weather;
  const { receipt } = leased;
  const attempt = beginAttempt(world, "workers", leased, { clockMs: world.nowMs + skewMs, heldUpMs });
  let safeUntilMs = Date.parse(leased.leaseUntil) - skewMs;
  if (safeUntilMs <= world.nowMs) {
    world.violations.push({ breach: "answer", id: leased.id, detail: "received with a lease that had run out" });
  }
  if (dice.chance(0.1)) {
    const answer = await api.once({ route: "extend", receipt, leaseMs: 2 * LEASE_MS });
    if (answer?.status === 200) safeUntilMs = Date.parse((answer.json as Leased).leaseUntil) - skewMs;
  }
  attempt.leaseUntilMs = safeUntilMs + 2 * skewMs;
  const roomMs = safeUntilMs - world.nowMs - 1;
  if (roomMs < 1) return;
  await world.sleepUpTo(dice.chance(scenario.slowness) ? roomMs : Math.min(roomMs, 100));
  attempt.endMs = world.nowMs;

  const kind = misbehaves(world, leased.id) ? dice.weighted({ die: 1, retry: 3, later: 1, fail: 1 }) : "done";
  if (kind === "die") return;
  attempt.outcome = kind === "later" ? "retry" : kind;
  if (kind === "later") attempt.delayMs = askedDelayMs(world);
  const delay = kind === "later" ? `${attempt.delayMs}ms` : undefined;
  const nack = { error: errorOf(attempt), delay, dead: kind === "fail" };
  const request: Request = kind === "done" ? { route: "ack", receipt } : { route: "nack", receipt, nack };
  // Where waits are judged, an operator has put the other URL first, as docs/regions.md says to.
  const isJudged = scenario.isCalm || !world.isStormy;
  const region = [world.pickRegion(), ...world.regions].find(({ down }) => !isJudged || down !== "queues");
  const answer = await api.insist(request, undefined, region);
  world.trace?.(`end ${JSON.stringify({ id: leased.id, kind, status: answer.status })}`);
  attempt.isInDoubt = answer.status !== 200;
  if (answer.status !== 200 && world.nowMs < safeUntilMs && scenario.isCalm) {
    world.violations.push({ breach: "answer", id: leased.id, detail: `settling a live lease gave ${answer.status}` });
  }
}
