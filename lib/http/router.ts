import { type Context, Hono, type MiddlewareHandler } from "hono";
import { routePath } from "hono/route";
import { invalid, Refusal } from "../base/errors.ts";
import type { Service } from "../service/service.ts";
import { type Call, type RouteSet, readCall } from "./call.ts";
import { bearerOf } from "./caller.ts";
import { problemAnswer, problemOf } from "./output.ts";
import { ALL_ROUTES, type RouteName, routerPath } from "./routes.ts";

const METHODS = ["GET", "POST", "PUT", "PATCH", "DELETE"];

export interface ApiOptions {
  /** Given the bearer token, if any. Without it every caller is let in, as behind IAM. */
  authorize?: ((bearer: string | undefined) => Promise<boolean>) | undefined;
}

/** Serves the routes that `given` has handlers for. */
export function createRouter<Name extends RouteName>(
  service: Service,
  given: RouteSet<Name>,
  { authorize }: ApiOptions,
): Hono {
  const set = given as unknown as RouteSet;
  // Routes match the path as it was sent, and each part is decoded once: "a/b" and "a%2Fb" are different ids.
  const api = new Hono({ getPath: ({ url }) => new URL(url).pathname });
  const serve = (routes: typeof ALL_ROUTES) => {
    for (const route of routes.filter(({ name }) => name in set.handlers)) {
      const handle = set.handlers[route.name] as (call: Call) => Response | Promise<Response>;
      api.on(route.method, routerPath(route), async (c) => {
        const isAuthorized = async () => !authorize || authorize(bearerOf(c.req));
        return handle({ ...(await readCall(service, set, route, c.req)), isAuthorized });
      });
    }
  };
  // A route is under the middleware above it. Health checks come too often to be reported.
  serve(ALL_ROUTES.filter(({ name }) => name === "getHealth"));
  api.use(reportRequests(service));
  serve(ALL_ROUTES.filter(({ name, access }) => access === "open" && name !== "getHealth"));
  if (authorize) api.use(requireBearer(authorize));
  api.use(refuseUndecodable);
  serve(ALL_ROUTES.filter(({ access }) => access !== "open"));

  api.notFound((c) => noRoute(service, api, c));
  api.onError((error) => problemAnswer(problemOf(service, error)));
  return api;
}

function reportRequests({ ports }: Service): MiddlewareHandler {
  return async (c, next) => {
    const startedAtMs = ports.clock.nowMs();
    await next();
    const durationMs = ports.clock.nowMs() - startedAtMs;
    const route = routePath(c, -1).replace(/:(\w+)/g, "{$1}");
    const method = METHODS.includes(c.req.method) ? c.req.method : "OTHER";
    const refused = c.error instanceof Refusal && { code: c.error.code };
    ports.emit({ type: "request", method, route, status: c.res.status, ...refused, durationMs });
  };
}

function requireBearer(authorize: NonNullable<ApiOptions["authorize"]>): MiddlewareHandler {
  return async (c, next) => {
    const bearer = bearerOf(c.req);
    if (await authorize(bearer)) return next();
    const problem = bearer === undefined ? "is missing" : "holds the wrong key";
    throw new Refusal("unauthorized", `${problem}. Send the API key as "Bearer KEY".`, "Authorization");
  };
}

const refuseUndecodable: MiddlewareHandler = (c, next) => {
  try {
    decodeURIComponent(c.req.path);
  } catch {
    throw invalid(
      c.req.path.includes("/groups/") ? "group" : "id",
      "is not valid percent-encoded UTF-8. In a path, write % as %25.",
    );
  }
  return next();
};

function noRoute(service: Service, api: Hono, c: Context): Response {
  const { method, path } = c.req;
  const allowed = METHODS.filter((each) =>
    api.router.match(each, path)[0].some(([[, route]]) => route.method === each),
  );
  const allow = allowed.join(", ");
  if (allow)
    return problemAnswer(problemOf(service, new Refusal("method-not-allowed", `Use ${allow} here, not ${method}.`)), {
      allow,
    });
  const detail = "There is no such route: GET /openapi.json lists them. In a path, write an id's / as %2F.";
  return problemAnswer(problemOf(service, new Refusal("unknown-route", detail)));
}
