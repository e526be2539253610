import type { FiringView, Warning } from "../../api/responses.ts";
import { Refusal } from "../../base/errors.ts";
import type { TopicConfig } from "../../config/config.ts";
import { parseConfig } from "../../config/schema.ts";
import { create } from "../../core/caller/create-and-edit.ts";
import { warningsFor } from "../../core/caller/warnings.ts";
import { withCalendarText } from "../../core/record/calendar-text.ts";
import { comingFirings } from "../../core/record/coming-firings.ts";
import { requestHashOf } from "../../core/record/content.ts";
import { dueAtMsOf } from "../../core/record/firings.ts";
import { check } from "../../http/input.ts";
import { RawJson } from "../../http/json-source.ts";
import { cancelEntry, writeEntry } from "../../http/requests/scheduling.ts";
import { bodyOfPayload } from "../../http/write-requests.ts";
import { BadRow } from "./row.ts";
import type { RowRequest } from "./source.ts";

/** What a row would do, by the service's own rules, if its id were new. */
export interface Forecast {
  /** Absent for a cancel, and for a row with nothing left to fire. */
  first?: FiringView;
  /** The due time itself, which a reminder comes before. */
  dueAtMs: number;
  warnings: Warning[];
  /** Unless the row says that it is a PUT: the same for two requests exactly when the service takes them for the same. */
  requestHash?(): string;
}

const config = parseConfig({ topics: { any: { subscriptions: { any: { pull: true } } } } });
const topic = config.topics[0] as TopicConfig;

/** Throws `BadRow` for what any topic would refuse. A topic's schema and allowed URLs are known only to the service. */
export function foresee({ id, entry, row }: RowRequest, nowMs: number): Forecast {
  try {
    if (entry.op === "cancel") {
      check(cancelEntry, Object.fromEntries(Object.entries(entry).filter(([, value]) => value !== undefined)));
      return { dueAtMs: nowMs, warnings: [] };
    }
    const { op: _op, id: _id, url, ...request } = check(writeEntry, entry);
    const body = row.body === undefined ? undefined : bodyOfPayload(new RawJson(row.body));
    const fields = withCalendarText(Object.assign(request, { body }));
    const { message } = create(id, fields, { config, topic, nonce: "", jitter: 0, nowMs });
    return {
      first: comingFirings(topic, message, nowMs, 1)[0],
      dueAtMs: dueAtMsOf(message.schedule),
      warnings: warningsFor({ kind: "create", fields }, message, undefined, nowMs),
      requestHash: row.fields.op === "put" ? undefined : () => requestHashOf({ ...fields, url }),
    };
  } catch (error) {
    throw error instanceof Refusal ? new BadRow(error.message) : error;
  }
}
