import * as z from "zod/mini";
import { REFUSAL_STATUS } from "../base/errors.ts";
import { MAX_BATCH_ENTRIES } from "../base/limits.ts";
import { ANSWERS } from "./openapi/answers.ts";
import { previewRequest } from "./requests/scheduling.ts";
import { ALL_ROUTES, type Route, takesIfMatch } from "./routes.ts";
import { BODIES, QUERIES } from "./schemas.ts";

// The routes check each entry by itself, so their own schemas leave entries open.
const Entry = z.union([BODIES.WriteEntry, BODIES.CancelEntry]);
const BatchRequest = z.extend(BODIES.BatchRequest, { messages: z.array(Entry).check(z.maxLength(MAX_BATCH_ENTRIES)) });
const REQUESTS = { ...BODIES, Entry, BatchRequest, PreviewRequest: previewRequest };

const COMMON_REFUSALS = [400, 401, 403, 404, 413, 429, 503];
const TEXT = { type: "string" };

const PATH_PARAMETERS: Record<string, string> = {
  topic: "A topic in the config.",
  id: "The message's id, or the check's, percent-encoded.",
  name: "A pull subscription of the topic.",
  group: "The group's name, percent-encoded.",
  subscription: "A subscription of the topic.",
};

const WRITE_HEADERS = Object.entries({
  "Idempotency-Key": "A write that is retried with the same key applies only once.",
  "If-Match": "Write only if it still has this ETag.",
  traceparent: "A W3C trace context, handed on with each delivery.",
}).map(([name, description]) => ({ name, in: "header", description, schema: TEXT }));

const schemaUri = (name: string): string => `#/components/schemas/${name}`;
const content = (type: string, name: string): object => ({ [type]: { schema: { $ref: schemaUri(name) } } });

/** The API in OpenAPI 3.1. It holds nothing of any one deployment. */
export const openApiDocument = {
  openapi: "3.1.0",
  info: {
    title: "delayline",
    version: "1",
    description: "A message is sent to a topic under an id, and reaches each of its subscriptions when it is due.",
  },
  servers: [{ url: "/" }],
  // The empty choice is a local service that was started with no key.
  security: [{ apiKey: [] }, { iam: [] }, {}],
  tags: [...new Set(ALL_ROUTES.map(({ tag }) => tag))].map((name) => ({ name })),
  paths: paths(),
  components: {
    schemas: componentSchemas(),
    responses: Object.fromEntries(Object.values(REFUSAL_STATUS).map((status) => [`Refused${status}`, refusal(status)])),
    securitySchemes: {
      apiKey: { type: "http", scheme: "bearer" },
      iam: { type: "apiKey", in: "header", name: "Authorization", description: "AWS Signature Version 4, for lambda." },
    },
  },
};

function paths(): Record<string, Record<string, object>> {
  const byPath: Record<string, Record<string, object>> = {};
  for (const route of ALL_ROUTES) {
    const { name: operationId, method, path, tag } = route;
    byPath[path] = { ...byPath[path], [method.toLowerCase()]: { operationId, tags: [tag], ...describe(route) } };
  }
  return byPath;
}

function describe(route: Route): object {
  const { path, summary, query, body, bodyIsOptional, writes, access } = route;
  const inPath = Object.entries(PATH_PARAMETERS)
    .filter(([name]) => path.includes(`{${name}}`))
    .map(([name, description]) => ({ name, in: "path", required: true, description, schema: TEXT }));
  const headers = WRITE_HEADERS.filter(({ name }) => (name === "If-Match" ? takesIfMatch(route) : writes));
  return {
    summary,
    parameters: [...inPath, ...(query ? queryParameters(QUERIES[query]) : []), ...headers],
    ...(body && { requestBody: { required: !bodyIsOptional, content: content("application/json", body) } }),
    responses: responses(route),
    ...(access === "open" && { security: [] }),
  };
}

/** Each is described as what its text is read into, such as a number. One that a transform hides stays text. */
function queryParameters(query: z.ZodMiniObject): object[] {
  const { properties = {} } = z.toJSONSchema(query, { io: "output", unrepresentable: "any" });
  return Object.entries(properties).map(([name, property]) => {
    const { description, ...schema } = property as z.core.JSONSchema.JSONSchema;
    return { name, in: "query", description, schema: { ...TEXT, ...schema } };
  });
}

function responses({ answer, successes = { 200: "Done." }, refusals = [], access }: Route): object {
  const headers = ["Message", "Endpoint", "GroupLimits"].includes(answer)
    ? { ETag: { description: "For If-Match.", schema: TEXT } }
    : undefined;
  const refused = access === "open" ? [] : [...COMMON_REFUSALS, ...refusals];
  return Object.fromEntries([
    ...Object.entries(successes).map(([status, description]) => [
      status,
      { description, headers, content: content("application/json", answer) },
    ]),
    ...refused.map((status) => [status, { $ref: `#/components/responses/Refused${status}` }]),
  ]);
}

function refusal(status: number): object {
  const codes = Object.entries(REFUSAL_STATUS).flatMap(([code, each]) => (each === status ? code : []));
  const retryAfter = { "Retry-After": { description: "Seconds to wait.", schema: { type: "integer" } } };
  return {
    description: `Refused, with one of these codes: ${codes.join(", ")}.`,
    ...((status === 429 || status === 503) && { headers: retryAfter }),
    content: content("application/problem+json", "Problem"),
  };
}

function componentSchemas(): Record<string, object> {
  const registry = z.registry<{ id: string }>();
  for (const [id, schema] of Object.entries({ ...REQUESTS, ...ANSWERS })) registry.add(schema, { id });
  const { schemas } = z.toJSONSchema(registry, { io: "input", uri: schemaUri });
  // As parts of one document they have no address or dialect of their own.
  return Object.fromEntries(Object.entries(schemas).map(([id, { $id, $schema, ...schema }]) => [id, schema]));
}
