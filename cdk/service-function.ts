import { rmSync, writeFileSync } from "node:fs";
import { isAbsolute, join } from "node:path";
import { type Duration, FileSystem, Lazy } from "aws-cdk-lib";
import { Grant, type IRole, ManagedPolicy, Policy, Role, ServicePrincipal } from "aws-cdk-lib/aws-iam";
import * as lambda from "aws-cdk-lib/aws-lambda";
import { LogGroup } from "aws-cdk-lib/aws-logs";
import { Asset } from "aws-cdk-lib/aws-s3-assets";
import { Construct } from "constructs";
import { SETTINGS_FILE, type Settings } from "../lib/lambda/settings.ts";
import { parseLogLevel } from "../lib/telemetry/logs.ts";
import type { Grantee } from "./access.ts";
import { type Entry, writeEntry } from "./bundles.ts";
import { type Deployment, keyFor } from "./deployment.ts";
import { allowKey } from "./keys.ts";
import { acknowledge, acknowledgeWildcard } from "./nag.ts";
import type { ConsumerOptions } from "./props.ts";
import { hasLambdaControls } from "./regions.ts";
import { attachToUsersRole, keepGrantsApart } from "./users-roles.ts";
import { splitSettings } from "./variables.ts";

const VPC_POLICY = "service-role/AWSLambdaVPCAccessExecutionRole";
/** What that policy allows, apart from logs. */
const VPC_ACTIONS = [
  "ec2:CreateNetworkInterface",
  "ec2:DescribeNetworkInterfaces",
  "ec2:DescribeSubnets",
  "ec2:DeleteNetworkInterface",
  "ec2:AssignPrivateIpAddresses",
  "ec2:UnassignPrivateIpAddresses",
];

export interface ServiceFunctionProps extends ConsumerOptions {
  deployment: Deployment;
  entry: Entry;
  description: string;
  timeout: Duration;
}

/** Code that is supplied after its function is made, since `subscribe` can change the settings inside it until synth. */
class LateCode extends lambda.Code {
  asset: Asset | undefined;

  bind(): lambda.CodeConfig {
    const late = (key: "s3BucketName" | "s3ObjectKey") =>
      Lazy.uncachedString({ produce: () => this.asset?.[key] ?? "" });
    return { s3Location: { bucketName: late("s3BucketName"), objectKey: late("s3ObjectKey") } };
  }
}

function controls(entry: Entry, isDebug: boolean): Partial<lambda.FunctionProps> {
  return {
    // Lambda's own lines about each invocation that went well would be a twentieth of a message's cost.
    loggingFormat: lambda.LoggingFormat.JSON,
    systemLogLevelV2: isDebug ? lambda.SystemLogLevel.INFO : lambda.SystemLogLevel.WARN,
    // Never above INFO, which is the level that Lambda gives the lines that carry metrics.
    applicationLogLevelV2: isDebug ? lambda.ApplicationLogLevel.DEBUG : lambda.ApplicationLogLevel.INFO,
    // A retry or a repeat is a pointer to the function's own queue, and a handler may schedule through the API.
    // Lambda would stop that loop at about 16 rounds. Nothing of ours ever leads to the sweeper, the check or the relay.
    recursiveLoop: ["sweeper", "check", "relay"].includes(entry) ? undefined : lambda.RecursiveLoop.ALLOW,
  };
}

/** One of our Lambdas, with a log group and a role that starts out able only to write there. */
export class ServiceFunction extends Construct {
  readonly function: lambda.Function;
  readonly role: IRole;
  /** Takes the permissions that delayline's own code needs. */
  readonly grantee: Grantee;
  readonly #code = new LateCode();
  readonly #entry: Entry;
  readonly #hasUsersRole: boolean;

  constructor(scope: Construct, id: string, { deployment, entry, role, ...options }: ServiceFunctionProps) {
    super(scope, id);
    this.#entry = entry;
    this.#hasUsersRole = role !== undefined;
    const { vpc, vpcSubnets, securityGroups, logLevel, tracing } = deployment.props;
    const network = options.vpc ? {} : { vpc, vpcSubnets, securityGroups };
    const logGroup = new LogGroup(this, "Logs", deployment.logGroup);
    this.role = role ?? new Role(this, "Role", { assumedBy: new ServicePrincipal("lambda.amazonaws.com") });
    this.function = new lambda.Function(this, "Function", {
      architecture: lambda.Architecture.ARM_64,
      ...network,
      ...options,
      code: this.#code,
      handler: "index.handler",
      runtime: lambda.determineLatestNodeRuntime(this),
      role: this.role,
      logGroup,
      ...(hasLambdaControls(this) && controls(entry, parseLogLevel(logLevel) === "debug")),
    });
    acknowledge(
      this.function,
      "L1",
      "It runs on the newest Node.js that the installed CDK vouches for in every region, and rises with it.",
    );
    // A user's role may be in an earlier stack, whose own policy could not refer to anything here.
    const grantee = role ? this.#attachPolicy("Policy") : this.role;
    this.grantee = grantee;
    const actions = ["logs:CreateLogStream", "logs:PutLogEvents"];
    Grant.addToPrincipal({ grantee, actions, resourceArns: [logGroup.logGroupArn] });
    allowKey(grantee, keyFor(deployment.props, "logs"), "logs", "kms:Encrypt", "kms:Decrypt", "kms:GenerateDataKey");
    if (this.function.isBoundToVpc) this.#allowNetworkInterfaces();
    if (tracing) this.#trace();
  }

  /** Bundles the function. Called once, when the config is final. */
  pack(settings?: Settings): void {
    keepGrantsApart(this.role);
    const folder = FileSystem.mkdtemp("delayline-");
    writeEntry(this.#entry, folder);
    if (settings) {
      const { text, variables } = splitSettings(settings);
      writeFileSync(join(folder, SETTINGS_FILE), text);
      for (const [name, value] of Object.entries(variables)) this.function.addEnvironment(name, value);
    }
    this.seal(folder);
  }

  /** Makes the folder the function's code. A function that has more files writes them first. */
  protected seal(folder: string): void {
    const asset = new Asset(this, "Code", { path: folder });
    asset.addResourceMetadata(this.resource, "Code");
    this.#code.asset = asset;
    // With `--no-staging` the path still leads to the folder, and not to a copy in cdk.out.
    if (!isAbsolute(asset.assetPath)) rmSync(folder, { recursive: true });
  }

  protected get resource(): lambda.CfnFunction {
    return this.function.node.defaultChild as lambda.CfnFunction;
  }

  #attachPolicy(id: string): Policy {
    const policy = new Policy(this, id);
    if (this.#hasUsersRole) attachToUsersRole(this.role, policy);
    else this.role.attachInlinePolicy(policy);
    this.function.node.addDependency(policy);
    return policy;
  }

  #allowNetworkInterfaces(): void {
    const reason = "Lambda makes the function's network interfaces with this role, and those actions take no resource.";
    if (Role.isRole(this.role)) {
      this.role.addManagedPolicy(ManagedPolicy.fromAwsManagedPolicyName(VPC_POLICY));
      acknowledge(this.role, `IAM4[Policy::arn:<AWS::Partition>:iam::aws:policy/${VPC_POLICY}]`, reason);
    } else {
      // CloudFormation cannot attach one of AWS's policies to an imported role.
      this.#allowEverywhere("Network", VPC_ACTIONS, reason);
    }
  }

  #trace(): void {
    const reason = "Lambda sends the function's traces with this role, and those actions take no resource.";
    this.#allowEverywhere("Tracing", ["xray:PutTraceSegments", "xray:PutTelemetryRecords"], reason);
    this.resource.tracingConfig = { mode: "Active" };
  }

  /** In a policy of its own, so that its wildcard excuses no other. */
  #allowEverywhere(id: string, actions: string[], reason: string): void {
    const grantee = this.#attachPolicy(id);
    Grant.addToPrincipal({ grantee, actions, resourceArns: ["*"] });
    acknowledgeWildcard(grantee, "*", reason);
  }
}
