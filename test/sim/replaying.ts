import type { ApiClient } from "./api-client.ts";
import type { Replay } from "./model/history.ts";
import { RENAMED } from "./scenario.ts";
import type { World } from "./world.ts";

/** Has a subscription run again what it was delivered: of one id, or of all. */
export async function replay(world: World, api: ApiClient, id?: string): Promise<void> {
  const { dice, history } = world;
  const permanent = Object.entries(history.terms.subscriptions).filter(
    ([, each]) => each.isPermanent && !each.isNeighbour,
  );
  const [subscription] = dice.pick(permanent);
  const asked: Replay = { id, subscription, sentMs: world.nowMs, answeredMs: Infinity, isComplete: true };
  history.replays.push(asked);
  const key = dice.token(8);
  let cursor: string | undefined;
  do {
    const body = { subscription, cursor, ...(id === undefined ? { all: true } : { id }) };
    const { status, json } = await api.insist({ route: "bulk", action: "replay", body, key });
    world.trace?.(`replay of "${id ?? "all"}" at ${subscription}: ${status} ${JSON.stringify(json)}`);
    asked.isComplete &&= status === 200;
    // It may have been renamed, and a topic that lists nothing finished replays only by id.
    const mayBeRefused = subscription === RENAMED.from || id === undefined;
    if (status !== 200 && !mayBeRefused && !(status === 404 && (await wasGone(world, api, asked))))
      world.violations.push({ breach: "answer", id, detail: `a replay: ${status}` });
    ({ cursor } = json as { cursor?: string });
  } while (cursor);
  asked.answeredMs = world.nowMs;
}

async function wasGone({ history }: World, api: ApiClient, { id, sentMs }: Replay): Promise<boolean> {
  const { status, json } = await api.insist({ route: "get", id: id as string });
  return status === 404 || Date.parse((json as { createdAt: string }).createdAt) >= sentMs - history.terms.skewMs;
}
