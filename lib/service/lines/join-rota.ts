import { hexDigest } from "../../base/digest.ts";
import type { Topic } from "../service.ts";
import { FORMATS, jsonCodec } from "../store/codec.ts";
import { type Sending, sendPointers } from "../store/send-pointers.ts";
import { enter } from "./enter.ts";
import { entryKey, type Line } from "./line-rows.ts";

export const memberCodec = jsonCodec<{ group?: string | undefined }>(FORMATS.lineEntry);

const POSITION_LENGTH = 12;

/** A line keeps its position in the round, but each stay has a key of its own, which no earlier delete can hit. */
export function newRotaKey(topic: Topic, { group }: Line): string {
  return `0${hexDigest(group).slice(0, POSITION_LENGTH)}${topic.ports.random.token(8)}`;
}

/** Sorts after every key that the same line can have, and before those of the next. */
export function pastPositionOf(rotaKey: string): string {
  return `${rotaKey.slice(0, 1 + POSITION_LENGTH)}~`;
}

/** Puts a line among those that take turns under its subscription's rate. */
export async function joinRota(topic: Topic, { subscription, group }: Line, rotaKey: string): Promise<void> {
  const rota: Line = { subscription, isRota: true };
  const pointers: Sending[] = [];
  try {
    await enter(topic, rota, memberCodec.row(entryKey(rota, rotaKey), { group }), 0, pointers);
  } finally {
    await sendPointers(topic, pointers);
  }
}
