import type { Context } from "hono";
import type * as z from "zod/mini";
import type { Service, Topic } from "../service/service.ts";
import { refuseConditions } from "./conditions.ts";
import { check, readJson, readQuery, refuseLongQuery, refuseQuery } from "./input.ts";
import { emptyRequest } from "./requests/fields.ts";
import type { ROUTES, Route, RouteName } from "./routes.ts";
import type { BODIES, QUERIES } from "./schemas.ts";

type Row<Name extends RouteName> = (typeof ROUTES)[Name];

/** A request whose query and body have passed the schemas that its route names. */
export interface Call<Name extends RouteName = RouteName> {
  service: Service;
  topic: Row<Name>["path"] extends `${string}{topic}${string}` ? Topic : undefined;
  query: Row<Name> extends { query: infer Key extends keyof typeof QUERIES }
    ? z.output<(typeof QUERIES)[Key]>
    : unknown;
  body: Row<Name> extends { body: infer Key extends keyof typeof BODIES } ? z.output<(typeof BODIES)[Key]> : unknown;
  /** For its headers, the parts of its path, and its signal. */
  request: Context["req"];
  /** For an open route, which also answers a caller who is not. */
  isAuthorized(): Promise<boolean>;
}

export type Handlers = { [Name in RouteName]: (call: Call<Name>) => Response | Promise<Response> };

/** All that it takes to serve these routes: their handlers, and the schemas that their rows name. */
export interface RouteSet<Name extends RouteName = RouteName> {
  handlers: Pick<Handlers, Name>;
  bodies: Pick<typeof BODIES, Extract<Row<Name>, { body: string }>["body"]>;
  queries: Pick<typeof QUERIES, Extract<Row<Name>, { query: string }>["query"]>;
}

export async function readCall(
  service: Service,
  { bodies, queries }: RouteSet,
  route: Route,
  request: Context["req"],
): Promise<Omit<Call, "isAuthorized">> {
  const topic = route.path.includes("{topic}") ? service.topic(request.param("topic") ?? "") : undefined;
  // Monitors and browsers add a query to the open routes, to get past a cache. All but one parameter is ignored.
  if (route.access === "open") return { service, request, query: { verbose: request.query("verbose") } } as Call;
  refuseLongQuery(request);
  if (route.method !== "GET" && route.method !== "DELETE") refuseQuery(request);
  refuseConditions(route, request);
  const query = readQuery(request, route.query ? (queries as typeof QUERIES)[route.query] : emptyRequest);
  const given = route.method === "GET" ? undefined : await readJson(request, route.body === "BatchRequest");
  const isOptional = !route.body || route.bodyIsOptional;
  const body = check(
    route.body ? (bodies as typeof BODIES)[route.body] : emptyRequest,
    isOptional ? (given ?? {}) : given,
  );
  return { service, topic, query, body, request } as Call;
}
