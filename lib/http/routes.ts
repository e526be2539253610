import type { ANSWERS } from "./openapi/answers.ts";
import type { BODIES, QUERIES } from "./schemas.ts";

// The server, /openapi.json, the function URLs' access levels and the console's forwarder are all made from this table.
// It names schemas and loads none, so any part may import it. The compiler demands a handler for each row.

/**
 * The least that a caller needs. `open` needs no key. `schedule` is served by the scheduling URL, and `worker` by a pull
 * subscription's own. The managing URL serves every route.
 */
export type Access = "open" | "schedule" | "worker" | "manage";

export interface Route {
  method: "GET" | "POST" | "PUT" | "PATCH" | "DELETE";
  path: string;
  access: Access;
  /** The console's page uses it, so `delayline console` sends it on with the operator's credentials. */
  console?: true;
  /** Its heading in /openapi.json. */
  tag: string;
  summary: string;
  query?: keyof typeof QUERIES;
  body?: keyof typeof BODIES;
  bodyIsOptional?: true;
  /** It reads the headers of a write. */
  writes?: true;
  answer: keyof typeof ANSWERS;
  /** What each successful status means, where there is more to say than 200. */
  successes?: Record<number, string>;
  /** Beyond those that any request may get. */
  refusals?: readonly number[];
}

const TOPIC = "/v1/topics/{topic}";
const MESSAGE = `${TOPIC}/messages/{id}`;
const SUBSCRIPTION = `${TOPIC}/subscriptions/{name}`;
const GROUP = `${TOPIC}/groups/{group}`;
const OF_GROUP = { access: "manage", console: true, tag: "groups" } as const;
const LIMITS = { ...OF_GROUP, path: `${GROUP}/limits/{subscription}`, answer: "GroupLimits" } as const;
const CHECK = { path: `${TOPIC}/checks/{id}`, access: "manage", tag: "service", answer: "Check" } as const;
const WRITE = { writes: true, answer: "Message", refusals: [409, 412] } as const;
const WITH_REASON = { body: "ReasonRequest", bodyIsOptional: true } as const;
const SETTLE = { answer: "ReceiptAnswer", refusals: [409] } as const;

/** By operation id. Generated clients take their method names from the ids, so those are kept for good. */
export const ROUTES = {
  createMessage: {
    ...WRITE,
    method: "POST",
    path: `${TOPIC}/messages`,
    access: "schedule",
    console: true,
    tag: "messages",
    summary: "Schedule a message",
    body: "NewMessageRequest",
    successes: { 201: "Created.", 200: "The same request was made before. Nothing changed." },
  },
  putMessage: {
    ...WRITE,
    method: "PUT",
    path: MESSAGE,
    access: "schedule",
    console: true,
    tag: "messages",
    summary: "Create a message, or replace it whatever its state",
    body: "MessageRequest",
    successes: { 201: "Created.", 200: "Replaced." },
  },
  getMessage: {
    method: "GET",
    path: MESSAGE,
    access: "schedule",
    console: true,
    tag: "messages",
    summary: "Read a message, or wait for it to finish",
    query: "get",
    answer: "Message",
  },
  changeMessage: {
    ...WRITE,
    method: "PATCH",
    path: MESSAGE,
    access: "schedule",
    console: true,
    tag: "messages",
    summary: "Change some fields; null clears one",
    body: "MessageRequest",
  },
  cancelMessage: {
    ...WRITE,
    method: "DELETE",
    path: MESSAGE,
    access: "schedule",
    console: true,
    tag: "messages",
    summary: "Cancel a message, or discard a dead one",
    query: "cancel",
    successes: {
      200: "No attempt is running and none will start.",
      202: "An attempt is running. None will start after it.",
    },
  },
  fireMessage: {
    ...WRITE,
    method: "POST",
    path: `${MESSAGE}/fire`,
    access: "schedule",
    console: true,
    tag: "messages",
    summary: "Make a message due now",
    body: "FireRequest",
    bodyIsOptional: true,
  },
  redriveMessage: {
    ...WRITE,
    ...WITH_REASON,
    method: "POST",
    path: `${MESSAGE}/redrive`,
    access: "manage",
    console: true,
    tag: "messages",
    summary: "Give a dead message a fresh set of attempts, or try a retrying one now",
  },
  eraseMessage: {
    ...WITH_REASON,
    method: "POST",
    path: `${MESSAGE}/erase`,
    access: "manage",
    console: true,
    tag: "messages",
    summary: "Remove a message for good, with its payload and errors",
    writes: true,
    answer: "EraseAnswer",
    successes: { 200: "It is gone.", 202: "An attempt is running. The erase completes after it." },
    refusals: [409, 412],
  },
  preview: {
    method: "POST",
    path: `${TOPIC}/preview`,
    access: "schedule",
    console: true,
    tag: "messages",
    summary: "See when a message would fire, and write nothing",
    body: "PreviewRequest",
    writes: true,
    answer: "Preview",
    refusals: [409],
  },
  writeBatch: {
    method: "POST",
    path: `${TOPIC}/batch`,
    access: "schedule",
    tag: "messages",
    summary: "Create, replace or cancel many messages, with a result for each",
    body: "BatchRequest",
    writes: true,
    answer: "BatchAnswer",
  },
  prepareWrite: {
    ...WRITE,
    method: "POST",
    path: `${TOPIC}/prepare`,
    access: "schedule",
    tag: "messages",
    summary: "Prepare a write to commit in your own DynamoDB transaction",
    body: "Entry",
    answer: "Prepared",
    refusals: [...WRITE.refusals, 501],
  },
  wakeMessage: {
    method: "POST",
    path: `${MESSAGE}/wake`,
    access: "schedule",
    tag: "messages",
    summary: "Queue a committed message without waiting for the sweep",
    answer: "Message",
  },
  listTopics: {
    method: "GET",
    path: "/v1/topics",
    access: "manage",
    console: true,
    tag: "topics",
    summary: "List the topics",
    answer: "Topics",
  },
  listMessages: {
    method: "GET",
    path: `${TOPIC}/messages`,
    access: "manage",
    console: true,
    tag: "topics",
    summary: "List messages, from an index that can lag",
    query: "list",
    answer: "MessagePage",
  },
  cancelMessages: {
    method: "POST",
    path: `${TOPIC}/cancel`,
    access: "manage",
    console: true,
    tag: "topics",
    summary: "Cancel by tag, group, series or time",
    body: "BulkCancelRequest",
    answer: "BulkCancelAnswer",
  },
  redriveMessages: {
    method: "POST",
    path: `${TOPIC}/redrive`,
    access: "manage",
    console: true,
    tag: "topics",
    summary: "Redrive by tag, group, series or time",
    body: "BulkRedriveRequest",
    answer: "BulkRedriveAnswer",
  },
  replayMessages: {
    method: "POST",
    path: `${TOPIC}/replay`,
    access: "manage",
    console: true,
    tag: "topics",
    summary: "Run delivered firings again, at one subscription",
    body: "ReplayRequest",
    writes: true,
    answer: "ReplayAnswer",
  },
  eraseMessages: {
    method: "POST",
    path: `${TOPIC}/erase`,
    access: "manage",
    console: true,
    tag: "topics",
    summary: "Erase by tag or group, in every state",
    body: "BulkEraseRequest",
    answer: "BulkEraseAnswer",
    successes: { 200: "These are gone.", 202: "Some attempts are running. Their erases complete after them." },
  },
  pauseTopic: {
    ...WITH_REASON,
    method: "POST",
    path: `${TOPIC}/pause`,
    access: "manage",
    console: true,
    tag: "topics",
    summary: "Stop a topic's deliveries",
    answer: "PauseAnswer",
  },
  resumeTopic: {
    ...WITH_REASON,
    method: "POST",
    path: `${TOPIC}/resume`,
    access: "manage",
    console: true,
    tag: "topics",
    summary: "Restart a topic's deliveries",
    answer: "PauseAnswer",
  },
  getPause: {
    method: "GET",
    path: `${TOPIC}/pause`,
    access: "manage",
    console: true,
    tag: "topics",
    summary: "See whether a topic is paused, without counting anything",
    answer: "PauseAnswer",
  },
  getStats: {
    method: "GET",
    path: `${TOPIC}/stats`,
    access: "manage",
    console: true,
    tag: "topics",
    summary: "Count pending, overdue and dead messages",
    answer: "Stats",
  },
  getForecast: {
    method: "GET",
    path: `${TOPIC}/forecast`,
    access: "manage",
    console: true,
    tag: "topics",
    summary: "Count what is due when",
    query: "forecast",
    answer: "Forecast",
  },
  listGroups: {
    ...OF_GROUP,
    method: "GET",
    path: `${TOPIC}/groups`,
    summary: "List the groups that are waiting, paused or blocked",
    query: "groups",
    answer: "GroupPage",
  },
  getGroup: {
    ...OF_GROUP,
    method: "GET",
    path: GROUP,
    summary: "See what a group has running and waiting",
    answer: "Group",
  },
  pauseGroup: {
    ...WITH_REASON,
    ...OF_GROUP,
    method: "POST",
    path: `${GROUP}/pause`,
    summary: "Stop a group's deliveries",
    answer: "GroupPauseAnswer",
  },
  resumeGroup: {
    ...WITH_REASON,
    ...OF_GROUP,
    method: "POST",
    path: `${GROUP}/resume`,
    summary: "Restart a group's deliveries",
    answer: "GroupPauseAnswer",
  },
  putGroupLimits: {
    ...LIMITS,
    method: "PUT",
    summary: "Give a group limits of its own",
    body: "GroupLimitsRequest",
    refusals: [412],
  },
  getGroupLimits: { ...LIMITS, method: "GET", summary: "Read a group's own limits" },
  deleteGroupLimits: {
    ...LIMITS,
    method: "DELETE",
    summary: "Put a group back under the config's limits",
    refusals: [412],
  },
  putEndpoint: {
    ...OF_GROUP,
    method: "PUT",
    path: `${GROUP}/endpoints/{subscription}`,
    summary: "Set, enable or rotate a group's own webhook",
    body: "EndpointRequest",
    writes: true,
    answer: "Endpoint",
    successes: { 201: "Created.", 200: "Changed." },
    refusals: [409, 412],
  },
  getEndpoint: {
    ...OF_GROUP,
    method: "GET",
    path: `${GROUP}/endpoints/{subscription}`,
    summary: "Read a group's webhook, without its secret",
    answer: "Endpoint",
  },
  deleteEndpoint: {
    ...OF_GROUP,
    method: "DELETE",
    path: `${GROUP}/endpoints/{subscription}`,
    summary: "Remove a group's webhook",
    answer: "Removed",
    refusals: [412],
  },
  receive: {
    method: "POST",
    path: `${SUBSCRIPTION}/receive`,
    access: "worker",
    tag: "pull",
    summary: "Lease due messages",
    body: "ReceiveRequest",
    bodyIsOptional: true,
    answer: "ReceiveAnswer",
  },
  ack: {
    ...SETTLE,
    method: "POST",
    path: `${SUBSCRIPTION}/ack`,
    access: "worker",
    tag: "pull",
    summary: "Record a success",
    body: "AckRequest",
  },
  nack: {
    ...SETTLE,
    method: "POST",
    path: `${SUBSCRIPTION}/nack`,
    access: "worker",
    tag: "pull",
    summary: "Record a failure, or put the message off",
    body: "NackRequest",
  },
  extend: {
    ...SETTLE,
    method: "POST",
    path: `${SUBSCRIPTION}/extend`,
    access: "worker",
    tag: "pull",
    summary: "Keep a lease for longer",
    body: "ExtendRequest",
  },
  startCheck: { ...CHECK, method: "PUT", summary: "Send a probe through each subscription" },
  getCheck: { ...CHECK, method: "GET", summary: "See how far a check's probes have come" },
  endCheck: { ...CHECK, method: "DELETE", summary: "Remove a check's probes" },
  getHealth: {
    method: "GET",
    path: "/health",
    access: "open",
    tag: "service",
    summary: "See that the service is up",
    query: "health",
    answer: "Health",
  },
  getOpenApi: {
    method: "GET",
    path: "/openapi.json",
    access: "open",
    tag: "service",
    summary: "Read this document",
    answer: "OpenApi",
  },
} as const satisfies Record<string, Route>;

export type RouteName = keyof typeof ROUTES;

export type RouteNameAt<Level extends Access> = {
  [Name in RouteName]: (typeof ROUTES)[Name]["access"] extends Level ? Name : never;
}[RouteName];

export const ALL_ROUTES = Object.entries<Route>(ROUTES).map(([name, route]) => ({ name: name as RouteName, ...route }));

/** Every GET but a check's, which takes its probes from the queues, and previews. */
export function onlyReads({ name, method }: { name: RouteName; method: Route["method"] }): boolean {
  return method === "GET" ? name !== "getCheck" : name === "preview";
}

/** What a URL of this access level serves. */
export function routesFor(access: Access | "read"): Route[] {
  if (access === "read") return ALL_ROUTES.filter(onlyReads);
  return ALL_ROUTES.filter((route) => access === "manage" || route.access === access || route.access === "open");
}

/** The path as Hono spells it. A part that is named in `fixed` matches only that value. */
export function routerPath({ path }: Route, fixed: Record<string, string> = {}): string {
  return path.replace(/\{(\w+)\}/g, (_, part: string) => fixed[part] ?? `:${part}`);
}

/** Only a route that can answer 412 compares ETags. */
export function takesIfMatch({ refusals = [] }: Route): boolean {
  return refusals.includes(412);
}
