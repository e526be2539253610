import { Hono } from "hono";
import { Refusal } from "../base/errors.ts";
import { findSubscription } from "../config/config.ts";
import type { createApi } from "../http/api.ts";
import { problemAnswer, problemOf } from "../http/output.ts";
import type { ApiOptions } from "../http/router.ts";
import { routerPath, routesFor } from "../http/routes.ts";
import type { Service } from "../service/service.ts";
import { type UrlHandler, urlHandler } from "./function-url.ts";
import type { Served } from "./settings.ts";

// IAM sees one action for a whole function URL, whatever the route. So each level of access is a URL of its own, with
// its own role, that serves only the routes of that level.

export interface Serving extends ApiOptions {
  serves: Served;
  /** Of the API key that `authorize` checks. */
  keyName?: string | undefined;
}

/** `create` must make an API that has every route which is to be served. */
export function servingOnly(service: Service, create: typeof createApi, serving: Serving): UrlHandler {
  const { serves, authorize, keyName } = serving;
  return urlHandler(limitRoutes(service, create(service, { authorize }), serves), keyName);
}

function limitRoutes(service: Service, api: Hono, serves: Served): Hono {
  if (serves.access === "manage") return api;

  // It reads a path just as the API does, or one spelling could pass here as one route and arrive as another.
  const limited = new Hono({ getPath: api.getPath });
  const detail = `This URL is only for ${purposeOf(serves)}. The stack's ManageUrl serves every route, to those with grantManage.`;
  const refuse = () => problemAnswer(problemOf(service, new Refusal("forbidden", detail)));
  const isServed = parameterCheck(service, serves);
  // By this the console knows to offer no action.
  limited.use(async (c, next) => {
    await next();
    c.header("delayline-access", serves.access);
  });
  for (const route of routesFor(serves.access)) {
    limited.on(route.method, routerPath(route), ({ req }) =>
      route.access === "open" || isServed(req.param()) ? api.fetch(req.raw) : refuse(),
    );
  }
  return limited.notFound(refuse);
}

type Limited = Exclude<Served, { access: "manage" }>;

function purposeOf(serves: Limited): string {
  if (serves.access === "worker") return `the workers of ${serves.subscription} on ${serves.topic}`;
  const what = serves.access === "read" ? "reading" : "scheduling, reading and changing messages by id";
  return `${what}${serves.topics ? `, on ${serves.topics.join(", ")}` : ""}`;
}

function parameterCheck({ config }: Service, serves: Limited) {
  return ({ topic, name }: Record<string, string | undefined>): boolean => {
    // A function that serves some topics knows of no others, so a list of the topics is safe.
    if (serves.access !== "worker") return topic === undefined || (serves.topics?.includes(topic) ?? true);
    const own = config.topics.find((each) => each.name === serves.topic);
    // Workers that have not heard of a rename go on using the first name.
    const names = [serves.subscription, own && findSubscription(own, serves.subscription)?.publicName];
    return topic === serves.topic && name !== undefined && names.includes(name);
  };
}
