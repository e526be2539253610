import type { HonoRequest } from "hono";
import { hexDigest } from "../base/digest.ts";
import { invalid, Refusal } from "../base/errors.ts";
import { MAX_PAYLOAD_BYTES, MAX_PAYLOAD_DEPTH } from "../base/limits.ts";
import { storedNameOf } from "../config/config.ts";
import { isObject } from "../config/objects.ts";
import type { NewMessageFields } from "../core/caller/create-and-edit.ts";
import type { CallerCommand } from "../core/commands.ts";
import type { WriteRequest } from "../service/operations/messages.ts";
import type { Topic } from "../service/service.ts";
import { causeOf } from "./caller.ts";
import { check } from "./input.ts";
import type { RawJson } from "./json-source.ts";
import {
  cancelEntry,
  type MessageRequest,
  type NewMessageRequest,
  newMessageRequest,
  type PreviewRequest,
  previewRequest,
  writeEntry,
} from "./requests/scheduling.ts";

// From a checked request to a command.

const MAX_IDEMPOTENCY_KEY_LENGTH = 256;
const TRACEPARENT = /^00-(?!0{32})[0-9a-f]{32}-(?!0{16})[0-9a-f]{16}-[0-9a-f]{2}$/;

export type WriteHeaders = Pick<CallerCommand, "idempotencyKey" | "ifMatch" | "traceparent" | "cause">;

export function writeHeadersOf(request: HonoRequest, reason?: string | null): WriteHeaders {
  const idempotencyKey = request.header("idempotency-key");
  if (idempotencyKey === "" || (idempotencyKey?.length ?? 0) > MAX_IDEMPOTENCY_KEY_LENGTH) {
    throw invalid("Idempotency-Key", `must have 1 to ${MAX_IDEMPOTENCY_KEY_LENGTH} characters.`);
  }
  // W3C asks that a trace context which cannot be read be ignored.
  const traceparent = TRACEPARENT.exec(request.header("traceparent") ?? "")?.[0];
  const ifMatch = request.header("if-match")?.split(",").map(strongEtag);
  return { idempotencyKey, traceparent, ifMatch, cause: causeOf(request, reason) };
}

/** What a request's body says of the write, and not of the message. */
function aboutWrite(
  headers: WriteHeaders,
  { reason, sourceVersion }: Pick<MessageRequest, "reason" | "sourceVersion">,
) {
  const cause = reason == null ? headers.cause : { ...headers.cause, reason };
  return { ...headers, cause, sourceVersion: sourceVersion ?? undefined };
}

export function creation(topic: Topic, request: NewMessageRequest, headers: WriteHeaders): WriteRequest {
  // With a key, a retry arrives at the same generated id.
  const id = request.id ?? hexDigest("id", headers.idempotencyKey ?? topic.ports.random.token(24));
  return {
    id,
    command: { kind: "create", fields: withStoredNames(topic, fieldsOf(request)), ...aboutWrite(headers, request) },
  };
}

export function edit(kind: "put" | "patch", id: string, request: MessageRequest, headers: WriteHeaders): WriteRequest {
  if ((request.id ?? id) !== id) throw invalid("id", "differs from the id in the path. Leave it out of the body.");
  if (kind === "patch" && request.sourceVersion != null) {
    throw invalid("sourceVersion", "needs the whole message, since earlier writes may never be applied. Use PUT.");
  }
  return { id, command: { kind, fields: fieldsOf(request), ...aboutWrite(headers, request) } };
}

export function requestOfEntry(topic: Topic, entry: unknown, headers: WriteHeaders, whole: string): WriteRequest {
  if (isObject(entry) && "op" in entry && entry.op === "cancel") {
    const { id, tombstone, ...rest } = check(cancelEntry, entry);
    return {
      id,
      command: { kind: "cancel", fields: { tombstone: tombstone ?? false }, ...aboutWrite(headers, rest) },
    };
  }
  return requestOfOp(topic, check(writeEntry, entry, whole), headers);
}

export function requestOfPreview(topic: Topic, body: unknown, headers: WriteHeaders): WriteRequest {
  return requestOfOp(topic, check(isObject(body) && "op" in body ? previewRequest : newMessageRequest, body), headers);
}

function requestOfOp(topic: Topic, { op, ...request }: PreviewRequest, headers: WriteHeaders): WriteRequest {
  if (op !== "put" && op !== "patch") return creation(topic, request, headers);
  if (request.id == null) throw invalid("id", `is needed with "op": "${op}".`);
  if (request.resumeFrom) throw invalid("resumeFrom", `is only for a new message, and cannot go with "op": "${op}".`);
  return edit(op, request.id, request, headers);
}

export function bodyOfPayload(payload: RawJson | undefined): string | undefined {
  if (payload === undefined) return undefined;
  const bytes = Buffer.byteLength(payload.text);
  if (bytes > MAX_PAYLOAD_BYTES) {
    const detail = `is ${bytes} bytes, and the limit is ${MAX_PAYLOAD_BYTES}. Store it elsewhere, and send a reference.`;
    throw new Refusal("too-large", detail, "payload");
  }
  if (payload.depth > MAX_PAYLOAD_DEPTH)
    throw invalid("payload", `is nested more than ${MAX_PAYLOAD_DEPTH} levels deep.`);
  return payload.text;
}

function fieldsOf({
  id: _,
  reason: _reason,
  sourceVersion: _version,
  payload,
  ...fields
}: NewMessageRequest): NewMessageFields {
  return { ...fields, body: bodyOfPayload(payload) };
}

function withStoredNames(topic: Topic, fields: NewMessageFields): NewMessageFields {
  const ahead = fields.resumeFrom?.ahead?.map((each) => ({
    ...each,
    subscription: storedNameOf(topic, each.subscription),
  }));
  return ahead ? { ...fields, resumeFrom: { ...fields.resumeFrom, ahead } } : fields;
}

/** Shells eat the quotes, and proxies make an ETag weak. */
function strongEtag(given: string): string {
  const bare = given.trim().replace(/^W\//, "").replaceAll('"', "");
  return bare === "*" ? bare : `"${bare}"`;
}
