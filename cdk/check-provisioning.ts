import type { SubscriptionConfig, TopicConfig } from "../lib/config/config.ts";
import { isObject } from "../lib/config/objects.ts";
import { mostPollers } from "./batching.ts";
import type { TopicProps } from "./props.ts";
import { refuse, refuseUnknownKeys } from "./refusals.ts";

function isWholeWithin(value: unknown, least: number, most = Infinity): boolean {
  return Number.isInteger(value) && (value as number) >= least && (value as number) <= most;
}

export function checkCapacity(path: string, { provisionedCapacity: given, existingTableName }: TopicProps): void {
  if (given === undefined) return;
  if (!isObject(given)) refuse(path, "must be an object with reads and writes.");
  if (existingTableName !== undefined) refuse(path, "cannot be set beside existingTableName. Set it on that table.");
  const { reads, writes, indexReads = reads, indexWrites = writes, utilizationPercent } = given;
  const ranges = { reads, writes, indexReads, indexWrites };
  refuseUnknownKeys(`${path}.`, given, Object.keys(ranges), ["utilizationPercent"]);
  for (const [key, range] of Object.entries(ranges)) {
    refuseUnknownKeys(`${path}.${key}.`, range, ["min", "max"]);
    if (isWholeWithin(range?.min, 1) && isWholeWithin(range.max, range.min)) continue;
    refuse(`${path}.${key}`, "must be a range of whole units from 1, such as { min: 100, max: 1000 }.");
  }
  if (utilizationPercent !== undefined && !isWholeWithin(utilizationPercent, 20, 90)) {
    refuse(`${path}.utilizationPercent`, "must be from 20 to 90.");
  }
}

export function checkPollers(
  path: string,
  pollers: number | false | undefined,
  subscription: SubscriptionConfig,
  precision: TopicConfig["precision"],
): void {
  if (pollers === undefined || pollers === false) return;
  if (!isWholeWithin(pollers, 2, 200)) refuse(path, "must be a whole number from 2 to 200.");
  const most = mostPollers(subscription, precision);
  if (pollers <= most) return;
  const why = `each runs ten batches at once, so a concurrency of ${subscription.concurrency} allows only ${most}`;
  refuse(path, `is ${pollers}, but ${why}. Raise concurrency.`);
}
