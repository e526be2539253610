import { InvalidValue } from "../../base/errors.ts";
import { parsePayload, parseUnrounded } from "../../base/exact-json.ts";
import { isJson } from "../../client/encode.ts";
import { JsonScan } from "../../http/json-scan.ts";
import { cancelEntry, writeEntry } from "../../http/requests/scheduling.ts";
import { UsageError } from "../terminal.ts";
import type { Mapping } from "./column-mapping.ts";
import { joinDateAndTime } from "./dates.ts";
import { bodyOf } from "./payload.ts";
import {
  BadRow,
  checkHasTime,
  EXPORTED_FIELDS,
  fieldOfKey,
  isRepeatPart,
  MAX_ROW_LENGTH,
  type Member,
  orRejected,
  type ReadRow,
  type Row,
  spelling,
  withRepeat,
} from "./row.ts";

const ENTRY_KEYS = new Set([...Object.keys(writeEntry.shape), ...Object.keys(cancelEntry.shape)]);
const EXPORTED_START = /^\{"id":".*?","at":"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z",/;
const EXPORTED_KEYS: string[] = [...EXPORTED_FIELDS.filter((field) => field !== "payload"), "payload", "body"];

export function checkIsJsonLines(head: string): void {
  if (/^\s*(\[\s*[{\]]|\{\s*[\r\n])/.test(head)) {
    throw new UsageError("The file is one JSON document, but JSON Lines has one object on each line and no [ ].");
  }
}

/** `mappings` rename keys, as they do columns. */
export async function* jsonLinesRows(
  text: AsyncIterable<string>,
  mappings: Mapping[],
  hasDefaultTime: boolean,
): AsyncGenerator<ReadRow> {
  let line = 0;
  for await (const json of linesOf(text)) {
    line++;
    if (json.trim()) yield orRejected(line, () => readRow(json.trim(), mappings, hasDefaultTime));
  }
}

/** Unlike readline, this holds only so much of an endless line, and leaves U+2028 in a string alone. */
async function* linesOf(text: AsyncIterable<string>): AsyncGenerator<string> {
  let unfinished = "";
  for await (const chunk of text) {
    // A final CR may be half of a CRLF, so it waits for the next chunk.
    const lines = (unfinished + chunk).split(/\r\n|\n|\r(?!$)/);
    unfinished = (lines.pop() ?? "").slice(0, MAX_ROW_LENGTH + 1);
    yield* lines;
  }
  yield unfinished;
}

function readRow(json: string, mappings: Mapping[], hasDefaultTime: boolean): Row {
  if (json.length > MAX_ROW_LENGTH) throw new BadRow("is too long. A payload may be at most 256 KiB.");
  const values = valuesOf(json);
  const keys = [...values.keys()];
  const mapped = mappings.flatMap((mapping) => {
    const key = values.has(mapping.header)
      ? mapping.header
      : keys.find((each) => spelling(each) === spelling(mapping.header));
    return key === undefined ? [] : [{ ...mapping, key, isMapped: true }];
  });
  const unmapped = keys
    .filter((key) => !mapped.some((each) => each.key === key))
    .map((key) => {
      const field = fieldOfKey(key) ?? (ENTRY_KEYS.has(key) ? key : undefined);
      const isTaken = mappings.some((each) => each.field === field);
      return { key, field: isTaken ? undefined : field, member: key, isMapped: false };
    });

  const [fields, repeat]: [Row["fields"], Row["fields"]] = [{}, {}];
  let members: Member[] = [];
  let payload: string | undefined;
  for (const { key, field, member, isMapped } of [...mapped, ...unmapped]) {
    const text = values.get(key) as string;
    const into = isRepeatPart(field) ? repeat : fields;
    if (!field) members.push({ name: member as string, source: key, json: text, text: shown(text), isMapped });
    else if (field === "at" && isMapped && fields.at) fields.at = joinDateAndTime(String(fields.at), shown(text));
    else if (field === "payload" ? payload !== undefined : field in into) throw new BadRow(`${field}: is given twice.`);
    else if (field === "payload") payload = text;
    else if (into === fields || text !== "null") into[field] = (field === "id" ? parsePayload : parseUnrounded)(text);
  }
  const [only, ...others] = members;
  if (only?.source === "body" && !only.isMapped && others.length === 0 && payload === undefined) {
    [payload, members] = only.json.startsWith('"') && isJson(only.text) ? [only.text, []] : [undefined, members];
  }
  // A request with no time fires now. Beside keys that are no field, the time is more likely one of those.
  if (!hasDefaultTime && members.length > 0 && fields.op !== "cancel") checkHasTime({ ...fields, ...repeat });
  return {
    fields: withRepeat({ ...fields, ...readId(fields.id) }, repeat),
    body: fields.op === "cancel" && payload === undefined ? undefined : bodyOf(payload, members),
    payload,
    members,
    isExported: EXPORTED_START.test(json) && hasExportedKeys(keys),
  };
}

/** The text of each key's value, exactly as it was written. It also checks that the line is a JSON object. */
function valuesOf(json: string): Map<string, string> {
  if (!json.startsWith("{")) throw new BadRow("is not a JSON object.");
  const keys: string[] = [];
  const everyKey = { get: (key: string) => keys.push(key) && "payload" } as ReadonlyMap<string, "payload">;
  try {
    const { payloads } = new JsonScan(json).document({ keys: everyKey });
    return new Map(payloads.map(({ start, end }, position) => [keys[position] as string, json.slice(start, end)]));
  } catch (error) {
    throw error instanceof InvalidValue ? new BadRow(`is not valid JSON: ${error.message}`) : error;
  }
}

function shown(json: string): string {
  return json.startsWith('"') ? JSON.parse(json) : json === "null" ? "" : json;
}

/** Export writes its keys in one order, and the payload always. */
function hasExportedKeys(keys: string[]): boolean {
  const inOrder = EXPORTED_KEYS.filter((key) => keys.includes(key));
  return inOrder.join() === keys.join() && ["payload", "body"].includes(keys.at(-1) as string);
}

function readId(id: unknown): { id?: string } {
  if (id == null) return {};
  if (typeof id === "string" || Number.isSafeInteger(id)) return { id: String(id) };
  throw new BadRow("id: must be text. Put it in quotes.");
}
