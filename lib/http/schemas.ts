import * as z from "zod/mini";
import { FINISHED_STATES, GROUP_STATES } from "../api/responses.ts";
import { MAX_GROUP_CONCURRENCY, MAX_PAGE_SIZE, MAX_RECEIVE } from "../base/limits.ts";
import { RATE_EXPECTED } from "../config/rate.ts";
import { headers } from "../config/values.ts";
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
} from "./requests/fields.ts";
import { SCHEDULING_BODIES, SCHEDULING_QUERIES } from "./requests/scheduling.ts";

// The shape of every request: those of the scheduling URL, and the operators' and workers' own.

const MAX_FORECAST_BUCKETS = 96;
const MAX_KEPT_HEADERS = 1000;
const MAX_HEADER_NAME_BYTES = 128;

const cursor = described(z.string(), "From the previous answer, with the same filter.");
const receipt = described(z.string(), "From receive.");
const series = described(
  messageId,
  "The dead reminders and occurrences of this message. The state is then dead by default.",
);

export const bulkRedriveRequest = z.strictObject({
  tag: nullish(tag),
  group: nullish(groupName),
  of: nullish(series),
  from: nullish(instant),
  to: nullish(instant),
  timezone: nullish(timezone),
  all: nullish(flag, "Needed if there is no other filter."),
  cursor: nullish(cursor),
  dryRun: nullish(flag, "Counts the matches, and changes nothing."),
  reason: nullish(reason),
  state: nullish(z.enum(["dead", "retrying"]), "dead by default. A retrying message only skips its wait."),
});

export const bulkCancelRequest = z.extend(bulkRedriveRequest, {
  state: nullish(z.enum(["pending", "dead"]), "Cancelling a dead message discards it."),
});

export const bulkEraseRequest = z.pick(bulkRedriveRequest, {
  tag: true,
  group: true,
  cursor: true,
  dryRun: true,
  reason: true,
});

export const replayRequest = z.extend(z.omit(bulkRedriveRequest, { of: true, state: true }), {
  subscription: nullish(z.string({ error: "must be text, in quotes." }), "Needed unless the topic has only one."),
  id: nullish(messageId),
  from: nullish(instant, "On when the firing was delivered."),
  all: nullish(flag, "Needed if there is no from, id, tag or group."),
});

export const receiveRequest = z.strictObject({
  max: nullish(whole(1, MAX_RECEIVE), "10 by default."),
  min: nullish(whole(1, MAX_RECEIVE), "Waits for this many. 1 by default."),
  wait: nullish(duration, "Up to 20s. None by default."),
  lease: nullish(duration, "The subscription's timeout by default."),
});

export const ackRequest = z.strictObject({
  receipt: nullish(receipt),
  receipts: nullish(atMost(MAX_RECEIVE, receipt)),
});

export const nackRequest = z.extend(ackRequest, {
  delay: nullish(duration, "The subscription's backoff by default."),
  error: nullish(z.string()),
  dead: nullish(flag, "Dead at once, with no further attempt."),
  snooze: nullish(duration, "Comes back after this, and spends no attempt."),
});

export const extendRequest = z.extend(ackRequest, { lease: nullish(duration, "From now.") });

export const groupLimitsRequest = z.strictObject({
  concurrency: nullish(whole(1, MAX_GROUP_CONCURRENCY), "Left out, the config's holds."),
  rate: nullish(z.string({ error: RATE_EXPECTED }), 'Such as "10/s". Left out, the config\'s holds.'),
});

export const endpointRequest = z.strictObject({
  url: nullish(url, "Needed for a new endpoint."),
  secret: nullish(z.string({ error: "must be text, in quotes." }), "Left out, it is kept, or else made."),
  headers: nullish(headers, "Left out, they are kept, unless the URL's origin changes."),
  keepHeaders: nullish(
    atMost(MAX_KEPT_HEADERS, name(MAX_HEADER_NAME_BYTES)),
    "The names of the stored headers that stay, beside those in headers. The others are removed.",
  ),
  rotateSecret: nullish(flag, "Makes a new secret. Requests carry both signatures for a day."),
});

/** A + that was typed into a URL arrives as a space. After a time of day it can only have begun an offset. */
const instantText = z.pipe(
  z.string(),
  z.transform((text) => text.replace(/(\d:\d\d(?:\.\d+)?) (\d\d:?\d\d)$/, "$1+$2")),
);

export const listQuery = z.strictObject({
  state: optional(z.enum(["pending", "retrying", ...FINISHED_STATES, "any"]), "any needs a tag or a group."),
  order: optional(z.enum(["oldest", "newest"]), "oldest by default."),
  from: optional(instantText),
  to: optional(instantText),
  timezone: optional(timezone),
  tag: optional(tag),
  group: optional(groupName),
  of: optional(series),
  limit: optional(wholeText(1, MAX_PAGE_SIZE), "100 by default."),
  cursor: optional(cursor),
});

export const groupsQuery = z.strictObject({
  state: optional(z.enum(GROUP_STATES), "waiting by default."),
  limit: optional(wholeText(1, MAX_PAGE_SIZE), "100 by default. A page may hold fewer."),
  cursor: optional(cursor),
});

export const forecastQuery = z.strictObject({
  from: optional(instantText, "Now by default."),
  to: optional(instantText, "A day after from by default."),
  timezone: optional(timezone),
  buckets: optional(wholeText(1, MAX_FORECAST_BUCKETS), "24 by default."),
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
