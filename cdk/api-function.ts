import { Duration, type Stack } from "aws-cdk-lib";
import type { Grant, IGrantable } from "aws-cdk-lib/aws-iam";
import { type FunctionUrl, FunctionUrlAuthType, type Function as LambdaFunction } from "aws-cdk-lib/aws-lambda";
import type { ISecret } from "aws-cdk-lib/aws-secretsmanager";
import { Construct } from "constructs";
import type { Config } from "../lib/config/config.ts";
import { pathOf } from "../lib/lambda/served.ts";
import type { OwnSettings, Served } from "../lib/lambda/settings.ts";
import { allowSecret, secretArnPattern, secretIdOf } from "./access.ts";
import type { UrlAttributes } from "./attributes.ts";
import { type Deployment, settingsFor } from "./deployment.ts";
import { generatedKey } from "./generated-key.ts";
import { stacksReferredTo, topStackOf } from "./other-stacks.ts";
import type { ApiKey, ConsumerOptions } from "./props.ts";
import type { RestGateway } from "./rest-gateway.ts";
import { ServiceFunction } from "./service-function.ts";
import { checkSharedSecret } from "./two-regions/check-reach.ts";
import { keepGrantsApart } from "./users-roles.ts";

/** The longest wait is 20 seconds. The rest is for the calls around it, or for a full batch on a throttled table. */
const TIMEOUT = Duration.seconds(60);

/** One of the API's URLs, with the function behind it. */
export interface DelaylineUrl {
  readonly url: string;
  /** Its key, unless it takes IAM signatures. */
  readonly apiKey: ISecret | undefined;
  readonly function: LambdaFunction;
  /** Lets the grantee call it, or read its key. */
  grantCall(grantee: IGrantable): Grant;
}

export interface ApiFunctionProps extends ConsumerOptions {
  deployment: Deployment;
  gateway: RestGateway | undefined;
  /** Its place in the REST API, if that does not follow from what it serves. */
  path?: string;
  serves: Served;
  description: string;
  apiKey?: ApiKey | undefined;
}

/** The API behind a function URL or a path of the REST API, which takes either IAM signatures or an API key. */
export class ApiFunction extends ServiceFunction implements DelaylineUrl {
  readonly url: string;
  readonly apiKey: ISecret | undefined;
  readonly serves: Served;
  readonly #deployment: Deployment;
  readonly #functionUrl: FunctionUrl | undefined;
  readonly #gateway: RestGateway | undefined;
  readonly #path: string;

  constructor(
    scope: Construct,
    id: string,
    { apiKey, gateway, serves, path = pathOf(serves), ...props }: ApiFunctionProps,
  ) {
    const entry = serves.access === "schedule" ? "scheduling-api" : "api";
    super(scope, id, { memorySize: 512, ...props, entry, timeout: TIMEOUT });
    this.#deployment = props.deployment;
    this.#gateway = gateway;
    this.#path = path;
    this.serves = serves;
    this.apiKey = apiKey === true ? generatedKey(this, props.deployment, path) : apiKey;
    if (typeof apiKey === "object") checkSharedSecret(props.deployment, `The API key of ${path}`, apiKey);
    if (this.apiKey) allowSecret(this.grantee, this.apiKey);
    const authType = this.apiKey ? FunctionUrlAuthType.NONE : FunctionUrlAuthType.AWS_IAM;
    if (!gateway) {
      this.#functionUrl = this.function.addFunctionUrl({ authType });
      this.url = this.#functionUrl.url;
      return;
    }
    if (gateway.keepsFunctionUrls) this.#functionUrl = this.function.addFunctionUrl({ authType });
    this.url = gateway.route(path, this.function, { hasKey: this.apiKey !== undefined });
  }

  /** What another app needs in order to call it. */
  get attributes(): UrlAttributes {
    const { url, apiKey } = this;
    if (apiKey) return { url, apiKey: { secretArn: secretArnPattern(apiKey), keyArn: apiKey.encryptionKey?.keyArn } };
    if (this.#gateway) return { url, restApi: { stageArn: this.#gateway.stageArn, path: this.#path } };
    return { url, functionArn: this.function.functionArn };
  }

  grantCall(grantee: IGrantable): Grant {
    const principal = grantee.grantPrincipal;
    if (Construct.isConstruct(principal)) this.#noteCaller(topStackOf(principal));
    const grant = this.#allowCall(grantee);
    keepGrantsApart(grantee);
    return grant;
  }

  #allowCall(grantee: IGrantable): Grant {
    if (this.apiKey) return allowSecret(grantee, this.apiKey);
    const grants = [this.#functionUrl?.grantInvokeUrl(grantee), this.#gateway?.grantCall(grantee, this.#path)];
    return grants.filter((grant) => grant !== undefined).reduce((all, grant) => all.combine(grant));
  }

  packFor(config: Config, more: OwnSettings = {}): void {
    const secretId = this.apiKey && secretIdOf(this.apiKey);
    const keyName = this.apiKey && this.#path.replace(/^\/(keys\/)?/, "");
    this.pack(settingsFor(this.#deployment, config, { serves: this.serves, secretId, keyName, ...more }));
  }

  /** The stack that holds the key is deployed before this one, and its grant refers to nothing here. */
  #noteCaller(caller: Stack): void {
    const { stack, callerStacks } = this.#deployment;
    if (!stacksReferredTo([this.apiKey], stack).includes(caller)) callerStacks.add(caller);
  }
}
