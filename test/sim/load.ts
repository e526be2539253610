import type { History } from "./model/history.ts";
import type { World } from "./world.ts";

/** A longer sleep is a wait for something, which must not use up a subscription's `concurrency`. */
const BRIEF_SLEEP_MS = 300;

/** Counts one event source's invocations, and tells the model when a message had to wait for one. */
export class Load {
  readonly #world: World;
  readonly #subscription: string;
  #most: number;
  #invocations = 0;
  #sleepers = 0;
  #saturation: History["saturations"][number] | undefined;

  constructor(world: World, subscription: string, most: number) {
    this.#world = world;
    this.#subscription = subscription;
    this.#most = most;
  }

  get isFull(): boolean {
    return this.#invocations >= this.#most;
  }

  lowerTo(most: number): void {
    if (most >= this.#most) return;
    this.#most = most;
    this.add(0);
  }

  add(invocations: number, sleepers = 0): void {
    const { nowMs, history } = this.#world;
    this.#invocations += invocations;
    this.#sleepers += sleepers;
    if (this.isFull && this.#sleepers === 0) {
      if (this.#saturation) return;
      this.#saturation = { subscription: this.#subscription, fromMs: nowMs, untilMs: Infinity };
      history.saturations.push(this.#saturation);
    } else if (this.#saturation) {
      this.#saturation.untilMs = nowMs;
      this.#saturation = undefined;
    }
  }

  noteFetch(ms: number): void {
    const { nowMs, history } = this.#world;
    history.saturations.push({ subscription: this.#subscription, fromMs: nowMs, untilMs: nowMs + ms });
  }

  noteSleep(ms: number): void {
    if (ms <= BRIEF_SLEEP_MS) return;
    this.add(0, 1);
    this.#world.clock.after(ms, () => this.add(0, -1));
  }
}
