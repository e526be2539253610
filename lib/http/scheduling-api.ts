import type { Hono } from "hono";
import type { Service } from "../service/service.ts";
import type { RouteSet } from "./call.ts";
import { messageHandlers } from "./handlers/messages.ts";
import { serviceHandlers } from "./handlers/service.ts";
import { SCHEDULING_BODIES, SCHEDULING_QUERIES } from "./requests/scheduling.ts";
import { type ApiOptions, createRouter } from "./router.ts";
import type { RouteNameAt } from "./routes.ts";

const SCHEDULING_ROUTES: RouteSet<RouteNameAt<"open" | "schedule">> = {
  handlers: { ...serviceHandlers, ...messageHandlers },
  bodies: SCHEDULING_BODIES,
  queries: SCHEDULING_QUERIES,
};

/** Enough of the API for the scheduling URL, whose cold start then loads nothing that only operators and workers use. */
export function createSchedulingApi(service: Service, options: ApiOptions = {}): Hono {
  return createRouter(service, SCHEDULING_ROUTES, options);
}
