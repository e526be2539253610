import { AspectPriority, Aspects, CfnOutput, Lazy, Names, RemovalPolicy, Stack } from "aws-cdk-lib";
import type { RestApi } from "aws-cdk-lib/aws-apigateway";
import type { Alarm, Metric, MetricOptions } from "aws-cdk-lib/aws-cloudwatch";
import type { Grant, IGrantable, Role } from "aws-cdk-lib/aws-iam";
import type { Function as LambdaFunction } from "aws-cdk-lib/aws-lambda";
import type { ISecret } from "aws-cdk-lib/aws-secretsmanager";
import { Construct } from "constructs";
import type { Regions } from "../lib/config/config.ts";
import { Access } from "./access.ts";
import { serverErrorAlarm } from "./alarms.ts";
import type { ApiFunction, DelaylineUrl } from "./api-function.ts";
import { Apis } from "./apis.ts";
import type { DelaylineAttributes } from "./attributes.ts";
import { checkApiKeyOptions } from "./check-props.ts";
import { resolveConfig, resolveUnfinishedConfig } from "./config.ts";
import { bundleHandlers } from "./consumer.ts";
import { addDashboard } from "./dashboard.ts";
import { DeployCheck } from "./deploy-check.ts";
import { type Deployment, settingsFor } from "./deployment.ts";
import { type IDelayline, ImportedDelayline } from "./imported.ts";
import { prepareLogGroups } from "./logs.ts";
import { metricOf } from "./metrics.ts";
import { keepNames, watchNames } from "./names-file.ts";
import { permitSweeping } from "./permissions.ts";
import type { ApiKeyOptions, DelaylineProps } from "./props.ts";
import { checkFunctionUrls } from "./regions.ts";
import { RelayFunction } from "./relay.ts";
import { KEYS_PATH, RestGateway } from "./rest-gateway.ts";
import type { ServiceFunction } from "./service-function.ts";
import { checkStackSize } from "./stack-size.ts";
import { sharedRatesTable } from "./table.ts";
import { addScheduleGroup, addSweeper } from "./timers.ts";
import { DelaylineTopic } from "./topic.ts";
import { checkRegion } from "./two-regions/check-region.ts";
import { joinPair } from "./two-regions/pair.ts";

/** Delayed messages: a table for each topic, a queue and a function for each subscription, a sweeper and the API. */
export class Delayline extends Construct implements IDelayline {
  /** A deployment of another app, for its URLs and grants. That app's `outputAttributes` gives the attributes. */
  static fromAttributes(scope: Construct, id: string, attributes: DelaylineAttributes): IDelayline {
    return new ImportedDelayline(scope, id, attributes);
  }

  /** Starts the name of every table and queue, and is the `Deployment` dimension of the metrics. */
  readonly name: string;
  /** For apps: scheduling, reading and changing messages by id. See `grantSchedule`. */
  readonly url: string;
  /** For operators: every route. See `grantManage`. */
  readonly manageUrl: string;
  /** The key of each URL that `apiKeys` gave one. */
  readonly apiKeys: { schedule?: ISecret; manage?: ISecret };
  /** The function behind `url`. */
  readonly scheduleFunction: LambdaFunction;
  /** The function behind `manageUrl`. */
  readonly manageFunction: LambdaFunction;
  readonly sweeperFunction: LambdaFunction;
  /** If `relay` was set. Let it reach the database: `database.connections.allowDefaultPortFrom(relayFunction)`. */
  readonly relayFunction: LambdaFunction | undefined;
  /** The API Gateway in front of every URL, if `restApi` was set. */
  readonly restApi: RestApi | undefined;
  readonly topics: readonly DelaylineTopic[];
  readonly #deployment: Deployment;
  readonly #sweeper: ServiceFunction;
  readonly #apis: Apis;
  readonly #scheduleApi: ApiFunction;
  readonly #manageApi: ApiFunction;
  readonly #scheduleRole: Role | undefined;
  readonly #apiAlarm: Alarm;
  readonly #check: DeployCheck | undefined;
  readonly #relay: RelayFunction | undefined;
  #readApi: ApiFunction | undefined;
  #packed = false;

  constructor(scope: Construct, id: string, props: DelaylineProps) {
    super(scope, id);
    const config = resolveUnfinishedConfig(props);
    checkRegion(this, props, config.regions);
    this.name = props.name ?? Names.uniqueResourceName(this, { maxLength: 32, separator: "-" });
    const deployment = this.#describe(props, config.regions);
    this.#deployment = deployment;
    this.#sweeper = addSweeper(this, deployment, config.sweepEveryMs);
    this.sweeperFunction = this.#sweeper.function;
    if (config.longDelay === "scheduler") {
      const { group, role } = addScheduleGroup(this, deployment);
      this.#scheduleRole = role;
      deployment.scheduleRoleArn = role.roleArn;
      // Every writer is deployed after the sweeper, and so finds these in place.
      this.sweeperFunction.node.addDependency(group, role);
    }

    if (Object.keys(props.sharedRates ?? {}).length > 0)
      this.sweeperFunction.node.addDependency(sharedRatesTable(this, deployment));

    const { restApi } = props;
    const gateway = restApi ? new RestGateway(this, "Rest", deployment, restApi === true ? {} : restApi) : undefined;
    if (restApi === undefined) checkFunctionUrls(this);
    this.restApi = gateway?.api;
    this.#apis = new Apis(deployment, this.sweeperFunction, gateway);
    this.#scheduleApi = this.#addApi("schedule", "ScheduleApi", "Url");
    this.#manageApi = this.#addApi("manage", "ManageApi", "ManageUrl");
    this.url = this.#scheduleApi.url;
    this.manageUrl = this.#manageApi.url;
    this.scheduleFunction = this.#scheduleApi.function;
    this.manageFunction = this.#manageApi.function;
    this.apiKeys = { schedule: this.#scheduleApi.apiKey, manage: this.#manageApi.apiKey };
    this.#apiAlarm = serverErrorAlarm(this, deployment);

    const topics = new Construct(this, "Topics");
    const around = {
      deployment,
      config,
      sweeper: this.sweeperFunction,
      apis: this.#apis,
      scheduleApi: this.#scheduleApi,
    };
    this.topics = config.topics.map((topic) => new DelaylineTopic(topics, topic, around));
    this.#relay = props.relay && new RelayFunction(this, "Relay", deployment, props.relay, this.#scheduleApi);
    this.relayFunction = this.#relay?.function;
    this.#check = props.check ? new DeployCheck(this, "Check", deployment, this.#manageApi) : undefined;
    watchNames(deployment);
    if (config.regions) joinPair(this, deployment);

    // Bundles and policies depend on the whole config, which is final only once the app has stopped subscribing.
    Aspects.of(this).add({ visit: () => this.#pack() }, { priority: AspectPriority.MUTATING });
  }

  /** For support staff and dashboards: every read, and no write. It is made when it is first used. See `grantRead`. */
  get readUrl(): string {
    return this.#reader().url;
  }

  get alarms(): Alarm[] {
    return [this.#apiAlarm, ...(this.#relay?.alarms ?? []), ...this.topics.flatMap(({ alarms }) => alarms)];
  }

  /** What `Delayline.fromAttributes` takes, as the deployment stands so far. It holds no secret. */
  get attributes(): DelaylineAttributes {
    return {
      schedule: this.#scheduleApi.attributes,
      manage: this.#manageApi.attributes,
      read: this.#readApi?.attributes,
      encryptionKeyArn: this.#deployment.props.encryptionKey?.keyArn,
      activeRegions: this.#deployment.regions?.active,
      topics: Object.fromEntries(this.topics.map((topic) => [topic.name, topic._attributes])),
    };
  }

  /** Adds an output that holds `attributes` as JSON. */
  outputAttributes(): CfnOutput {
    const value = Lazy.string({ produce: () => Stack.of(this).toJsonString(this.attributes) });
    return new CfnOutput(this, "Attributes", { value, description: "delayline: for Delayline.fromAttributes" });
  }

  topic(name: string): DelaylineTopic {
    const found = this.topics.find((topic) => topic.name === name);
    if (found) return found;
    throw new Error(`There is no topic ${name}. There are: ${this.topics.map((topic) => topic.name).join(", ")}.`);
  }

  /** Lets the grantee call `url`: create, replace, read, move, fire and cancel messages by id, on any topic. */
  grantSchedule(grantee: IGrantable): Grant {
    return this.#scheduleApi.grantCall(grantee);
  }

  /** Lets the grantee call `readUrl`: read and list messages with their payloads, see stats and groups, and preview. */
  grantRead(grantee: IGrantable): Grant {
    return this.#reader().grantCall(grantee);
  }

  /** Lets the grantee call `url` and `manageUrl`, which adds lists, stats, bulk changes, redrive, pause and pull. */
  grantManage(grantee: IGrantable): Grant {
    return this.#manageApi.grantCall(grantee).combine(this.grantSchedule(grantee));
  }

  /** Adds a URL that takes an API key, for a caller outside AWS. The other URLs go on taking IAM signatures. */
  addApiKey(name: string, options: ApiKeyOptions = {}): DelaylineUrl {
    checkApiKeyOptions(name, options);
    const { access = "schedule", topics, secret } = options;
    for (const topic of topics ?? []) this.topic(topic);
    const keys = this.node.tryFindChild("Keys") ?? new Construct(this, "Keys");
    const serves = access === "manage" ? { access } : { access, topics };
    return this.#apis.add(keys, name, { serves, path: `${KEYS_PATH}/${name}`, apiKey: secret ?? true });
  }

  /** Milliseconds that the API took to answer, waits included; p99 by default. */
  metricRequestLatency(options?: MetricOptions): Metric {
    return metricOf("requestLatency", this.name, undefined, options);
  }

  /** Answers of 500 and above. */
  metricServerErrors(options?: MetricOptions): Metric {
    return metricOf("serverErrors", this.name, undefined, options);
  }

  /** Calls to AWS that failed. The sweep makes up for each, or its caller was told to try again. */
  metricFaults(options?: MetricOptions): Metric {
    return metricOf("faults", this.name, undefined, options);
  }

  #describe(props: DelaylineProps, regions: Regions | undefined): Deployment {
    // Plain RETAIN would leave named tables behind a first deploy that failed, and so fail the second one too.
    const { removalPolicy = RemovalPolicy.RETAIN_ON_UPDATE_OR_DELETE } = props;
    const stack = Stack.of(this);
    const logGroup = prepareLogGroups(stack, props, removalPolicy);
    const gathered = { callerStacks: new Set<Stack>(), generatedKeys: new Set<string>(), unbundled: new Map() };
    return { stack, name: this.name, props, regions, removalPolicy, logGroup, ...gathered };
  }

  #addApi(access: "schedule" | "manage", id: string, output: string): ApiFunction {
    const apiKey = this.#deployment.props.apiKeys?.[access];
    return this.#apis.add(this, id, { serves: { access }, apiKey, output });
  }

  #reader(): ApiFunction {
    this.#readApi ??= this.#apis.add(this, "ReadApi", { serves: { access: "read" }, output: "ReadUrl" });
    return this.#readApi;
  }

  #pack(): void {
    if (this.#packed) return;
    const deployment = this.#deployment;
    const config = resolveConfig(deployment.props);
    this.#packed = true;
    checkStackSize(this);
    keepNames(deployment);

    permitSweeping(deployment, this.#sweeper.grantee, config);
    // What a sweep writes, a later sweep finds, so it has no use for one-time schedules.
    this.#sweeper.pack({ ...settingsFor(deployment, config, {}), scheduler: undefined });
    this.#apis.pack(
      config,
      this.topics.flatMap((topic) => topic._endpointSecrets),
    );
    for (const topic of this.topics) topic._pack(config);
    bundleHandlers(deployment);
    this.#relay?.pack();
    if (this.#scheduleRole) new Access(deployment, this.#scheduleRole).pointers(config.topics);
    if (deployment.props.dashboard) addDashboard(this, this.name, config, this.alarms);
    const parts = this.node.children.filter((child) => child !== this.#check);
    this.#check?.follow(parts, this.topics);
  }
}
