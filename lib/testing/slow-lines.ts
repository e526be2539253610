import { findSubscription } from "../config/config.ts";
import { SHARED_RATES_TABLE } from "../config/rate.ts";
import { limitsOf } from "../core/lines/limits.ts";
import { freeAtMs } from "../core/lines/rate.ts";
import type { MemoryPorts } from "../memory/ports.ts";
import { spentCodec, spentKey } from "../service/lines/rate-rows.ts";
import type { Row } from "../service/ports.ts";
import type { Topic } from "../service/service.ts";
import { keys } from "../service/store/format.ts";
import { settingsOf } from "../service/store/group-settings.ts";
import { type Line, lineKey, lineOfKey, storedLineOf } from "../service/store/line-rows.ts";

/**
 * A line that waits for a slow rate stays listed in the past, and a sweep must send its pointer once that is near. This
 * knows which lines, and when, so that the others need not be looked at for their sake.
 */
export class SlowLines {
  readonly #topic: Topic;
  readonly #ports: MemoryPorts;
  /** By partition key: the lines in the index, and when each needs a look. That is unknown after a change. */
  readonly #lines = new Map<string, { row: Row; atMs?: number | undefined }>();
  #lookedAtMs: number;
  #firstMs: number | undefined;

  constructor(topic: Topic, ports: MemoryPorts) {
    this.#topic = topic;
    this.#ports = ports;
    this.#lookedAtMs = ports.clock.nowMs();
  }

  /** Of a row of the topic's table, or of a shared rate. */
  noteChange(before: Row | undefined, after: Row | undefined): void {
    if (isListedLine(before)) this.#lines.delete(before.pk);
    if (isListedLine(after)) this.#lines.set(after.pk, { row: after });
    if (isListedLine(before) || isListedLine(after)) this.#firstMs = undefined;
    if ((after ?? before)?.sk !== "rate") return;
    for (const { name } of this.#topic.subscriptions) this.#forget(lineKey({ subscription: name, isRota: true }).pk);
  }

  noteSweep(): void {
    this.#lookedAtMs = this.#ports.clock.nowMs();
    for (const pk of this.#lines.keys()) this.#forget(pk);
  }

  /** When the first of them needs a look. */
  nextMs(): number {
    if (this.#firstMs !== undefined) return this.#firstMs;
    const leadMs = this.#topic.service.config.horizonMs / 2;
    let firstMs = Infinity;
    for (const line of this.#lines.values()) {
      line.atMs ??= needsPointerForMs(this.#topic, this.#ports, line.row, this.#lookedAtMs) - leadMs;
      if (line.atMs > this.#lookedAtMs) firstMs = Math.min(firstMs, line.atMs);
    }
    this.#firstMs = firstMs;
    return firstMs;
  }

  /** Those that need one now. */
  take(): Line[] {
    const nowMs = this.#ports.clock.nowMs();
    if (this.nextMs() > nowMs) return [];
    const due = [...this.#lines.values()].filter(({ atMs = 0 }) => atMs > this.#lookedAtMs && atMs <= nowMs);
    this.#lookedAtMs = nowMs;
    this.#firstMs = undefined;
    return due.map(({ row }) => lineOfKey(row));
  }

  #forget(pk: string): void {
    const line = this.#lines.get(pk);
    if (!line) return;
    line.atMs = undefined;
    this.#firstMs = undefined;
  }
}

function isListedLine(row: Row | undefined): row is Row {
  return row?.duePk?.startsWith("lines#") === true;
}

/** The time at which its rate or its backoff lets a line go on, or 0 if a pointer was sent for that. */
function needsPointerForMs(topic: Topic, ports: MemoryPorts, lineRow: Row, lookedAtMs: number): number {
  const table = ports.table(topic.name);
  const { subscription: name, group, isRota } = lineOfKey(lineRow);
  const subscription = findSubscription(topic, name);
  const { spent, backoff, headAtMs, pointerAtMs = 0 } = storedLineOf(lineRow)?.state ?? {};
  if (!subscription || headAtMs === undefined) return 0;
  const unlessSent = (atMs: number) => (atMs > pointerAtMs ? atMs : 0);
  if (isRota) {
    // A slow rate is kept in one part.
    const row = (subscription.sharedRate ? ports.table(SHARED_RATES_TABLE) : table).read(spentKey(subscription, 0));
    return row && subscription.rate ? unlessSent(freeAtMs(subscription.rate, spentCodec.read(row), lookedAtMs)) : 0;
  }
  const settings = spent && group !== undefined ? table.read(keys.groupSettings(group)) : undefined;
  const { groupRate } = limitsOf(subscription, group, settingsOf(settings));
  return unlessSent(Math.max(backoff?.untilMs ?? 0, groupRate ? freeAtMs(groupRate, spent, lookedAtMs) : 0));
}
