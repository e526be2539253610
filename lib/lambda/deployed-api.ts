import type { createApi } from "../http/api.ts";
import { deployed, setting } from "./deployed.ts";
import { urlHandler } from "./function-url.ts";
import { limitRoutes } from "./limit-routes.ts";
import { requireIam } from "./require-iam.ts";
import { alsoBehindRestApi } from "./rest-api.ts";
import { apiKeyCheck, secretReader } from "./secrets.ts";

/** `create` must make an API that has every route which the function's settings say it serves. */
export function deployedApi(create: typeof createApi): ReturnType<typeof alsoBehindRestApi> {
  return deployed((service, settings) => {
    const { secretId, keyName } = settings;
    const authorize = secretId === undefined ? undefined : apiKeyCheck(secretReader(secretId));
    const api = urlHandler(limitRoutes(service, create(service, { authorize }), setting(settings, "serves")), keyName);
    return alsoBehindRestApi(authorize ? api : requireIam(service, api));
  });
}
