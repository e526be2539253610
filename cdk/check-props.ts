import { Token } from "aws-cdk-lib";
import type { Config, TargetConfig } from "../lib/config/config.ts";
import { KINDS, kindsThatTake } from "../lib/config/kinds/schema.ts";
import { isObject } from "../lib/config/objects.ts";
import { KNOWN_KEYS } from "../lib/config/schema.ts";
import { checkSecret } from "../lib/targets/check-secret.ts";
import { parseLogLevel } from "../lib/telemetry/logs.ts";
import { checkCapacity, checkPollers } from "./check-provisioning.ts";
import { checkOutlastsFunction } from "./function-timeout.ts";
import {
  type ApiKeyOptions,
  type DelaylineProps,
  ENCRYPTABLE,
  type RestApiOptions,
  type SubscriptionProps,
  type TopicProps,
} from "./props.ts";
import { entriesOf, refuse, refuseUnknownKeys } from "./refusals.ts";

// The props that only the construct knows. The config's validator checks the rest.

const NETWORK_KEYS = ["vpc", "vpcSubnets", "securityGroups"] as const;
export const STACK_KEYS = [
  "baseDir",
  "name",
  "apiKeys",
  "restApi",
  "check",
  "relay",
  "alarmTopic",
  "encryptionKey",
  "replicaKeyArn",
  "alsoEncrypt",
  "logRetention",
  "logLevel",
  "removalPolicy",
  "dashboard",
  "deletionProtection",
  "tracing",
  ...NETWORK_KEYS,
] satisfies (keyof DelaylineProps)[];
export const TOPIC_KEYS = [
  "latenessThreshold",
  "warmThroughput",
  "provisionedCapacity",
  "existingTableName",
  "nestedStacks",
] satisfies (keyof TopicProps)[];
export const CONSUMER_KEYS = ["environment", "memorySize", "layers", "role", "architecture", ...NETWORK_KEYS] as const;
const PUSH_KINDS = KINDS.filter((kind) => kind !== "pull");
export const KINDS_BY_KEY = {
  externalModules: ["handler"],
  secret: kindsThatTake("secretEnv"),
  apiKey: ["pull"],
  scope: PUSH_KINDS,
  provisionedPollers: PUSH_KINDS,
};
export const SUBSCRIPTION_KEYS = [...CONSUMER_KEYS, ...Object.keys(KINDS_BY_KEY)];
const REST_API_KEYS = [
  "domain",
  "webAclArn",
  "vpcEndpoints",
  "accessLogs",
  "cloudWatchRole",
  "keepFunctionUrls",
] satisfies (keyof RestApiOptions)[];
const CDK_OBJECTS: Record<string, string> = {
  alarmTopic: "Topic.fromTopicArn(…)",
  architecture: "Architecture.X86_64",
  certificate: "Certificate.fromCertificateArn(…)",
  encryptionKey: "Key.fromKeyArn(…)",
  hostedZone: "HostedZone.fromLookup(…)",
  role: "Role.fromRoleArn(…)",
  scope: "a Stack",
  secret: "Secret.fromSecretNameV2(…)",
  vpc: "Vpc.fromLookup(…)",
};

/** Comes before the config's validator, whose guesses and lists would leave out the construct's keys. */
export function checkKeys(props: DelaylineProps): void {
  refuseUnknownKeys("", props, KNOWN_KEYS.config, STACK_KEYS);
  for (const [topic, topicProps] of entriesOf(props.topics)) {
    refuseUnknownKeys(`topics.${topic}.`, topicProps, KNOWN_KEYS.topic, TOPIC_KEYS);
    for (const [name, given] of entriesOf(topicProps?.subscriptions)) {
      refuseUnknownKeys(`topics.${topic}.subscriptions.${name}.`, given, KNOWN_KEYS.subscription, SUBSCRIPTION_KEYS);
    }
  }
}

export function checkProps(props: DelaylineProps, config: Config): void {
  const { name, apiKeys = {}, logLevel, topics } = props;
  parseLogLevel(logLevel);
  if (name !== undefined) checkName(name);
  if (!isObject(apiKeys) || Object.keys(apiKeys).some((access) => access !== "schedule" && access !== "manage")) {
    refuse("apiKeys", "must be an object with schedule, manage or both, such as { schedule: true }.");
  }
  for (const [access, key] of Object.entries(apiKeys)) checkApiKey(`apiKeys.${access}`, key);
  checkFlags("", props, ["check", "deletionProtection", "tracing"]);
  checkObjects("", props);
  for (const key of NETWORK_KEYS) if (props[key] && !props.vpc) refuse(key, "needs vpc.");
  checkEncryption(props);
  checkRestApi(props.restApi);
  for (const topic of config.topics) {
    const { existingTableName, subscriptions } = topics[topic.name] ?? {};
    if (Token.isUnresolved(existingTableName)) {
      refuse(`topics.${topic.name}.existingTableName`, "must be known at synth time.");
    }
    checkCapacity(`topics.${topic.name}.provisionedCapacity`, topics[topic.name] ?? {});
    for (const subscription of topic.subscriptions) {
      const { name: stored, publicName = stored, target, timeoutMs } = subscription;
      const path = `topics.${topic.name}.subscriptions.${publicName}`;
      const given = subscriptions?.[publicName] ?? {};
      checkObjects(`${path}.`, given);
      checkKind(path, given, target);
      checkOutlastsFunction(`${path}.timeout`, timeoutMs, given.function);
      checkPollers(`${path}.provisionedPollers`, given.provisionedPollers, subscription, topic.precision);
    }
  }
}

export function checkName(name: string): void {
  if (/^[A-Za-z0-9][A-Za-z0-9-]{0,31}$/.test(name)) return;
  refuse("name", "must be 1 to 32 letters, digits and hyphens, known at synth time.");
}

export function checkApiKeyOptions(name: string, options: ApiKeyOptions): void {
  if (typeof name !== "string" || !/^[A-Za-z0-9][\w-]{0,63}$/.test(name)) {
    refuse("addApiKey", "the name must be 1 to 64 letters, digits, hyphens and underscores.");
  }
  const prefix = `addApiKey("${name}").`;
  refuseUnknownKeys(prefix, options, ["access", "topics", "secret"]);
  const { access = "schedule", topics, secret } = options;
  if (!["schedule", "read", "manage"].includes(access))
    refuse(`${prefix}access`, 'must be "schedule", "read" or "manage".');
  checkApiKey(`${prefix}secret`, secret);
  if (topics === undefined) return;
  if (access === "manage")
    refuse(`${prefix}topics`, "applies only to scheduling and reading. A managing key is good for all.");
  if (!Array.isArray(topics) || topics.length === 0) refuse(`${prefix}topics`, "must list at least one topic's name.");
}

function checkFlags<Props>(prefix: string, props: Props, keys: (keyof Props & string)[]): void {
  for (const key of keys)
    if (typeof (props[key] ?? false) !== "boolean") refuse(prefix + key, "must be true or false.");
}

/** Targets may be named by ARN, so people try it here too. CDK would crash on some of these, and ignore others. */
function checkObjects(prefix: string, props: object): void {
  for (const [key, value] of entriesOf(props)) {
    const example = CDK_OBJECTS[key];
    if (example && typeof value === "string") refuse(prefix + key, `must be a CDK object, such as ${example}.`);
  }
}

function checkApiKey(path: string, key: unknown): void {
  if (key === undefined || key === true || (isObject(key) && "secretArn" in key)) return;
  refuse(path, "must be true or a Secrets Manager secret. A key itself never goes in a template.");
}

function checkEncryption({ alsoEncrypt = [], encryptionKey }: DelaylineProps): void {
  if (!Array.isArray(alsoEncrypt) || alsoEncrypt.some((what) => !ENCRYPTABLE.includes(what))) {
    refuse("alsoEncrypt", `must be a list of any of ${ENCRYPTABLE.map((what) => `"${what}"`).join(", ")}.`);
  }
  if (alsoEncrypt.length > 0 && !encryptionKey) refuse("alsoEncrypt", "needs encryptionKey.");
}

function checkRestApi(restApi: DelaylineProps["restApi"] = false): void {
  if (typeof restApi === "boolean") return;
  if (!isObject(restApi)) refuse("restApi", "must be true or an object.");
  refuseUnknownKeys("restApi.", restApi, REST_API_KEYS);
  checkFlags<RestApiOptions>("restApi.", restApi, ["accessLogs", "cloudWatchRole", "keepFunctionUrls"]);
  const { domain, vpcEndpoints, webAclArn } = restApi;
  refuseUnknownKeys("restApi.domain.", domain, ["name", "certificate", "hostedZone"]);
  if (domain !== undefined && (typeof domain?.name !== "string" || !domain.certificate)) {
    refuse("restApi.domain", "must be an object with a name and a certificate.");
  }
  checkObjects("restApi.domain.", domain ?? {});
  if (vpcEndpoints !== undefined && !(Array.isArray(vpcEndpoints) && vpcEndpoints[0]?.vpcEndpointId)) {
    refuse("restApi.vpcEndpoints", "must list at least one interface VPC endpoint. Leave it out for a public API.");
  }
  if (webAclArn !== undefined && !Token.isUnresolved(webAclArn) && !/^arn:.*:regional\/webacl\//.test(webAclArn)) {
    refuse("restApi.webAclArn", "must be the ARN of a web ACL whose scope is REGIONAL.");
  }
}

function checkKind(path: string, props: SubscriptionProps, target: TargetConfig): void {
  for (const [key, kinds] of Object.entries<string[]>(KINDS_BY_KEY)) {
    if (props[key as keyof SubscriptionProps] !== undefined && !kinds.includes(target.kind)) {
      refuse(`${path}.${key}`, `applies only to a ${kinds.join(" or ")} subscription. Remove it.`);
    }
  }
  checkApiKey(`${path}.apiKey`, props.apiKey);
  try {
    // The secret itself is in Secrets Manager. A variable of the same name is probably where it was copied from.
    if (!props.secret) checkSecret(target, process.env);
  } catch (error) {
    refuse(`${path}.secretEnv`, (error as Error).message);
  }
}
