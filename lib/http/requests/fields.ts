import * as z from "zod";
import { MAX_ID_BYTES, MAX_REASON_BYTES, MAX_TAG_BYTES } from "../../base/limits.ts";

// The kinds of value that a request holds. What a time or a duration says is read by the core.

export function name(maxBytes: number) {
  return z
    .string({ error: "must be text, in quotes." })
    .min(1, "must not be empty.")
    .refine((text) => Buffer.byteLength(text) <= maxBytes, `must be at most ${maxBytes} bytes of UTF-8.`)
    .refine((text) => !/[\p{Cc}\p{Cs}]/u.test(text), "must not hold control characters or half a surrogate pair.");
}

export function whole(min: number, max: number) {
  const error = `must be a whole number from ${min} to ${max}.`;
  return z.int({ error }).min(min, error).max(max, error);
}

/** Zod checks every item before the length, so a list that is too long is refused first. */
export function atMost<Item extends z.ZodType>(max: number, item: Item) {
  const list = z.array(item, { error: "must be a list." }).max(max, `must hold at most ${max}.`);
  return z.preprocess((given, context) => {
    if (!Array.isArray(given) || given.length <= max) return given;
    context.addIssue({ code: "custom", message: `must hold at most ${max}.` });
    return [];
  }, list);
}

export const duration = z.union([z.string(), z.number()], { error: 'must be seconds, or text such as "30m".' });
export const instant = z.union([z.string(), z.number()], { error: 'must be a time such as "2027-03-01T08:00:00Z".' });
export const flag = z.boolean({ error: "must be true or false." });
export const tag = name(MAX_TAG_BYTES);
export const reason = name(MAX_REASON_BYTES).describe("Why, for the event that this causes.");
export const timezone = z
  .string()
  .describe("An IANA name. It is the zone of times that have no offset, and of the calendar.");
export const url = z.string({ error: "must be a URL, in quotes." });

export const messageId = name(MAX_ID_BYTES).refine(
  (id) => id !== "." && id !== "..",
  "must not be . or .., which a path cannot hold.",
);

export const groupName = messageId;

export const emptyRequest = z.strictObject({});

// In a query every value is text.

export function wholeText(min: number, max: number) {
  const error = `must be a whole number from ${min} to ${max}.`;
  return z
    .string()
    .regex(/^\d{1,9}$/, error)
    .transform(Number)
    .pipe(whole(min, max));
}
