import { Arn, ArnFormat, type RemovalPolicy, type Stack } from "aws-cdk-lib";
import type { IKey } from "aws-cdk-lib/aws-kms";
import type { LogGroupProps } from "aws-cdk-lib/aws-logs";
import {
  type Config,
  type Regions,
  type SubscriptionConfig,
  sharesRate,
  type TopicConfig,
} from "../lib/config/config.ts";
import { sharedPartOf } from "../lib/config/kinds/target.ts";
import { SHARED_RATES_TABLE } from "../lib/config/rate.ts";
import type { OwnSettings, Settings, TopicResources } from "../lib/lambda/settings.ts";
import type { AssetRequest } from "../lib/targets/handler/asset/request.ts";
import { queueNames, tableName } from "./names.ts";
import type { DelaylineProps, Encryptable } from "./props.ts";

/** What every part of one `Delayline` construct shares. */
export interface Deployment {
  stack: Stack;
  name: string;
  /** Grows with each `subscribe`. */
  props: DelaylineProps;
  regions: Regions | undefined;
  removalPolicy: RemovalPolicy;
  logGroup: LogGroupProps;
  /** The stacks that hold a grantee of one of the URLs, and so are deployed after this one. */
  callerStacks: Set<Stack>;
  /** The paths of the URLs whose API keys are generated. */
  generatedKeys: Set<string>;
  /** The handlers that wait to be bundled, and what then completes each one's function. */
  unbundled: Map<AssetRequest, () => void>;
  /** The role that one-time schedules send with, in scheduler mode. */
  scheduleRoleArn?: string;
}

/** What two regions share is made by the first one's stack, and the second finds it by name. */
export function isSecondRegion({ regions, stack }: Deployment): boolean {
  return regions?.active[1] === stack.region;
}

export function keyFor({ encryptionKey, alsoEncrypt }: DelaylineProps, what: Encryptable): IKey | undefined {
  return alsoEncrypt?.includes(what) ? encryptionKey : undefined;
}

export function tableNameOf({ name, props }: Deployment, topic: string): string {
  return props.topics[topic]?.existingTableName ?? tableName(name, topic);
}

export function queueArn({ stack }: Deployment, queueName: string): string {
  return Arn.format({ service: "sqs", resource: queueName, arnFormat: ArnFormat.NO_RESOURCE_NAME }, stack);
}

export function onlyTopics(config: Config, names: (string | undefined)[]): Config {
  return { ...config, topics: config.topics.filter(({ name }) => names.includes(name)) };
}

/** `config` holds just the topics that the function touches, so that a change to another does not redeploy it. */
export function settingsFor(deployment: Deployment, config: Config, own: OwnSettings): Settings {
  const { stack, name, props, scheduleRoleArn } = deployment;
  const runs = (topic: TopicConfig, subscription: SubscriptionConfig): boolean =>
    own.consumes?.topic === topic.name && own.consumes.subscription === subscription.name;
  const topics = config.topics.map((topic) => ({
    ...topic,
    // Only the API checks payloads, and only the sweep writes declared schedules.
    schema: own.serves && topic.schema,
    schedules: own.serves || own.consumes ? undefined : topic.schedules,
    subscriptions: topic.subscriptions.map((each) => ({
      ...each,
      target: runs(topic, each) ? each.target : sharedPartOf(each.target),
      bundling: undefined,
    })),
  }));
  return {
    ...own,
    deployment: name,
    logLevel: props.logLevel ?? "info",
    config: { ...config, topics },
    resources: {
      ...Object.fromEntries(topics.map((topic) => [topic.name, resourcesOf(deployment, topic)])),
      ...(topics.some(({ subscriptions }) => subscriptions.some(sharesRate)) && {
        [SHARED_RATES_TABLE]: { table: tableNameOf(deployment, SHARED_RATES_TABLE), queues: {} },
      }),
    },
    queueUrlPrefix: `https://sqs.${stack.region}.${stack.urlSuffix}/${stack.account}/`,
    scheduler: scheduleRoleArn ? { roleArn: scheduleRoleArn, queueArnPrefix: queueArn(deployment, "") } : undefined,
  };
}

function resourcesOf(deployment: Deployment, topic: TopicConfig): TopicResources {
  const queues = topic.subscriptions.map(({ name }) => [name, queueNames(deployment.name, topic.name, name)]);
  return { table: tableNameOf(deployment, topic.name), queues: Object.fromEntries(queues) };
}
