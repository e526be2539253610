import type { createApi } from "../http/api.ts";
import { deployed, setting } from "./deployed.ts";
import { servingOnly } from "./limit-routes.ts";
import { requireIam } from "./require-iam.ts";
import { alsoBehindRestApi } from "./rest-api.ts";
import { apiKeyCheck, secretReader } from "./secrets.ts";

export function deployedApi(create: typeof createApi): ReturnType<typeof alsoBehindRestApi> {
  return deployed((service, settings) => {
    const { secretId, keyName } = settings;
    const authorize = secretId === undefined ? undefined : apiKeyCheck(secretReader(secretId));
    const api = servingOnly(service, create, { serves: setting(settings, "serves"), authorize, keyName });
    return alsoBehindRestApi(authorize ? api : requireIam(service, api));
  });
}
