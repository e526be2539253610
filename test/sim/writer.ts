import { ItemsRejected } from "../../lib/service/ports.ts";
import { type Answer, type ApiClient, type Entry, viewIn } from "./api-client.ts";
import { MARK_LENGTH } from "./messages.ts";
import type { Write } from "./model/history.ts";
import { LATE_EFFECT_MS, Ledger } from "./model/ledger.ts";
import type { World } from "./world.ts";

const ID_STEMS = { "order-": 20, "a/b%2F#": 1, "订单\uffff": 1, "bad-": 1 };

export type Change = Pick<Write, "kind" | "fields">;

/** How a write reaches the service. With "once", the caller gives up if it gets no answer. "tag" is for an erase. */
export type Way = "insist" | "once" | "batch" | "transaction" | "tag";

/** Sends one id's writes, and notes them for the model. It waits for each answer, so that their order is known. */
export class Writer {
  readonly id: string;
  /** A tag that no other id has. */
  readonly ownTag: string;
  readonly writes: Write[] = [];
  readonly #world: World;
  readonly #api: ApiClient;
  readonly #ledger: Ledger;

  constructor(world: World, api: ApiClient) {
    this.#world = world;
    this.#api = api;
    this.id = `${world.dice.weighted(ID_STEMS)}${world.history.writes.size}`;
    this.ownTag = `user-${world.history.writes.size}`;
    world.history.writes.set(this.id, this.writes);
    this.#ledger = new Ledger(this.id, this.writes, world.history, (breach, detail) => {
      world.violations.push({ breach, id: this.id, detail });
    });
    world.history.ledgers.set(this.id, this.#ledger);
  }

  async write({ kind, fields }: Change, way: Way = "insist"): Promise<Write> {
    const world = this.#world;
    const { id } = this;
    const write: Write = { kind, id, fields, sentMs: world.nowMs, answeredMs: Infinity };
    this.writes.push(write);
    world.trace?.(
      `ask ${JSON.stringify({ id, kind, way, ...fields, payload: fields.payload?.slice(0, MARK_LENGTH) })}`,
    );
    const answer = await this.#send(write, way);
    if (!answer) return world.clock.sleep(LATE_EFFECT_MS).then(() => write);
    const view = answer.status < 300 && kind !== "erase" ? viewIn(answer.json) : undefined;
    world.trace?.(`told ${JSON.stringify({ id, kind, status: answer.status, ...brief(answer.json) })}`);
    Object.assign(write, { answeredMs: world.nowMs, status: answer.status, view, batch: answer.batch });
    this.#ledger.answered(write);
    return write;
  }

  #send(write: Write, way: Way): Promise<Answer | undefined> {
    const { dice } = this.#world;
    const { kind, id, fields } = write;
    const entry = { kind, id, fields };
    if (way === "transaction") return this.#transact(write, entry);
    if (way === "batch") return this.#api.inBatch(entry);
    if (way === "tag") return this.#eraseByTag(write);
    // A POST is safe to repeat as it is.
    const key = kind === "create" && dice.chance(0.5) ? undefined : dice.token(8);
    return this.#api[way]({ route: "write", entry, key });
  }

  async #eraseByTag(write: Write): Promise<Answer> {
    write.isByTag = true;
    let mayBeRunning = false;
    let cursor: string | undefined;
    do {
      // A page that is sent again no longer finds what its first try erased, so it cannot tell what is still running.
      const answer = await this.#api.insist(
        { route: "bulk", action: "erase", body: { tag: this.ownTag, cursor } },
        () => {
          mayBeRunning = true;
        },
      );
      if (answer.status >= 300) return answer;
      mayBeRunning ||= answer.status === 202;
      ({ cursor } = answer.json as { cursor?: string });
    } while (cursor);
    return { status: mayBeRunning ? 202 : 200, json: {} };
  }

  async #transact(write: Write, entry: Entry): Promise<Answer> {
    const world = this.#world;
    write.isPrepared = true;
    for (;;) {
      const answer = await this.#api.insist({ route: "prepare", entry });
      if (answer.status >= 300) return answer;
      const { item, status, message } = answer.json as { item: object; status: number; message: object };
      await world.sleepUpTo(3 * world.scenario.latencyMs);
      try {
        if (world.dice.chance(0.2)) continue;
        world.aws.database.transactWrite([item]);
      } catch (error) {
        if (error instanceof ItemsRejected) continue;
        throw error;
      }
      if (world.dice.chance(0.7)) world.spawn(this.#api.once({ route: "wake", id: entry.id }));
      return { status, json: message };
    }
  }
}

function brief(json: unknown): object {
  const { state, dueAt, startAt, subscriptions, detail } = json as Record<string, unknown>;
  return { state, dueAt, startAt, subscriptions, detail };
}
