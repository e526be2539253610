import * as z from "zod";
import { closestName } from "../base/closest-name.ts";
import { InvalidValue } from "../base/errors.ts";
import { durationOfMs, fixedMs, formatDuration, isBareNumber, parseDuration } from "../time/duration.ts";
import { NO_CREDENTIALS_IN_URL } from "./kinds/url-patterns.ts";
import { isObject } from "./objects.ts";
import { parseRate, RATE_EXPECTED } from "./rate.ts";

// The kinds of value that a config holds. No message quotes a URL or a header, since either may hold a secret.

const NAME = /^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$/;
const LOOPBACK_HOST = /^(?:localhost|127(?:\.\d+){3}|\[::1\])$/;
const RESERVED_HEADER =
  /^(?:webhook-(?:id|timestamp|signature)|host|content-length|transfer-encoding|connection|keep-alive|upgrade|expect)$/i;

export function blame(context: z.RefinementCtx, path: string[], message: string): never {
  context.addIssue({ code: "custom", path, message });
  return z.NEVER;
}

/** Runs a parser, and reports a value that it cannot read as a mistake. */
export function blaming<T>(context: z.RefinementCtx, parse: () => T, path: string[] = []): T {
  try {
    return parse();
  } catch (error) {
    if (!(error instanceof InvalidValue)) throw error;
    return blame(context, path, error.message);
  }
}

/** CDK stands these in for values that are known only at deploy time. */
export function holdsCdkToken(text: string): boolean {
  return /\$\{Token\[/.test(text);
}

export function unknownKeyMessage(key: string, known: readonly string[]): string {
  const guess = closestName(key, known);
  return `is not a known key. ${guess ? `Did you mean "${guess}"?` : `Use ${known.join(", ")}.`}`;
}

/** An object with these keys and no others. */
export function section<Shape extends z.ZodRawShape>(shape: Shape) {
  const known = Object.keys(shape);
  return z.preprocess(
    (value, context) => {
      for (const key of isObject(value) ? Object.keys(value) : []) {
        if (known.includes(key)) continue;
        blame(context, [key], unknownKeyMessage(key, known));
      }
      return value;
    },
    z.object(shape, "must be an object."),
  );
}

/** Like z.record, which would pass over a key named `__proto__` in silence. */
export function record<Value>(
  value: z.ZodType<Value>,
  expected: string,
  keyMistake: (key: string) => string | undefined,
) {
  return z.preprocess(
    (input, context) => {
      for (const key of isObject(input) ? Object.keys(input) : []) {
        const mistake = keyMistake(key);
        if (mistake) blame(context, [key], mistake);
      }
      return input;
    },
    z.record(z.string(), value, expected),
  );
}

export function nameMistake(noun: string, name: string): string | undefined {
  if (NAME.test(name)) return undefined;
  return `is not a valid ${noun} name. Use 1 to 64 letters, digits, "_", "." or "-", starting with a letter or digit.`;
}

/** An object keyed by name, read as a list whose entries hold their names. */
export function named<Entry extends object>(noun: string, entry: z.ZodType<Entry>, max: number) {
  return record(entry, `must be an object with a key for each ${noun}.`, (name) => nameMistake(noun, name))
    .transform((entries) => Object.entries(entries).map(([name, fields]) => ({ name, ...fields })))
    .refine((entries) => entries.length > 0, `needs at least one ${noun}.`)
    .refine((entries) => entries.length <= max, `may have at most ${max} ${noun}s.`);
}

const NAME_EXPECTED = "must be the name of a subscription.";

export const subscriptionName = z.string(NAME_EXPECTED).regex(NAME, NAME_EXPECTED);

export function wholeNumber(min: number, max: number) {
  const expected = `must be a whole number from ${min} to ${max}.`;
  return z.number(expected).refine((value) => Number.isInteger(value) && value >= min && value <= max, expected);
}

/** Some systems count seconds and others milliseconds, so a bare number could mean either. Zero is the same in both. */
export function requireUnit(value: unknown): void {
  if (!isBareNumber(value) || !(Number(value) > 0)) return;
  throw new InvalidValue(`needs a unit. Write "${Number(value)}s" for seconds, or "${Number(value)}ms".`);
}

/** Read as milliseconds. */
export function duration(minMs: number, maxMs: number) {
  const show = (ms: number): string => formatDuration(durationOfMs(ms));
  return z.union([z.string(), z.number()], 'must be a duration, such as "30s".').transform((value, context) =>
    blaming(context, () => {
      requireUnit(value);
      const ms = fixedMs(parseDuration(value));
      if (ms >= minMs && ms <= maxMs) return ms;
      throw new InvalidValue(`must be from ${show(minMs)} to ${show(maxMs)}, not ${show(ms)}.`);
    }),
  );
}

export const rate = z.string(RATE_EXPECTED).transform((text, context) => blaming(context, () => parseRate(text)));

/** `form` and `example` are what follows the partition. */
export function arn(form: RegExp, example: string) {
  const expected = `must be an ARN such as "arn:aws:${example}".`;
  const fits = (text: string): boolean => form.test(/^arn:aws[a-z-]*:(.*)$/.exec(text)?.[1] ?? "");
  return z.string(expected).refine((text) => holdsCdkToken(text) || fits(text), expected);
}

const URL_EXPECTED = 'must be a URL such as "https://example.com/hook".';

export const webhookUrl = z.string(URL_EXPECTED).superRefine((text, context) => {
  if (holdsCdkToken(text)) return;
  if (!URL.canParse(text)) return blame(context, [], URL_EXPECTED);
  const { protocol, hostname, username, password } = new URL(text);
  if (protocol !== "https:" && !(protocol === "http:" && LOOPBACK_HOST.test(hostname))) {
    blame(context, [], "must use https. Plain http is allowed only to localhost.");
  }
  if (username || password) blame(context, [], NO_CREDENTIALS_IN_URL);
});

const HEADER_VALUE_EXPECTED = "must be one line of ASCII text, of at most 4096 characters.";

export const headers = record(
  z.string(HEADER_VALUE_EXPECTED).regex(/^[\t -~]{0,4096}$/, HEADER_VALUE_EXPECTED),
  "must be an object of header names and values.",
  (name) => {
    if (!/^[A-Za-z0-9][\w!#$%&'*+.^`|~-]{0,127}$/.test(name)) return "is not a valid header name.";
    return RESERVED_HEADER.test(name) ? "is set on each request for you. Remove it." : undefined;
  },
).refine(
  (given) => new Set(Object.keys(given).map((name) => name.toLowerCase())).size === Object.keys(given).length,
  "names one header twice, in different case. Keep one.",
);
