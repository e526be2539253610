import type { Duration } from "aws-cdk-lib";
import { MINUTE_MS } from "../lib/base/limits.ts";
import type { Config } from "../lib/config/config.ts";
import { mapValues } from "../lib/config/objects.ts";
import { ConfigError, parseConfig } from "../lib/config/schema.ts";
import { checkConfig } from "../lib/http/check-config.ts";
import { compileSchema } from "../lib/http/payloads/compile-schema.ts";
import { checkKeys, checkProps, KINDS_BY_KEY, STACK_KEYS, SUBSCRIPTION_KEYS, TOPIC_KEYS } from "./check-props.ts";
import { defaultTimeoutFor } from "./function-timeout.ts";
import { targetArnOf } from "./kind-props.ts";
import type { DelaylineProps } from "./props.ts";
import { isRecord } from "./refusals.ts";

// Takes out of the props what only the construct knows, and leaves the rest to the one config validator, mistakes and
// all, so that they get the same messages as on a laptop.

/** Known by shape, since an app can hold two copies of the CDK library. */
function spelled(value: unknown): unknown {
  if (!isRecord(value)) return value;
  if (typeof value.toMilliseconds === "function") return `${(value as unknown as Duration).toMilliseconds()}ms`;
  return targetArnOf(value) ?? value;
}

/** The keys in these are the user's own, and could be any. */
const AS_GIVEN = ["subscriptions", "schedules", "schema"];

function without(props: object, keys: readonly string[]): Record<string, unknown> {
  const kept = Object.entries(props).filter(([key]) => !keys.includes(key));
  return Object.fromEntries(kept.map(([key, value]) => [key, AS_GIVEN.includes(key) ? value : spelled(value)]));
}

function subscriptionInput(props: unknown): unknown {
  if (!isRecord(props)) return props;
  const input = without(props, SUBSCRIPTION_KEYS);
  // The name only says where a laptop finds the secret, and here the secret itself is given.
  if (props.secret && KINDS_BY_KEY.secret.some((kind) => props[kind])) input.secretEnv ??= "secret";
  input.timeout ??= defaultTimeoutFor(props.function);
  return { ...input, retry: mapValues(props.retry, spelled) };
}

function topicInput(props: unknown): unknown {
  if (!isRecord(props)) return props;
  return { ...without(props, TOPIC_KEYS), subscriptions: mapValues(props.subscriptions ?? {}, subscriptionInput) };
}

export function resolveConfig(props: DelaylineProps): Config {
  checkKeys(props);
  const config = parseConfig({ ...without(props, STACK_KEYS), topics: mapValues(props.topics, topicInput) });
  if (config.sweepEveryMs % MINUTE_MS !== 0) {
    throw new ConfigError('sweepEvery: must be whole minutes on AWS, so horizon must be at least "4m".');
  }
  checkProps(props, config);
  checkConfig(config, compileSchema);
  return config;
}

/** As `resolveConfig`, but lets a topic pass that `subscribe` has yet to give its first subscription. */
export function resolveUnfinishedConfig(props: DelaylineProps): Config {
  const topics = mapValues(props.topics, (topic) => {
    const waiting = isRecord(topic) && Object.keys(topic.subscriptions ?? {}).length === 0;
    return waiting ? { ...topic, subscriptions: { first: { pull: true } } } : topic;
  });
  return resolveConfig({ ...props, topics: topics as DelaylineProps["topics"] });
}
