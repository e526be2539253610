import * as z from "zod/mini";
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
  described,
  duration,
  flag,
  groupName,
  instant,
  messageId,
  name,
  nullish,
  optional,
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

const payload = described(z.unknown(), "Any JSON value up to 256 KiB, delivered as sent.") as z.ZodMiniType<RawJson>;

const VERSION_EXPECTED = `must be a whole number from 0 to ${MAX_SOURCE_VERSION}.`;
const sourceVersion = described(
  z
    .number({ error: VERSION_EXPECTED })
    .check(
      z.gte(0, VERSION_EXPECTED),
      z.lte(MAX_SOURCE_VERSION, VERSION_EXPECTED),
      z.refine(Number.isInteger, VERSION_EXPECTED),
    ),
  "A whole number. If the message has seen the same or a higher one, the write changes nothing.",
);

export const messageRequest = z.strictObject({
  id: nullish(messageId, "Generated if absent."),
  payload: optional(payload),
  delay: nullish(duration, 'Seconds, or text such as "30m", "3 months" or "PT30M".'),
  at: nullish(instant, "ISO 8601, RFC 2822, or epoch seconds or milliseconds."),
  delayLevel: nullish(whole(1, 18), "One of RocketMQ's levels."),
  timezone: nullish(timezone),
  ifPast: nullish(z.enum(["fire", "skip"]), "What becomes of firings that are already past."),
  spread: nullish(duration, "Moves the due time later by an amount within this, fixed by the id."),
  expiresAt: nullish(instant, "No attempt starts after this."),
  tags: nullish(atMost(MAX_TAGS, tag)),
  reminders: nullish(
    atMost(MAX_REMINDERS, z.strictObject({ name: name(MAX_REMINDER_NAME_BYTES), before: duration })),
    "Extra firings ahead of the due time.",
  ),
  repeat: nullish(
    z.strictObject({
      cron: nullish(z.string()),
      dialect: nullish(z.enum(["quartz"]), "Read cron as Quartz does: seconds first, and Sunday is 1."),
      every: nullish(duration),
      rrule: nullish(
        z.string({ error: "must be text, in quotes." }),
        "An RFC 5545 rule. It may have DTSTART and EXDATE lines.",
      ),
      except: nullish(atMost(MAX_EXCEPTIONS, instant), "Dates or instants on which no occurrence fires."),
      anchor: nullish(
        z.string({ error: "must be text, in quotes." }),
        "With every: the wall time that occurrences are counted from, as an answer gave it.",
      ),
      until: nullish(instant),
      count: nullish(whole(1, 1_000_000_000)),
      missed: nullish(z.enum(["latest", "all", "skip"])),
    }),
    "One of cron, every and rrule. In a PATCH with none of them, only the given keys change.",
  ),
  group: nullish(groupName, "The tenant, customer or entity that it belongs to. PATCH may not change it."),
  url: nullish(url, "Where the topic's urls subscriptions send it."),
  retry: nullish(
    z.strictObject({
      attempts: nullish(whole(1, MAX_ATTEMPTS)),
      backoff: nullish(duration),
      maxBackoff: nullish(duration),
    }),
    "In place of each subscription's own.",
  ),
  sourceVersion: nullish(sourceVersion),
  maxDelay: nullish(
    duration,
    "With PUT and delay: it is due no later than this after the first PUT since it last started.",
  ),
  reason: nullish(reason),
});

const firing = z.strictObject({
  reminder: nullish(name(MAX_REMINDER_NAME_BYTES)),
  occurrence: nullish(whole(1, Number.MAX_SAFE_INTEGER)),
  occurrenceAt: nullish(instant, "The occurrence's time, if its number does not count from the start."),
  following: nullish(
    z.strictObject({
      reminders: optional(atMost(MAX_REMINDERS, name(MAX_REMINDER_NAME_BYTES))),
      overdue: optional(atMost(MAX_OVERDUE_KEPT, instant)),
      from: optional(instant),
      skips: optional(whole(-Number.MAX_SAFE_INTEGER, Number.MAX_SAFE_INTEGER)),
      made: optional(atMost(2 * MAX_REMINDERS, instant)),
    }),
    "What comes after that firing, as the message shows it.",
  ),
});

export const newMessageRequest = z.extend(messageRequest, {
  resumeFrom: nullish(
    z.extend(firing, {
      dueAt: nullish(instant, "When the occurrence is due, if it was fired early."),
      state: nullish(
        z.enum(["dead", "retrying"]),
        "At each subscription that ahead does not name. One that was retrying goes first in its group.",
      ),
      lastError: nullish(z.string(), "Why it died."),
      ahead: nullish(
        atMost(MAX_AHEAD, z.extend(firing, { subscription: z.string(), state: nullish(z.enum(FINISHED_STATES)) })),
        "The subscriptions that are at a later firing, or that have finished.",
      ),
      snoozed: nullish(
        atMost(MAX_AHEAD, z.strictObject({ subscription: z.string(), until: instant })),
        "The subscriptions that have put their firing off. The first message of an ordered group does not wait.",
      ),
    }),
    "The firing to begin with, for a message that made the earlier ones elsewhere. Empty, its due time.",
  ),
});

export const fireRequest = z.strictObject({
  payload: optional(payload),
  dueAt: nullish(instant, "The message's dueAt, as the caller last read it. If it has another by now, that is a 409."),
  reason: nullish(reason),
});

export const reasonRequest = z.strictObject({ reason: nullish(reason) });

const op = z.enum(["create", "put"], { error: 'must be "create", "put" or "cancel".' });
export const writeEntry = z.extend(newMessageRequest, { op: nullish(op) });
export const cancelEntry = z.strictObject({
  op: z.literal("cancel"),
  id: messageId,
  tombstone: nullish(flag),
  sourceVersion: nullish(sourceVersion),
  reason: nullish(reason),
});

export const previewRequest = z.extend(newMessageRequest, {
  op: nullish(
    z.enum(["create", "put", "patch"], { error: 'must be "create", "put" or "patch".' }),
    "With put or patch, it answers for that write to the stored message.",
  ),
});

/** Each entry is checked by itself, so that a bad one does not fail the rest. */
export const batchRequest = z.strictObject({
  messages: atMost(MAX_BATCH_ENTRIES, z.unknown()),
  dryRun: nullish(flag, "Gives the same results, and writes nothing."),
});

export const getQuery = z.strictObject({
  wait: optional(z.string(), "Up to 20s."),
  firings: optional(wholeText(1, MAX_FIRINGS_SHOWN), "Adds this many of its coming firings."),
});

export const healthQuery = z.object({
  verbose: optional(z.string(), "With any value, adds the version of the time zone data."),
});

const digitsAsNumber = z.transform((text) => (/^\d+$/.test(String(text)) ? unrounded(String(text)) : text));

export const cancelQuery = z.strictObject({
  tombstone: optional(z.stringbool({ error: "must be true or false." })),
  sourceVersion: optional(z.pipe(digitsAsNumber, sourceVersion)),
  reason: optional(reason),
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
