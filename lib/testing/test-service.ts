import type { TransactItems } from "../api/envelope.ts";
import { DAY_MS } from "../base/limits.ts";
import { type Client, createClient } from "../client/client.ts";
import type { Payloads } from "../config/payloads.ts";
import type { ConfigInput } from "../config/schema.ts";
import type { AttemptRecord } from "./attempts.ts";
import type { Handlers } from "./handlers.ts";
import { ORIGIN } from "./own-client.ts";
import { createRig, type Rig, type RigOptions } from "./rig.ts";

export interface TestServiceOptions<Topics = Record<string, unknown>> {
  config: ConfigInput;
  /**
   * By topic, then subscription. One given here takes the place of the config's handler file, or stands in for a
   * webhook or an AWS service, whose attempts otherwise succeed without being sent.
   */
  handlers?: Handlers<Topics>;
  /** Where the clock starts. By default, at the real time. */
  now?: Date | string;
  /** The folder that the config's handler paths are relative to. By default, the working directory. */
  root?: string;
  /** Your own DynamoDB tables, for `context.commit` and `transactWrite`, each with the names of its keys. */
  tables?: Record<string, readonly string[]>;
  /** The clock stands still for a handler at work, until this much real time shows that it hangs. 2,000 by default. */
  hangAfterMs?: number;
  /** A seed. Messages that are due together then start in a random order, as on AWS: the same one for the same seed. */
  shuffle?: number | undefined;
}

/** The names of the topics that have a schema. */
type TypedNames<Topics> = { [Name in keyof Topics]: unknown extends Topics[Name] ? never : Name }[keyof Topics];
type IfTyped<Config extends ConfigInput, Then, Else> = [TypedNames<Payloads<Config>>] extends [never] ? Else : Then;

/** `topic` tells which payload it has. */
type AttemptOf<Topics> = { [Name in keyof Topics]: AttemptRecord<Topics[Name]> & { topic: Name } }[keyof Topics &
  string];

export interface TestService<Topics = Record<string, unknown>, Attempt = AttemptRecord> {
  client: Client<Topics>;
  /** The HTTP API. It takes a path, or a URL on any host. A request that waits moves the clock as far as it waits. */
  fetch(input: string | URL | Request, init?: RequestInit): Promise<Response>;
  now(): Date;
  /** Moves the clock on, by "90s" or "3 months" (in UTC), and delivers all that falls due. "0s" delivers what is due. */
  advance(duration: string): Promise<void>;
  advanceTo(time: Date | string): Promise<void>;
  /** For a handler that is to take its time: it resolves when the clock has been moved this far. */
  sleep(duration: string): Promise<void>;
  /** Every attempt so far, in the order that they started. Pull workers' attempts are theirs to record. */
  readonly attempts: readonly Attempt[];
  /** DynamoDB's `TransactWriteItems`, over `tables` and the items that `prepare` answers with. */
  transactWrite(items: TransactItems): Promise<void>;
  /** What one of `tables` holds, in the low-level client's shape. */
  items(table: string): Record<string, unknown>[];
}

const OPTIONS = [
  "config",
  "handlers",
  "now",
  "root",
  "tables",
  "hangAfterMs",
  "shuffle",
] satisfies (keyof TestServiceOptions)[];

/** Compression and pruning save only money, and here they would be much of the work of a long `advance`. */
const UNBILLED = { compact: false, tuning: { pruneEveryMs: 30 * DAY_MS } };

/**
 * The real API, sweep and consumers, over tables and queues in memory, on a clock that moves when you move it. It
 * holds no socket, thread or timer, so there is nothing to close.
 *
 * If a topic of the config has a schema, topic names and payloads are typed from the config.
 */
export function createTestService<const Config extends ConfigInput>(
  options: TestServiceOptions<NoInfer<Payloads<Config>>> & { config: Config } & {
    config: NoInfer<IfTyped<Config, unknown, never>>;
  },
): Promise<NoInfer<TestService<Payloads<Config>, AttemptOf<Payloads<Config>>>>>;
/** The same for a config with no schema, or with `Topics` of your own. */
export function createTestService<Topics = Record<string, unknown>, const Config extends ConfigInput = ConfigInput>(
  options: TestServiceOptions<Topics> & { config: Config; handlers?: NoInfer<IfTyped<Config, never, unknown>> },
): Promise<TestService<Topics>>;
export async function createTestService(options: TestServiceOptions): Promise<unknown> {
  checkOptions(options);
  return (await createTestRig({ ...options, ...UNBILLED })).service;
}

/** Few test runners check types, and a misspelled `handlers` would leave the real handlers running. */
function checkOptions(options: Partial<Pick<TestServiceOptions, "config" | "tables" | "shuffle">> | undefined): void {
  const unknown = Object.keys(options ?? {}).find((name) => !(OPTIONS as string[]).includes(name));
  if (unknown !== undefined) throw new Error(`${unknown}: there is no such option. Use ${OPTIONS.join(", ")}.`);
  if (!options?.config) throw new Error("config: is required. Call createTestService({ config }).");
  if (options.shuffle !== undefined && !Number.isSafeInteger(options.shuffle)) {
    throw new Error("shuffle: must be a seed, which is a whole number, as in { shuffle: 1 }.");
  }
  for (const [name, keys] of Object.entries(options.tables ?? {})) {
    if (!Array.isArray(keys) || keys.length === 0) throw new Error(`tables.${name}: list its keys, as in ["id"].`);
  }
}

/** The test service together with what is behind it, for this project's own fault tests. */
export async function createTestRig<Topics = Record<string, unknown>>(
  options: TestServiceOptions<Topics> & Pick<RigOptions, "tuning" | "everyTick" | "compact" | "emit">,
): Promise<Rig & { service: TestService<Topics> }> {
  const rig = await createRig({ ...options, handlers: options.handlers as Handlers | undefined });
  const { database, clock } = rig.ports;
  const tables = new Map(
    Object.entries(options.tables ?? {}).map(([name, keys]) => [name, database.createUserTable(name, keys)]),
  );
  const service: TestService<Topics> = {
    client: createClient<Topics>({ url: ORIGIN, fetch: rig.fetch, retries: 0 }),
    fetch: rig.fetch,
    now: () => new Date(clock.nowMs()),
    advance: rig.advance,
    advanceTo: rig.advanceTo,
    sleep: rig.sleep,
    attempts: rig.attempts,
    transactWrite: async (items) => database.transactWrite(items),
    items(name) {
      const table = tables.get(name);
      if (!table) throw new Error(`There is no table "${name}". Declare it under "tables".`);
      return table.items();
    },
  };
  return { ...rig, service };
}
