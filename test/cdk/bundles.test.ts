import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { Webhook } from "standardwebhooks";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { HOUR_MS } from "../../lib/base/limits.ts";
import { sqsEvent } from "./support/events.ts";
import { API_KEY, BILLING_ARN, openShop, type Shop, WEBHOOK_SECRET } from "./support/shop.ts";

// Each function runs from its folder in cdk.out, in a process that has only its template's environment.

const EXACT = '{"z":9007199254740993,"1":1.10,"订单":"é"}';

let shop: Shop;
beforeAll(async () => {
  shop = await openShop();
});
afterAll(() => shop?.close());

const send = (topic, id, payload = "null", more = "") =>
  shop.call("ScheduleApi", "POST", `${topic}/messages`, `{"id":${JSON.stringify(id)},"payload":${payload}${more}}`);
const read = async (topic, id) =>
  (await shop.call("ScheduleApi", "GET", `${topic}/messages/${encodeURIComponent(id)}`)).json;
const requestsTo = (service) => shop.gateway.requests.filter((request) => request.service === service);

describe("the API", () => {
  test("keeps apart ids that differ only in their encoding", async () => {
    const ids = ["a/b", "a%2Fb", "a?b", "a#1", "订单"];
    for (const id of ids) expect((await send("orders", id, "null", ',"delay":"1 year"')).status).toBe(201);
    for (const id of ids) expect((await read("orders", id)).id).toBe(id);
  });

  test("takes its key, and no other", async () => {
    const status = async (authorization) =>
      (await shop.callBare("ScheduleApi", "GET", "/v1/topics/orders/messages/none", undefined, { authorization }))
        .status;
    expect(await status(`Bearer ${API_KEY}`)).toBe(404);
    for (const wrong of [undefined, "Bearer ", `Bearer ${API_KEY}x`, API_KEY]) expect(await status(wrong)).toBe(401);
    expect(requestsTo("secretsmanager")).toHaveLength(1);
  });

  test.each([
    ["GET", "orders/messages"],
    ["GET", "orders/stats"],
    ["POST", "orders/pause"],
    ["POST", "orders/cancel"],
    ["POST", "orders/redrive"],
    ["POST", "orders/messages/a/redrive"],
    ["POST", "orders/messages/a/../../pause"],
    ["POST", "orders/messages/%2e%2e/pause"],
    ["POST", "invoices/subscriptions/workers/receive"],
  ])("refuses %s %s at the URL for apps", async (method, path) => {
    const { status, json } = await shop.call("ScheduleApi", method, path, { all: true });
    expect({ status, ...json }).toMatchObject({ status: 403, detail: expect.stringContaining("ManageUrl") });
  });

  test("serves a pull worker its own subscription, and nothing else", async () => {
    const status = async (method, path) => (await shop.call("workers/PullApi", method, path, { wait: "0s" })).status;
    expect(await status("POST", "invoices/subscriptions/workers/receive")).toBe(200);
    expect(await status("POST", "alerts/subscriptions/oncall/receive")).toBe(403);
    expect(await status("POST", "invoices/messages")).toBe(403);
  });
});

describe("a consumer", () => {
  test("runs a handler with the user's environment", async () => {
    await send("orders", "good");
    await send("orders", "bad", '{"fail":true}');
    expect(await shop.poll("cancel/Consumer")).toEqual([]);
    expect((await read("orders", "good")).subscriptions.cancel.state).toBe("delivered");
    expect(JSON.stringify((await read("orders", "bad")).lastError)).toContain("Told to fail, in staging.");
  });

  test("signs a webhook with the secret from Secrets Manager", async () => {
    await send("orders", "hooked", EXACT);
    await shop.poll("crm/Consumer");
    const { body, headers } = requestsTo("webhook").find(({ input }) => input.id === "hooked");
    expect(new Webhook(WEBHOOK_SECRET).verify(body, headers).body).toBe(EXACT);
  });

  test("invokes the user's function", async () => {
    await send("invoices", "billed", EXACT);
    await shop.poll("billing/Consumer");
    expect(requestsTo("lambda")).toMatchObject([{ input: { id: "billed", body: EXACT } }]);
    expect(decodeURIComponent(requestsTo("lambda")[0].url.pathname)).toContain(BILLING_ARN);
  });

  test("sends on to the user's queue", async () => {
    await send("alerts", "queued", EXACT);
    await shop.poll("legacy/Consumer");
    expect(await shop.receive(shop.synthesized.at("Legacy").id)).toMatchObject([{ Body: EXACT }]);
  });

  test("reports a pointer that it cannot read, and finishes the rest of its batch", async () => {
    await send("invoices", "mate");
    const pointers = await shop.receive("shop_invoices_billing");
    const event = sqsEvent("shop_invoices_billing", [{ MessageId: "broken", Body: "{" }, ...pointers]);
    expect(await shop.invoke("billing/Consumer", event)).toEqual({ batchItemFailures: [{ itemIdentifier: "broken" }] });
    expect((await read("invoices", "mate")).subscriptions.billing.state).toBe("delivered");
  });
});

test("the sweeper sends a long delay's pointer once it is near", async () => {
  await send("invoices", "long", "null", ',"delay":"1h"');
  const waiting = async () => (await shop.receive("shop_invoices_billing")).filter(({ Body }) => Body.includes("long"));
  await shop.tick();
  expect(await waiting()).toHaveLength(0);
  shop.advance(HOUR_MS - 60_000);
  await shop.tick();
  expect(await waiting()).toHaveLength(1);
});

test("a one-time schedule is spelled as Scheduler demands, and deletes itself", () => {
  const created = requestsTo("scheduler").filter(({ method }) => method === "POST");
  expect(created).not.toEqual([]);
  for (const { url, input } of created) {
    expect(url.pathname).toMatch(/^\/schedules\/[\w.-]{1,64}$/);
    expect(input).toMatchObject({
      GroupName: shop.synthesized.at("Schedules").Properties.Name,
      ScheduleExpression: expect.stringMatching(/^at\(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\)$/),
      ActionAfterCompletion: "DELETE",
    });
  }
});

test("a pointer starts a new chain for Lambda's recursion detection", () => {
  const traced = (operation) =>
    new Set(
      shop.gateway.requests
        .filter((each) => each.operation === operation)
        .map(({ headers }) => "x-amzn-trace-id" in headers),
    );
  expect(traced("PutItem")).toEqual(new Set([true]));
  expect(traced("SendMessageBatch")).toEqual(new Set([false]));
});

test("the alarms watch metrics that the functions write", async () => {
  await send("orders", "stubborn", '{"fail":true}', ',"retry":{"attempts":9,"backoff":"1s"}');
  for (let attempts = 0; attempts < 3; attempts++) {
    shop.advance(HOUR_MS);
    await shop.tick();
    await shop.poll("cancel/Consumer");
  }
  const written = () =>
    shop.logs
      .filter((line) => line.startsWith('{"_aws"'))
      .map((line) => JSON.parse(line))
      .flatMap((document) => {
        return document._aws.CloudWatchMetrics.flatMap(({ Namespace, Dimensions, Metrics }) => {
          const values = Dimensions[0].map((Name) => ({ Name, Value: document[Name] }));
          return Metrics.map(({ Name }) => ({ Namespace, MetricName: Name, Dimensions: values }));
        });
      });
  for (const id of ["Lateness", "Overdue", "FailingAttempts", "DeadMessages", "SilentSweeper"]) {
    const { Namespace, MetricName, Dimensions } = shop.synthesized.at(`orders/${id}`).Properties;
    await expect.poll(written).toContainEqual({ Namespace, MetricName, Dimensions });
  }
});

describe("a cold start", () => {
  /** The entry file and all that it imports outright. */
  function loadedAtStart(path, file = "index.mjs", seen = new Set()) {
    if (seen.has(file)) return "";
    seen.add(file);
    const code = readFileSync(join(shop.synthesized.folderOf(shop.synthesized.at(`${path}/Function`)), file), "utf8");
    const imports = [...code.matchAll(/(?:from|import)"\.\/([\w-]+\.mjs)"/g)];
    return code + imports.map(([, name]) => loadedAtStart(path, name, seen)).join("");
  }
  const MARKS = {
    zod: "ZodError",
    scheduler: "AWSChronosService",
    lambda: "AWSGirApiService",
    secrets: "https://secretsmanager.",
    esbuild: "ESBUILD_BINARY_PATH",
  };

  test.each([
    ["Sweeper", []],
    ["cancel/Consumer", []],
    ["crm/Consumer", []],
    ["legacy/Consumer", []],
    ["billing/Consumer", ["lambda"]],
    ["ScheduleApi", ["zod"]],
  ])("of %s loads only %j beyond DynamoDB and SQS", (path, expected) => {
    const code = loadedAtStart(path);
    expect(Object.keys(MARKS).filter((name) => code.includes(MARKS[name]))).toEqual(expected);
  });

  test("of ScheduleApi loads none of the operators' and workers' routes", () => {
    const ofNack = "The worker sent a nack.";
    expect(loadedAtStart("ManageApi")).toContain(ofNack);
    expect(loadedAtStart("ScheduleApi")).not.toContain(ofNack);
  });

  test("leaves the other clients in files of their own", () => {
    const folder = shop.synthesized.folderOf(shop.synthesized.at("ScheduleApi/Function"));
    const all = readdirSync(folder).map((file) => readFileSync(join(folder, file), "utf8"));
    for (const mark of [MARKS.scheduler, MARKS.secrets]) expect(all.some((code) => code.includes(mark))).toBe(true);
  });
});
