import { join, resolve } from "node:path";
import { Duration, Stack } from "aws-cdk-lib";
import type { Alarm } from "aws-cdk-lib/aws-cloudwatch";
import { Grant } from "aws-cdk-lib/aws-iam";
import type { Construct } from "constructs";
import { buildSync } from "esbuild";
import { InvalidValue } from "../lib/base/errors.ts";
import { DEFAULT_TABLE, ENGINES, readTableName } from "../lib/relay/database.ts";
import type { Engine } from "../lib/relay/engine.ts";
import { RELAY_VARIABLE, type RelaySettings } from "../lib/relay/secret.ts";
import { allowSecret, secretIdOf } from "./access.ts";
import { relayAlarms } from "./alarms.ts";
import type { ApiFunction } from "./api-function.ts";
import type { Deployment } from "./deployment.ts";
import type { RelayProps } from "./props.ts";
import { refuse, refuseUnknownKeys } from "./refusals.ts";
import { ServiceFunction } from "./service-function.ts";
import { tickEvery } from "./timers.ts";

/** It relays for half of this, and the rest is for the page in hand. */
const TIMEOUT = Duration.seconds(125);
/** Where Lambda keeps the certificates of RDS, which Node does not load by itself. */
const AMAZON_CERTIFICATES = "/var/runtime/ca-cert.pem";

const KEYS = ["engine", "secret", "table", "host", "database", "vpc", "vpcSubnets", "securityGroups"];

/** `delayline relay` as a function that is always running, a minute at a time. */
export class RelayFunction extends ServiceFunction {
  readonly alarms: Alarm[];
  readonly #engine: Engine;
  readonly #baseDir: string;

  constructor(scope: Construct, id: string, deployment: Deployment, props: RelayProps, api: ApiFunction) {
    checkRelay(props);
    const { engine, secret, table = DEFAULT_TABLE, host, database, ...network } = props;
    const settings: RelaySettings = {
      deployment: deployment.name,
      engine,
      secretId: secretIdOf(secret),
      table,
      host,
      database,
      functionName: api.function.functionName,
      apiKeyId: api.apiKey && secretIdOf(api.apiKey),
    };
    super(scope, id, {
      ...network,
      deployment,
      entry: "relay",
      description: "delayline: passes on the rows of an outbox table",
      timeout: TIMEOUT,
      memorySize: 256,
      environment: {
        [RELAY_VARIABLE]: Stack.of(scope).toJsonString(settings),
        NODE_EXTRA_CA_CERTS: AMAZON_CERTIFICATES,
      },
    });
    this.#engine = ENGINES[engine];
    this.#baseDir = resolve(deployment.props.baseDir ?? ".");
    const { grantee } = this;
    Grant.addToPrincipal({ grantee, actions: ["lambda:InvokeFunction"], resourceArns: [api.function.functionArn] });
    for (const each of [secret, api.apiKey]) if (each) allowSecret(grantee, each);
    tickEvery(this, Duration.minutes(1));
    this.alarms = relayAlarms(this, deployment);
  }

  /** The driver is the user's own, since only those who have a relay install one. */
  protected override seal(folder: string): void {
    const { driver } = this.#engine;
    try {
      buildSync({
        absWorkingDir: this.#baseDir,
        stdin: { contents: `module.exports = require("${driver}");`, resolveDir: this.#baseDir },
        outfile: join(folder, "node_modules", driver, "index.js"),
        bundle: true,
        minify: true,
        platform: "node",
        target: "node20",
        logLevel: "silent",
      });
    } catch (error) {
      if (!String(error).includes(`Could not resolve "${driver}"`)) throw error;
      refuse("relay", `needs the database's driver. Run: npm install ${driver}`);
    }
    super.seal(folder);
  }
}

function checkRelay(props: RelayProps): void {
  refuseUnknownKeys("relay.", props, KEYS);
  const { engine, secret, table = DEFAULT_TABLE, vpc, vpcSubnets, securityGroups } = props;
  if (!Object.hasOwn(ENGINES, engine))
    refuse("relay.engine", 'must be "postgres" or "mysql". For MariaDB, give "mysql".');
  if (secret?.secretArn === undefined) refuse("relay.secret", "must be a secret, such as the database's own.");
  if (!vpc && (vpcSubnets || securityGroups)) refuse("relay.vpc", "is needed with vpcSubnets or securityGroups.");
  try {
    readTableName(table);
  } catch (error) {
    if (error instanceof InvalidValue) refuse("relay.table", error.message);
    throw error;
  }
}
