import * as z from "zod";
import { FINISHED_STATES } from "../../api/responses.ts";
import { unrounded } from "../../base/exact-json.ts";
import {
  MAX_ATTEMPTS,
  MAX_BATCH_ENTRIES,
  MAX_EXCEPTIONS,
  MAX_FIRINGS_SHOWN,
  MAX_OVERDUE_KEPT,
  MAX_REMINDER_NAME_BYTES,
  MAX_REMINDERS,
  MAX_SOURCE_VERSION,
  MAX_TAGS,
} from "../../base/limits.ts";
import type { RawJson } from "../json-source.ts";
import {
  atMost,
  duration,
  flag,
  groupName,
  instant,
  messageId,
  name,
  reason,
  tag,
  timezone,
  url,
  whole,
  wholeText,
} from "./fields.ts";

// The shape of each request that the scheduling URL takes.

/** More than a topic has, since an exported message may also name subscriptions that were removed. */
const MAX_AHEAD = 50;

const payload = z.unknown().describe("Any JSON value up to 256 KiB, delivered as sent.") as z.ZodType<RawJson>;

const VERSION_EXPECTED = `must be a whole number from 0 to ${MAX_SOURCE_VERSION}.`;
const sourceVersion = z
  .number({ error: VERSION_EXPECTED })
  .min(0, VERSION_EXPECTED)
  .max(MAX_SOURCE_VERSION, VERSION_EXPECTED)
  .refine(Number.isInteger, VERSION_EXPECTED)
  .describe("A whole number. If the message has seen the same or a higher one, the write changes nothing.");

export const messageRequest = z.strictObject({
  id: messageId.nullish().describe("Generated if absent."),
  payload: payload.optional(),
  delay: duration.nullish().describe('Seconds, or text such as "30m", "3 months" or "PT30M".'),
  at: instant.nullish().describe("ISO 8601, RFC 2822, or epoch seconds or milliseconds."),
  delayLevel: whole(1, 18).nullish().describe("One of RocketMQ's levels."),
  timezone: timezone.nullish(),
  ifPast: z.enum(["fire", "skip"]).nullish().describe("What becomes of firings that are already past."),
  spread: duration.nullish().describe("Moves the due time later by an amount within this, fixed by the id."),
  expiresAt: instant.nullish().describe("No attempt starts after this."),
  tags: atMost(MAX_TAGS, tag).nullish(),
  reminders: atMost(MAX_REMINDERS, z.strictObject({ name: name(MAX_REMINDER_NAME_BYTES), before: duration }))
    .nullish()
    .describe("Extra firings ahead of the due time."),
  repeat: z
    .strictObject({
      cron: z.string().nullish(),
      dialect: z.enum(["quartz"]).nullish().describe("Read cron as Quartz does: seconds first, and Sunday is 1."),
      every: duration.nullish(),
      rrule: z
        .string({ error: "must be text, in quotes." })
        .nullish()
        .describe("An RFC 5545 rule. It may have DTSTART and EXDATE lines."),
      except: atMost(MAX_EXCEPTIONS, instant).nullish().describe("Dates or instants on which no occurrence fires."),
      anchor: z
        .string({ error: "must be text, in quotes." })
        .nullish()
        .describe("With every: the wall time that occurrences are counted from, as an answer gave it."),
      until: instant.nullish(),
      count: whole(1, 1_000_000_000).nullish(),
      missed: z.enum(["latest", "all", "skip"]).nullish(),
    })
    .nullish()
    .describe("One of cron, every and rrule. In a PATCH with none of them, only the given keys change."),
  group: groupName.nullish().describe("The tenant, customer or entity that it belongs to. PATCH may not change it."),
  url: url.nullish().describe("Where the topic's urls subscriptions send it."),
  retry: z
    .strictObject({
      attempts: whole(1, MAX_ATTEMPTS).nullish(),
      backoff: duration.nullish(),
      maxBackoff: duration.nullish(),
    })
    .nullish()
    .describe("In place of each subscription's own."),
  sourceVersion: sourceVersion.nullish(),
  maxDelay: duration
    .nullish()
    .describe("With PUT and delay: it is due no later than this after the first PUT since it last started."),
  reason: reason.nullish(),
});

const firing = z.strictObject({
  reminder: name(MAX_REMINDER_NAME_BYTES).nullish(),
  occurrence: whole(1, Number.MAX_SAFE_INTEGER).nullish(),
  occurrenceAt: instant.nullish().describe("The occurrence's time, if its number does not count from the start."),
  following: z
    .strictObject({
      reminders: atMost(MAX_REMINDERS, name(MAX_REMINDER_NAME_BYTES)).optional(),
      overdue: atMost(MAX_OVERDUE_KEPT, instant).optional(),
      from: instant.optional(),
      skips: whole(-Number.MAX_SAFE_INTEGER, Number.MAX_SAFE_INTEGER).optional(),
      made: atMost(2 * MAX_REMINDERS, instant).optional(),
    })
    .nullish()
    .describe("What comes after that firing, as the message shows it."),
});

export const newMessageRequest = messageRequest.extend({
  resumeFrom: firing
    .extend({
      dueAt: instant.nullish().describe("When the occurrence is due, if it was fired early."),
      state: z
        .enum(["dead", "retrying"])
        .nullish()
        .describe("At each subscription that ahead does not name. One that was retrying goes first in its group."),
      lastError: z.string().nullish().describe("Why it died."),
      ahead: atMost(MAX_AHEAD, firing.extend({ subscription: z.string(), state: z.enum(FINISHED_STATES).nullish() }))
        .nullish()
        .describe("The subscriptions that are at a later firing, or that have finished."),
      snoozed: atMost(MAX_AHEAD, z.strictObject({ subscription: z.string(), until: instant }))
        .nullish()
        .describe(
          "The subscriptions that have put their firing off. The first message of an ordered group does not wait.",
        ),
    })
    .nullish()
    .describe("The firing to begin with, for a message that made the earlier ones elsewhere. Empty, its due time."),
});

export const fireRequest = z.strictObject({
  payload: payload.optional(),
  dueAt: instant
    .nullish()
    .describe("The message's dueAt, as the caller last read it. If it has another by now, that is a 409."),
  reason: reason.nullish(),
});

export const reasonRequest = z.strictObject({ reason: reason.nullish() });

const op = z.enum(["create", "put"], { error: 'must be "create", "put" or "cancel".' });
export const writeEntry = newMessageRequest.extend({ op: op.nullish() });
export const cancelEntry = z.strictObject({
  op: z.literal("cancel"),
  id: messageId,
  tombstone: flag.nullish(),
  sourceVersion: sourceVersion.nullish(),
  reason: reason.nullish(),
});

export const previewRequest = newMessageRequest.extend({
  op: z
    .enum(["create", "put", "patch"], { error: 'must be "create", "put" or "patch".' })
    .nullish()
    .describe("With put or patch, it answers for that write to the stored message."),
});

/** Each entry is checked by itself, so that a bad one does not fail the rest. */
export const batchRequest = z.strictObject({
  messages: atMost(MAX_BATCH_ENTRIES, z.unknown()),
  dryRun: flag.nullish().describe("Gives the same results, and writes nothing."),
});

export const getQuery = z.strictObject({
  wait: z.string().optional().describe("Up to 20s."),
  firings: wholeText(1, MAX_FIRINGS_SHOWN).optional().describe("Adds this many of its coming firings."),
});

export const healthQuery = z.object({
  verbose: z.string().optional().describe("With any value, adds the version of the time zone data."),
});

export const cancelQuery = z.strictObject({
  tombstone: z.stringbool({ error: "must be true or false." }).optional(),
  sourceVersion: z
    .preprocess((text) => (/^\d+$/.test(String(text)) ? unrounded(String(text)) : text), sourceVersion)
    .optional(),
  reason: reason.optional(),
});

export const SCHEDULING_BODIES = {
  NewMessageRequest: newMessageRequest,
  MessageRequest: messageRequest,
  FireRequest: fireRequest,
  ReasonRequest: reasonRequest,
  WriteEntry: writeEntry,
  CancelEntry: cancelEntry,
  /** Checked by `requestOfEntry`, once its `op` has told which of the two it is. */
  Entry: z.unknown(),
  /** Checked by `requestOfPreview`, so that one with no `op` is refused in the very words of a create. */
  PreviewRequest: z.unknown(),
  BatchRequest: batchRequest,
};

export const SCHEDULING_QUERIES = { get: getQuery, cancel: cancelQuery, health: healthQuery };

export type MessageRequest = z.infer<typeof messageRequest>;
export type NewMessageRequest = z.infer<typeof newMessageRequest>;
export type PreviewRequest = z.infer<typeof previewRequest>;
