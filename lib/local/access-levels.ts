import type { ApiOptions } from "../http/router.ts";
import { apiHandler } from "../lambda/api.ts";
import type { UrlHandler } from "../lambda/function-url.ts";
import { pathOf } from "../lambda/served.ts";
import type { Served } from "../lambda/settings.ts";
import type { Service } from "../service/service.ts";

/** Serves every route at the root, and each level of access under the path that it has in the REST API. */
export function atEveryLevel(service: Service, options: ApiOptions): UrlHandler {
  const levels: Served[] = [
    { access: "manage" },
    { access: "read" },
    { access: "schedule" },
    ...service.config.topics.flatMap(({ name: topic, subscriptions }): Served[] => [
      { access: "schedule", topics: [topic] },
      ...subscriptions
        .filter(({ target }) => target.kind === "pull")
        .map(({ name }) => ({ access: "worker" as const, topic, subscription: name })),
    ]),
  ];
  const root = apiHandler(service, options);
  const handlers = new Map<Served, UrlHandler>();
  return (event, context) => {
    const serves = levels.find((each) => event.rawPath.startsWith(`${pathOf(each)}/`));
    if (!serves) return root(event, context);
    const handler = handlers.get(serves) ?? apiHandler(service, { ...options, serves });
    handlers.set(serves, handler);
    return handler({ ...event, rawPath: event.rawPath.slice(pathOf(serves).length) }, context);
  };
}
