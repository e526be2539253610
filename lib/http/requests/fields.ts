import * as z from "zod/mini";
import { MAX_ID_BYTES, MAX_REASON_BYTES, MAX_TAG_BYTES } from "../../base/limits.ts";

// The kinds of value that a request holds. What a time or a duration says is read by the core.
// Requests use Zod's small edition, whose schemas take less of a cold start to build and to use for the first time.

/** A copy with its text for /openapi.json. */
export function described<Schema extends z.ZodMiniType>(schema: Schema, description: string): Schema {
  const copy = schema.clone();
  z.globalRegistry.add(copy, { description });
  return copy;
}

/** A field that may be left out. */
export function optional<Schema extends z.core.SomeType>(schema: Schema, description?: string) {
  return description ? described(z.optional(schema), description) : z.optional(schema);
}

/** A field that may be left out, or null. */
export function nullish<Schema extends z.core.SomeType>(schema: Schema, description?: string) {
  return optional(z.nullable(schema), description);
}

export function name(maxBytes: number) {
  return z.string({ error: "must be text, in quotes." }).check(
    z.minLength(1, "must not be empty."),
    z.refine((text) => Buffer.byteLength(text) <= maxBytes, `must be at most ${maxBytes} bytes of UTF-8.`),
    z.refine((text) => !/[\p{Cc}\p{Cs}]/u.test(text), "must not hold control characters or half a surrogate pair."),
  );
}

export function whole(min: number, max: number) {
  const error = `must be a whole number from ${min} to ${max}.`;
  return z.int({ error }).check(z.gte(min, error), z.lte(max, error));
}

/** Zod checks every item before the length, so a list that is too long is refused first. */
export function atMost<Item extends z.ZodMiniType>(max: number, item: Item) {
  const message = `must hold at most ${max}.`;
  const list = z.array(item, { error: "must be a list." }).check(z.maxLength(max, message));
  const notTooLong = z.transform((given, context) => {
    if (!Array.isArray(given) || given.length <= max) return given;
    context.issues.push({ code: "custom", message, input: given });
    return [];
  });
  return z.pipe(notTooLong, list);
}

export const duration = z.union([z.string(), z.number()], { error: 'must be seconds, or text such as "30m".' });
export const instant = z.union([z.string(), z.number()], { error: 'must be a time such as "2027-03-01T08:00:00Z".' });
export const flag = z.boolean({ error: "must be true or false." });
export const tag = name(MAX_TAG_BYTES);
export const reason = described(name(MAX_REASON_BYTES), "Why, for the event that this causes.");
export const timezone = described(
  z.string(),
  "An IANA name. It is the zone of times that have no offset, and of the calendar.",
);
export const url = z.string({ error: "must be a URL, in quotes." });

export const messageId = name(MAX_ID_BYTES).check(
  z.refine((id) => id !== "." && id !== "..", "must not be . or .., which a path cannot hold."),
);

export const groupName = messageId;

export const emptyRequest = z.strictObject({});

// In a query every value is text.

export function wholeText(min: number, max: number) {
  const error = `must be a whole number from ${min} to ${max}.`;
  const digits = z.string().check(z.regex(/^\d{1,9}$/, error));
  return z.pipe(z.pipe(digits, z.transform(Number)), whole(min, max));
}
