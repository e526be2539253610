import * as z from "zod";
import { describeError, InvalidValue } from "../base/errors.ts";
import { exactJson } from "../base/exact-json.ts";
import { MAX_DECLARED_SCHEDULES, MAX_SCHEMA_BYTES } from "../base/limits.ts";
import type { DeclaredSchedule } from "./config.ts";
import type { StandardSchema } from "./input.ts";
import { isObject } from "./objects.ts";
import { blame, blaming, record, requireUnit } from "./values.ts";
import { isZod, ZOD_KEYWORD, zodDefinition } from "./zod-definition.ts";

// The keys of a topic that hold users' own JSON. Both are kept as text, so nothing that carries a config looks inside.

const SCHEMA_EXPECTED = "must be a JSON Schema, or a Standard Schema that can give one, such as Zod's.";

export const payloadSchema = z.unknown().transform((given, context) => {
  // ArkType's schemas are functions.
  if (!isObject(given) && typeof given !== "function") return blame(context, [], SCHEMA_EXPECTED);
  const standard = (given as Partial<StandardSchema>)["~standard"];
  if (standard ? !standard.jsonSchema : !isPlain(given)) {
    return blame(context, [], "cannot give a JSON Schema. Upgrade its library, or convert it and pass the result.");
  }
  try {
    const definition = isZod(given) ? zodDefinition(given) : undefined;
    // With a definition, the JSON Schema only describes. A payload is delivered as it was sent, so it describes the input.
    const options = {
      target: "draft-2020-12",
      ...(definition && { libraryOptions: { unrepresentable: "any" } }),
    } as const;
    const text = jsonText(standard?.jsonSchema?.input(options) ?? given);
    if (Buffer.byteLength(text) > MAX_SCHEMA_BYTES) {
      return blame(context, [], `is over the limit of ${MAX_SCHEMA_BYTES} bytes as JSON.`);
    }
    return definition ? JSON.stringify({ ...JSON.parse(text), [ZOD_KEYWORD]: definition }) : text;
  } catch (error) {
    if (error instanceof InvalidValue) return blame(context, [], error.message);
    return blame(context, [], `cannot be written as a JSON Schema. ${describeError(error)}`);
  }
});

const scheduleBody = z.unknown().transform((given, context) => {
  if (!isObject(given)) return blame(context, [], 'must be an object such as { repeat: { cron: "0 3 * * *" } }.');
  for (const [path, value] of durationsIn(given)) blaming(context, () => requireUnit(value), path);
  try {
    // A time that is missing by mistake must not mean now, as one that is left out does.
    const blanks = Object.entries(given).filter(([key, value]) => value === undefined && /^(?:at|delay)/.test(key));
    return jsonText({ ...given, ...Object.fromEntries(blanks.map(([key]) => [key, null])) });
  } catch (error) {
    return blame(context, [], `cannot be written as JSON. ${describeError(error)}`);
  }
});

/** Only the outline is checked here. What a body says is judged as a PUT's is, by `checkConfig`. */
export const schedules = record(scheduleBody, "must be an object with a key for each message's id.", (id) =>
  id === "__proto__" ? "cannot be an id here." : undefined,
)
  .transform((bodies): DeclaredSchedule[] => Object.entries(bodies).map(([id, body]) => ({ id, body })))
  .refine(
    (declared) => declared.length <= MAX_DECLARED_SCHEDULES,
    `may hold at most ${MAX_DECLARED_SCHEDULES}. Send more through the API.`,
  );

function durationsIn(body: object): [path: string[], value: unknown][] {
  const { reminders } = body as { reminders?: unknown };
  const befores = Array.isArray(reminders) ? reminders.map((_, position) => `reminders.${position}.before`) : [];
  return ["delay", "spread", "repeat.every", "retry.backoff", "retry.maxBackoff", ...befores]
    .map((path) => path.split("."))
    .map((path) => [path, path.reduce<unknown>((value, key) => Object(value)[key], body)]);
}

function isPlain(value: unknown): boolean {
  return isObject(value) && [null, undefined].includes(Object.getPrototypeOf(Object.getPrototypeOf(value) ?? value));
}

/** A method is no part of an object's data, but in a config a function can only be meant as a value. */
function jsonText(value: unknown): string {
  return exactJson(value, { refuseFunctions: true });
}
