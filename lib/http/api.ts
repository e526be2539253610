import type { Hono } from "hono";
import type { Service } from "../service/service.ts";
import type { Handlers } from "./call.ts";
import { checkHandlers } from "./handlers/check.ts";
import { endpointHandlers } from "./handlers/endpoints.ts";
import { eraseHandlers } from "./handlers/erase.ts";
import { groupHandlers } from "./handlers/groups.ts";
import { listHandlers } from "./handlers/lists.ts";
import { messageHandlers } from "./handlers/messages.ts";
import { pullHandlers } from "./handlers/pull.ts";
import { replayHandlers } from "./handlers/replay.ts";
import { serviceHandlers } from "./handlers/service.ts";
import { topicHandlers } from "./handlers/topics.ts";
import { type ApiOptions, createRouter } from "./router.ts";
import { BODIES, QUERIES } from "./schemas.ts";

const HANDLERS: Handlers = {
  ...serviceHandlers,
  ...messageHandlers,
  ...listHandlers,
  ...eraseHandlers,
  ...replayHandlers,
  ...topicHandlers,
  ...pullHandlers,
  ...groupHandlers,
  ...endpointHandlers,
  ...checkHandlers,
};

export function createApi(service: Service, options: ApiOptions = {}): Hono {
  return createRouter(service, { handlers: HANDLERS, bodies: BODIES, queries: QUERIES }, options);
}
