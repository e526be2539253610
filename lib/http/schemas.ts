import * as z from "zod";
import { FINISHED_STATES, GROUP_STATES } from "../api/responses.ts";
import { MAX_GROUP_CONCURRENCY, MAX_PAGE_SIZE, MAX_RECEIVE } from "../base/limits.ts";
import { RATE_EXPECTED } from "../config/rate.ts";
import { headers } from "../config/values.ts";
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
} from "./requests/fields.ts";
import { SCHEDULING_BODIES, SCHEDULING_QUERIES } from "./requests/scheduling.ts";

// The shape of every request: those of the scheduling URL, and the operators' and workers' own.

const MAX_FORECAST_BUCKETS = 96;
const MAX_KEPT_HEADERS = 1000;
const MAX_HEADER_NAME_BYTES = 128;

const cursor = z.string().describe("From the previous answer, with the same filter.");
const receipt = z.string().describe("From receive.");
const series = messageId.describe(
  "The dead reminders and occurrences of this message. The state is then dead by default.",
);

export const bulkRedriveRequest = z.strictObject({
  tag: tag.nullish(),
  group: groupName.nullish(),
  of: series.nullish(),
  from: instant.nullish(),
  to: instant.nullish(),
  timezone: timezone.nullish(),
  all: flag.nullish().describe("Needed if there is no other filter."),
  cursor: cursor.nullish(),
  dryRun: flag.nullish().describe("Counts the matches, and changes nothing."),
  reason: reason.nullish(),
  state: z.enum(["dead", "retrying"]).nullish().describe("dead by default. A retrying message only skips its wait."),
});

export const bulkCancelRequest = bulkRedriveRequest.extend({
  state: z.enum(["pending", "dead"]).nullish().describe("Cancelling a dead message discards it."),
});

export const bulkEraseRequest = bulkRedriveRequest.pick({
  tag: true,
  group: true,
  cursor: true,
  dryRun: true,
  reason: true,
});

export const replayRequest = bulkRedriveRequest.omit({ of: true, state: true }).extend({
  subscription: z
    .string({ error: "must be text, in quotes." })
    .nullish()
    .describe("Needed unless the topic has only one."),
  id: messageId.nullish(),
  from: instant.nullish().describe("On when the firing was delivered."),
  all: flag.nullish().describe("Needed if there is no from, id, tag or group."),
});

export const receiveRequest = z.strictObject({
  max: whole(1, MAX_RECEIVE).nullish().describe("10 by default."),
  min: whole(1, MAX_RECEIVE).nullish().describe("Waits for this many. 1 by default."),
  wait: duration.nullish().describe("Up to 20s. None by default."),
  lease: duration.nullish().describe("The subscription's timeout by default."),
});

export const ackRequest = z.strictObject({
  receipt: receipt.nullish(),
  receipts: atMost(MAX_RECEIVE, receipt).nullish(),
});

export const nackRequest = ackRequest.extend({
  delay: duration.nullish().describe("The subscription's backoff by default."),
  error: z.string().nullish(),
  dead: flag.nullish().describe("Dead at once, with no further attempt."),
  snooze: duration.nullish().describe("Comes back after this, and spends no attempt."),
});

export const extendRequest = ackRequest.extend({ lease: duration.nullish().describe("From now.") });

export const groupLimitsRequest = z.strictObject({
  concurrency: whole(1, MAX_GROUP_CONCURRENCY).nullish().describe("Left out, the config's holds."),
  rate: z.string({ error: RATE_EXPECTED }).nullish().describe('Such as "10/s". Left out, the config\'s holds.'),
});

export const endpointRequest = z.strictObject({
  url: url.nullish().describe("Needed for a new endpoint."),
  secret: z.string({ error: "must be text, in quotes." }).nullish().describe("Left out, it is kept, or else made."),
  headers: headers.nullish().describe("Left out, they are kept, unless the URL's origin changes."),
  keepHeaders: atMost(MAX_KEPT_HEADERS, name(MAX_HEADER_NAME_BYTES))
    .nullish()
    .describe("The names of the stored headers that stay, beside those in headers. The others are removed."),
  rotateSecret: flag.nullish().describe("Makes a new secret. Requests carry both signatures for a day."),
});

/** A + that was typed into a URL arrives as a space. After a time of day it can only have begun an offset. */
const instantText = z.string().transform((text) => text.replace(/(\d:\d\d(?:\.\d+)?) (\d\d:?\d\d)$/, "$1+$2"));

export const listQuery = z.strictObject({
  state: z
    .enum(["pending", "retrying", ...FINISHED_STATES, "any"])
    .optional()
    .describe("any needs a tag or a group."),
  order: z.enum(["oldest", "newest"]).optional().describe("oldest by default."),
  from: instantText.optional(),
  to: instantText.optional(),
  timezone: timezone.optional(),
  tag: tag.optional(),
  group: groupName.optional(),
  of: series.optional(),
  limit: wholeText(1, MAX_PAGE_SIZE).optional().describe("100 by default."),
  cursor: cursor.optional(),
});

export const groupsQuery = z.strictObject({
  state: z.enum(GROUP_STATES).optional().describe("waiting by default."),
  limit: wholeText(1, MAX_PAGE_SIZE).optional().describe("100 by default. A page may hold fewer."),
  cursor: cursor.optional(),
});

export const forecastQuery = z.strictObject({
  from: instantText.optional().describe("Now by default."),
  to: instantText.optional().describe("A day after from by default."),
  timezone: timezone.optional(),
  buckets: wholeText(1, MAX_FORECAST_BUCKETS).optional().describe("24 by default."),
});

/** What a route may name as its body. These are also their names among the components of /openapi.json. */
export const BODIES = {
  ...SCHEDULING_BODIES,
  BulkCancelRequest: bulkCancelRequest,
  BulkRedriveRequest: bulkRedriveRequest,
  BulkEraseRequest: bulkEraseRequest,
  ReplayRequest: replayRequest,
  ReceiveRequest: receiveRequest,
  AckRequest: ackRequest,
  NackRequest: nackRequest,
  ExtendRequest: extendRequest,
  GroupLimitsRequest: groupLimitsRequest,
  EndpointRequest: endpointRequest,
};

export const QUERIES = {
  ...SCHEDULING_QUERIES,
  list: listQuery,
  groups: groupsQuery,
  forecast: forecastQuery,
};

export type BulkRequest = z.infer<typeof bulkCancelRequest | typeof bulkRedriveRequest>;
export type ReceiptsRequest = z.infer<typeof ackRequest>;
