import { InvalidValue, invalid, Refusal } from "../base/errors.ts";
import type { Config, DeclaredSchedule, TopicConfig } from "../config/config.ts";
import { withParameters } from "../config/parameters.ts";
import { ConfigError, parseConfig, pathText } from "../config/schema.ts";
import { holdsCdkToken } from "../config/values.ts";
import { decide } from "../core/decide.ts";
import { check } from "./input.ts";
import { parseKeepingPayloads } from "./json-source.ts";
import { checkPayload } from "./payloads/check.ts";
import type { CompiledSchema, compileSchema } from "./payloads/compile-schema.ts";
import { messageId } from "./requests/fields.ts";
import { messageRequest } from "./requests/scheduling.ts";
import { edit } from "./write-requests.ts";

// The parts of a config that only the API can judge: a topic's schema, and its schedules, which are requests.

/** A schedule whose end has passed since it was written must not stop every later deploy. */
const LONG_AGO_MS = Date.UTC(2000, 0);

/** `parseConfig` with the environment's values for parameters, then `checkConfig`. The schema validator is loaded only if a topic has a schema. */
export async function readConfig(input: unknown): Promise<Config> {
  const config = parseConfig(withParameters(input, (name) => process.env[name]));
  const hasSchema = config.topics.some(({ schema }) => schema !== undefined);
  checkConfig(config, hasSchema ? (await import("./payloads/compile-schema.ts")).compileSchema : undefined);
  return config;
}

/** Throws a `ConfigError` for the first mistake. */
export function checkConfig(config: Config, compile: typeof compileSchema | undefined): void {
  for (const topic of config.topics) {
    const { name, schema: text, schedules = [] } = topic;
    const schema = text === undefined ? undefined : atPath(["topics", name, "schema"], () => compile?.(text));
    for (const declared of schedules) {
      atPath(["topics", name, "schedules", declared.id], () => checkSchedule(config, topic, declared, schema));
    }
  }
}

function checkSchedule(config: Config, topic: TopicConfig, { id, body }: DeclaredSchedule, schema?: CompiledSchema) {
  const request = check(messageRequest, parseKeepingPayloads(body));
  for (const field of ["maxDelay", "sourceVersion"] as const) {
    if (request[field] != null) throw invalid(field, "is for a message that is written again and again. Remove it.");
  }
  const write = edit("put", check(messageId, id, "id"), request, {});
  // CDK stands in text for values that are known only at deploy time, and no pattern would fit that.
  if (schema && !holdsCdkToken(body)) checkPayload(schema(), write);
  const refusalAt = (nowMs: number) => {
    const decision = decide(id, undefined, write.command, { config, topic, nowMs, nonce: "", jitter: 0 });
    return decision.kind === "refused" ? decision.refusal : undefined;
  };
  const refusal = refusalAt(Date.now());
  if (refusal && refusalAt(LONG_AGO_MS)) throw refusal;
}

function atPath<T>(path: string[], step: () => T): T {
  try {
    return step();
  } catch (error) {
    if (error instanceof Refusal && error.field) throw new ConfigError(`${pathText(path)}.${error.message}`);
    if (error instanceof Refusal || error instanceof InvalidValue)
      throw new ConfigError(`${pathText(path)}: ${error.message}`);
    throw error;
  }
}
