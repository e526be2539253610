import { createApi } from "../http/api.ts";
import { createSchedulingApi } from "../http/scheduling-api.ts";
import type { Service } from "../service/service.ts";
import type { UrlHandler } from "./function-url.ts";
import { type Serving, servingOnly } from "./limit-routes.ts";

/** For a process that stands in for all of the API's functions. It serves every route by default. */
export function apiHandler(service: Service, options: Partial<Serving> = {}): UrlHandler {
  const { serves = { access: "manage" } } = options;
  return servingOnly(service, serves.access === "schedule" ? createSchedulingApi : createApi, { ...options, serves });
}
