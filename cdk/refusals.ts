import { isObject } from "../lib/config/objects.ts";
import { ConfigError } from "../lib/config/schema.ts";
import { unknownKeyMessage } from "../lib/config/values.ts";

// How a mistake in the props is found and worded, which is as the config's validator does it.

export function isRecord(value: unknown): value is Record<string, unknown> {
  return isObject(value);
}

export function refuse(path: string, message: string): never {
  throw new ConfigError(`${path}: ${message}`);
}

export function entriesOf(value: unknown): [string, Record<string, unknown> | undefined][] {
  return isRecord(value) ? (Object.entries(value) as [string, Record<string, unknown>][]) : [];
}

export function refuseUnknownKeys(prefix: string, value: unknown, ...lists: string[][]): void {
  const known = [...new Set(lists.flat())];
  for (const [key] of entriesOf(value)) if (!known.includes(key)) refuse(prefix + key, unknownKeyMessage(key, known));
}
