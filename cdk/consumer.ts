import { resolve } from "node:path";
import { Duration, Stack } from "aws-cdk-lib";
import type { Construct } from "constructs";
import { CONSUMER_MARGIN_MS, SECOND_MS } from "../lib/base/limits.ts";
import type { SubscriptionConfig } from "../lib/config/config.ts";
import { CONSUMER_ENTRIES, type PushTarget } from "../lib/config/kinds/target.ts";
import type { Architecture } from "../lib/targets/handler/asset/request.ts";
import { writeHandlerAssets } from "../lib/targets/handler/asset/write-asset.ts";
import { CONSUMER_KEYS } from "./check-props.ts";
import type { Deployment } from "./deployment.ts";
import { type Reached, reachTarget } from "./kinds.ts";
import type { ConsumerOptions, SubscriptionProps } from "./props.ts";
import { ServiceFunction } from "./service-function.ts";

/** Node looks names up on four threads, so a few customers whose DNS hangs would hold up all the others. */
const MORE_LOOKUP_THREADS = { UV_THREADPOOL_SIZE: "64" };

export function consumerTimeout({ timeoutMs }: SubscriptionConfig): Duration {
  return Duration.seconds(Math.ceil((timeoutMs + CONSUMER_MARGIN_MS) / SECOND_MS));
}

export function consumerOptions(props: SubscriptionProps): ConsumerOptions {
  return Object.fromEntries(CONSUMER_KEYS.filter((key) => props[key] !== undefined).map((key) => [key, props[key]]));
}

interface ConsumerProps {
  deployment: Deployment;
  description: string;
  config: SubscriptionConfig;
  target: PushTarget;
  given: SubscriptionProps;
}

/** The function that claims one subscription's messages and hands them to its target. */
export class Consumer extends ServiceFunction {
  readonly reached: Reached;
  readonly #props: ConsumerProps;

  constructor(scope: Construct, id: string, props: ConsumerProps) {
    const { deployment, description, config, target, given } = props;
    const isForCustomers = target.kind === "endpoints" || target.kind === "urls";
    super(scope, id, {
      deployment,
      entry: CONSUMER_ENTRIES[target.kind],
      description,
      timeout: consumerTimeout(config),
      // A handler's thread is a second JavaScript heap; the other kinds only wait on the network.
      memorySize: target.kind === "handler" ? 512 : 256,
      ...consumerOptions(given),
      environment: { ...(isForCustomers && MORE_LOOKUP_THREADS), ...given.environment },
    });
    this.#props = props;
    this.reached = reachTarget(target, { scope: this, grantee: this.grantee, given });
  }

  protected override seal(folder: string): void {
    const { deployment, config, target, given } = this.#props;
    if (target.kind !== "handler") {
      super.seal(folder);
      return;
    }
    const externalModules = [...(config.bundling?.externalModules ?? []), ...(given.externalModules ?? [])];
    const request = {
      root: resolve(deployment.props.baseDir ?? "."),
      path: target.path,
      bundling: { ...config.bundling, externalModules },
      architecture: this.function.architecture.name as Architecture,
      // From the template, which also has those that `addEnvironment` added.
      environmentNames: Object.keys(Stack.of(this).resolve(this.resource.environment).variables),
      folder,
    };
    deployment.unbundled.set(request, () => super.seal(folder));
  }
}

/** All at once, since it takes longer to start the bundler than to bundle a handler. */
export function bundleHandlers({ unbundled }: Deployment): void {
  if (unbundled.size > 0) writeHandlerAssets([...unbundled.keys()]);
  for (const seal of unbundled.values()) seal();
}
