import { randomBytes } from "node:crypto";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { ReceiveMessageCommand } from "@aws-sdk/client-sqs";
import { Webhook } from "standardwebhooks";
import { expect, onTestFinished, test, vi } from "vitest";
import { connect } from "../../lib/local/backend.ts";
import { listen } from "../../lib/local/loopback.ts";
import { createQueue } from "../../lib/local/resources.ts";
import { startEmulators } from "../support/emulators.ts";
import { startEndpoint } from "../support/endpoint.ts";
import { runtimeFor } from "../support/runtime.ts";

const PAYLOAD = '{"z":9007199254740993,"1":1.10}';
const FUNCTION = { function: "arn:aws:lambda:us-east-1:000000000000:function:bill", retry: { attempts: 1 } };
const withOnly = (main) => ({ topics: { orders: { subscriptions: { main } } } });

test.each(["emails", "emails.fifo"])(
  "the queue %s is made, its address is told, and it gets the body",
  async (name) => {
    const { send, notes, clients } = await runtimeFor(
      withOnly({ queue: `arn:aws:sqs:eu-west-1:111111111111:${name}` }),
    );
    const [QueueUrl] = /http:\S+/.exec(notes[0]);
    expect(QueueUrl).toMatch(new RegExp(`^http://127.0.0.1:\\d+/\\d+/${name}$`));
    await send("orders", `{"payload":${PAYLOAD}}`);
    const { Messages } = await clients.sqs.send(new ReceiveMessageCommand({ QueueUrl, WaitTimeSeconds: 20 }), {
      requestTimeout: 30_000,
    });
    expect(Messages).toMatchObject([{ Body: PAYLOAD }]);
  },
);

test("a webhook is signed with the secret from the environment", async () => {
  const secret = `whsec_${randomBytes(32).toString("base64")}`;
  vi.stubEnv("HOOK_SECRET", secret);
  const verified = [];
  const server = createServer(async (request, response) => {
    verified.push(new Webhook(secret).verify(await text(request), request.headers));
    response.end();
  });
  onTestFinished(() => server.close().closeAllConnections());
  const webhook = await listen(server, 0);
  const { send, reaches } = await runtimeFor(withOnly({ webhook, secretEnv: "HOOK_SECRET" }));
  await send("orders", `{"id":"a","payload":${PAYLOAD}}`);
  await reaches("delivered", "orders", "a");
  expect(verified).toMatchObject([{ id: "a", body: PAYLOAD }]);
});

test("functions and transactions say that they need --endpoint", async () => {
  const { send, call, reaches, notes } = await runtimeFor(withOnly(FUNCTION));
  expect(notes).toEqual([expect.stringContaining("--endpoint")]);
  await send("orders", { id: "a" });
  expect((await reaches("dead", "orders", "a")).lastError).toContain("--endpoint");
  const { json } = await call("POST", "orders/prepare", { id: "b" });
  expect(json).toMatchObject({ code: "transactions-unavailable", detail: expect.stringContaining("--endpoint") });
});

test("a pointer that no consumer can read ends in the dead-letter queue", async () => {
  const { service } = await runtimeFor(withOnly({ pull: true }));
  const queue = service.ports.queue("orders", "main");
  vi.useFakeTimers({ toFake: ["setTimeout", "Date"] });
  onTestFinished(() => vi.useRealTimers());
  await queue.send([{ body: "not a pointer", delaySeconds: 0 }]);
  let receives = 0;
  for (; (await queue.receive(1, 0)).length > 0; receives++) vi.runOnlyPendingTimers();
  expect(receives).toBe(10);
  expect(await queue.depth()).toEqual({ ready: 0, inFlight: 0, delayed: 0, deadLettered: 1 });
});

test("a handler that is not there stops start-up, and is named", async () => {
  await expect(runtimeFor(withOnly({ handler: "./absent.ts" }))).rejects.toThrow(/absent\.ts is not a file/);
});

test("a user's consumer in a long poll does not hold up a stop", async () => {
  const { dynamoUrl, sqsUrl, stop } = await startEmulators();
  const clients = connect(dynamoUrl, sqsUrl, { requestTimeoutMs: 30_000 });
  const QueueUrl = await createQueue(clients, "emails");
  const poll = (WaitTimeSeconds) => clients.sqs.send(new ReceiveMessageCommand({ QueueUrl, WaitTimeSeconds }));
  const cutOff = expect(poll(20)).rejects.toThrow();
  await poll(1);
  await stop();
  await cutOff;
});

test.each(["embedded", "at an endpoint"])(
  "a worker that hung up takes no message from a live one: %s",
  async (where) => {
    const endpoint = where === "embedded" ? undefined : await startEndpoint();
    onTestFinished(() => endpoint?.stop());
    const config = withOnly({ pull: true, retry: { attempts: 1 } });
    const { url, send, call, service } = await runtimeFor(config, { endpoint: endpoint?.url });
    const hangUp = new AbortController();
    const polls = vi.spyOn(service.ports.queue("orders", "main"), "receive");
    const receive = "orders/subscriptions/main/receive";
    const gone = fetch(`${url}/v1/topics/${receive}`, {
      method: "POST",
      body: '{"wait":"20s"}',
      signal: hangUp.signal,
    });
    await expect.poll(() => polls).toHaveBeenCalled();
    hangUp.abort();
    await expect(gone).rejects.toThrow("aborted");
    await send("orders", { id: "a", delay: "1s" });
    expect((await call("POST", receive, { wait: "20s" })).json.messages).toMatchObject([{ id: "a", attempt: 1 }]);
  },
);
