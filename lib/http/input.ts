import type { HonoRequest } from "hono";
import * as z from "zod/mini";
import { closestName } from "../base/closest-name.ts";
import { InvalidValue, inField, invalid, Refusal } from "../base/errors.ts";
import { MAX_BATCH_BODY_BYTES, MAX_BODY_BYTES, MAX_QUERY_BYTES } from "../base/limits.ts";
import { parseTimezone } from "../time/calendar.ts";
import { durationOfMs, fixedMs, formatDuration, parseDuration } from "../time/duration.ts";
import { parseEnd, parseInstant } from "../time/instant.ts";
import { parseKeepingPayloads } from "./json-source.ts";

const MAX_QUOTED_LENGTH = 64;
const utf8 = new TextDecoder("utf-8", { fatal: true });

/** Reads the body as JSON whatever its Content-Type says. An empty one is undefined. */
export async function readJson(request: HonoRequest, isBatch: boolean): Promise<unknown> {
  // Every front door has taken in the whole body already, and none takes more than Lambda's 6 MB.
  const bytes = await request.arrayBuffer().catch(() => {
    throw invalid("body", "ended before it was complete.");
  });
  const [maxBytes, advice] = isBatch
    ? [MAX_BATCH_BODY_BYTES, "Split the batch."]
    : [MAX_BODY_BYTES, "A payload may be 256 KiB."];
  if (bytes.byteLength > maxBytes)
    throw new Refusal("too-large", `is over the limit of ${maxBytes} bytes. ${advice}`, "body");
  if (bytes.byteLength === 0) return undefined;
  try {
    return parseKeepingPayloads(utf8.decode(bytes));
  } catch (error) {
    throw new Refusal("invalid-json", error instanceof InvalidValue ? error.message : "is not UTF-8 text.", "body");
  }
}

/** Before it is parsed: a megabyte of parameters would take a second. */
export function refuseLongQuery({ url }: HonoRequest): void {
  const startsAt = url.indexOf("?") + 1;
  if (startsAt > 0 && url.length - startsAt > MAX_QUERY_BYTES) {
    throw invalid("query", `is over the limit of ${MAX_QUERY_BYTES} bytes.`);
  }
}

export function readQuery<Schema extends z.core.$ZodType>(request: HonoRequest, schema: Schema): z.output<Schema> {
  const given = Object.entries(request.queries());
  const doubled = given.find(([, values]) => values.length > 1);
  if (doubled) throw invalid(doubled[0].slice(0, MAX_QUOTED_LENGTH), "is given more than once.");
  return check(schema, Object.fromEntries(given.map(([key, values]) => [key, values[0]])));
}

/** Ignored, a `?delay=` would fire the message at once, and a `?dryRun=` would cancel in earnest. */
export function refuseQuery(request: HonoRequest): void {
  const [name] = Object.keys(request.query());
  if (name === undefined) return;
  throw invalid(
    name.slice(0, MAX_QUOTED_LENGTH),
    `is in the query, which a ${request.method} does not take. Fields go in the JSON body.`,
  );
}

/** `whole` names the value itself, should it be wrong as a whole. */
export function check<Schema extends z.core.$ZodType>(
  schema: Schema,
  value: unknown,
  whole = "body",
): z.output<Schema> {
  const parsed = z.safeParse(schema, value, { error: describeIssue });
  if (parsed.success) return parsed.data;
  // A misspelt field explains whatever else is then missing.
  const { issues } = parsed.error;
  const issue = issues.find(({ code }) => code === "unrecognized_keys") ?? (issues[0] as z.core.$ZodIssue);
  const unknown = issue.code === "unrecognized_keys" ? [String(issue.keys[0]).slice(0, MAX_QUOTED_LENGTH)] : [];
  const path = [...issue.path, ...unknown].map((step) =>
    typeof step === "number" ? `[${step}]` : `.${String(step).slice(0, MAX_QUOTED_LENGTH)}`,
  );
  throw invalid(path.join("").replace(/^\./, "") || whole, issue.message);
}

export function readDurationMs(field: string, given: string | number, minMs: number, maxMs: number): number {
  const ms = inField(field, () => fixedMs(parseDuration(given)));
  if (ms >= minMs && ms <= maxMs) return ms;
  const [min, max] = [minMs, maxMs].map((each) => formatDuration(durationOfMs(each)));
  throw invalid(field, `must be from ${min} to ${max}.`);
}

interface GivenRange {
  from?: string | number | null;
  to?: string | number | null;
  timezone?: string | null;
}

export function readRange(range: GivenRange): { fromMs?: number; toMs?: number } {
  const { timezone: zone } = range;
  const timezone = zone == null ? undefined : inField("timezone", () => parseTimezone(zone));
  const [fromMs, toMs] = (["from", "to"] as const).map((field) => {
    const given = range[field];
    return given == null
      ? undefined
      : inField(field, () => (field === "to" ? parseEnd : parseInstant)(given, timezone));
  });
  if ((toMs ?? Infinity) < (fromMs ?? -Infinity)) throw invalid("to", "is before from.");
  return { fromMs, toMs };
}

function describeIssue(issue: z.core.$ZodRawIssue): string | undefined {
  if (issue.code === "unrecognized_keys") {
    const known = Object.keys((issue.inst as z.ZodMiniObject).shape);
    const meant = closestName(issue.keys[0] ?? "", known);
    if (meant) return `is not a known field. Did you mean ${meant}?`;
    return `is not a known field. ${known.length > 0 ? `The fields are: ${known.join(", ")}.` : "This route takes none."}`;
  }
  if (issue.code === "invalid_value") return `must be one of: ${issue.values.join(", ")}.`;
  if (issue.code !== "invalid_type") return undefined;
  return issue.expected === "object" ? "must be a JSON object, in braces." : `must be a ${issue.expected}.`;
}
