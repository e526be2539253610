import { createApi } from "../http/api.ts";
import type { ApiOptions } from "../http/router.ts";
import type { Service } from "../service/service.ts";
import { type UrlHandler, urlHandler } from "./function-url.ts";
import { limitRoutes } from "./limit-routes.ts";
import type { Served } from "./settings.ts";

export interface ApiHandlerOptions extends ApiOptions {
  /** By default, every route. */
  serves?: Served;
  /** Of the API key that `authorize` checks. */
  keyName?: string | undefined;
}

export function apiHandler(service: Service, options: ApiHandlerOptions = {}): UrlHandler {
  const { serves = { access: "manage" }, authorize, keyName } = options;
  return urlHandler(limitRoutes(service, createApi(service, { authorize }), serves), keyName);
}
