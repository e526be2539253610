import { DAY_MS, MINUTE_MS, SECOND_MS } from "../../lib/base/limits.ts";
import type { Row } from "../../lib/service/ports.ts";
import { expanded } from "../../lib/service/store/compact.ts";
import type { ApiClient } from "./api-client.ts";
import { MARK_LENGTH } from "./messages.ts";
import type { Replay, Write } from "./model/history.ts";
import { LATE_EFFECT_MS } from "./model/ledger.ts";
import type { World } from "./world.ts";
import type { Way, Writer } from "./writer.ts";

/** What a writer stores after the erase, and then fails before it can take it back, is left to the sweep. */
const LATE_ROW_STAYS_MS = 25 * MINUTE_MS;

/** Erases an id, and then looks for it in the tables and as a caller would. */
export async function erase(world: World, api: ApiClient, writer: Writer, way: Way): Promise<void> {
  const { id, writes } = writer;
  const { status, sentMs } = await writer.write({ kind: "erase", fields: {} }, way);
  if (status !== 200) return;
  scanFor(world, writes, "at the erase's 200", (row) => isOfRacingReplay(world, writes, row));
  const read = await api.insist({ route: "get", id });
  if (read.status !== 404)
    world.violations.push({ breach: "stale", id, detail: `a GET after its erase is ${read.status}` });
  const posted = writes.find(({ kind }) => kind === "create");
  const isFresh = world.nowMs < sentMs + world.history.terms.retentionMs / 10;
  // The model knows nothing of this retry, so it will object to any attempt that comes of it.
  if (posted && isFresh && way !== "tag") await api.once({ route: "write", entry: posted });
}

/** A write that was on its way during an erase must not have brought anything back either. */
export function checkErased(world: World): void {
  for (const writes of world.history.writes.values()) {
    const last = writes.at(-1);
    if (last?.kind !== "erase" || last.status === 404) continue;
    const isSweepStillDue = !world.scenario.isCalm && world.nowMs < last.answeredMs + LATE_ROW_STAYS_MS;
    const isLate = (row: Row) => row.sk.startsWith("payload#") || isOfRacingReplay(world, writes, row);
    scanFor(world, writes, "at the end", (row) => isSweepStillDue && isLate(row));
  }
}

/** A replay that read the message before its erase may write its copy after it. */
function isOfRacingReplay({ history }: World, writes: Write[], { pk }: Row): boolean {
  const erase = writes.at(-1) as Write;
  const races = ({ id = erase.id, sentMs, answeredMs }: Replay) =>
    id === erase.id && sentMs <= erase.answeredMs && answeredMs + LATE_EFFECT_MS >= erase.sentMs;
  return pk.startsWith("m#replay-") && history.replays.some(races);
}

/** In two regions the sweep does TTL's work. Here it rests for weeks, by when a record's tags no longer lead to it. */
function isLeftByRestingSweep({ scenario, nowMs }: World, writes: Write[], { ttl = Infinity }: Row): boolean {
  return scenario.regions !== undefined && writes.at(-1)?.isByTag === true && ttl * SECOND_MS + 7 * DAY_MS < nowMs;
}

/** A handler's error quotes its payload's mark, so this finds errors too. */
function scanFor(world: World, writes: Write[], when: string, isExcused: (row: Row) => boolean): void {
  const marks = writes.flatMap(({ fields }) => fields.payload?.slice(0, MARK_LENGTH) ?? []);
  const holdsMark = (value: unknown) => typeof value === "string" && marks.some((mark) => value.includes(mark));
  for (const { name } of world.scenario.config.topics) {
    const rows = world.aws.table(name).rows();
    const row = rows.find(
      (each) =>
        !isExcused(each) && !isLeftByRestingSweep(world, writes, each) && Object.values(expanded(each)).some(holdsMark),
    );
    if (!row) continue;
    const detail = `${when}, ${name} has its payload or an error in ${row.pk} ${row.sk}`;
    world.violations.push({ breach: "litter", id: writes[0]?.id, detail });
  }
}
