import { rm } from "node:fs/promises";
import { dirname, join, resolve } from "node:path";
import { findTsconfig } from "get-tsconfig";
import type { RawEnvelope } from "../api/envelope.ts";
import { HOUR_MS } from "../base/limits.ts";
import type { Config, SubscriptionConfig } from "../config/config.ts";
import type { Target } from "../service/ports.ts";
import { bundleHost, bundleLocalHandler } from "../targets/handler/bundle.ts";
import { matchFiles } from "../targets/handler/bundling/match-files.ts";
import { isInstalled } from "../targets/handler/bundling/sources.ts";
import { handlerTarget } from "../targets/handler/handler.ts";
import { processChannel } from "../targets/handler/process-channel.ts";
import type { ThreadOptions } from "../targets/handler/thread.ts";

/** A handler that eats memory loses its thread long before the machine runs out. */
const MAX_HEAP_MB = 1024;
/** Long enough for any pause at a breakpoint, and within the 12 hours for which SQS can hide a pointer. */
const DEBUGGING_TIMEOUT_MS = 6 * HOUR_MS;

/** An error that a handler threw. There is no envelope if it came from no attempt that is running. */
export interface Thrown {
  topic: string;
  subscription: string;
  envelope: RawEnvelope | undefined;
  stack: string;
}

export interface HandlerOptions {
  /** A debugger may pause the handlers. They then run in this process, where it finds them, and never time out. */
  inspect?: boolean | undefined;
  onThrown?(thrown: Thrown): void;
}

export interface OpenHandler {
  target: Target;
  /** The files that it was made from. */
  files: string[];
  /** Throws if it does not load, and leaves no process. */
  tryLoading(): Promise<void>;
}

/** A lease follows from the timeout, so this lifts both. */
export function withoutTimeouts(config: Config): Config {
  const lifted = (each: SubscriptionConfig) =>
    each.target.kind === "handler" ? { ...each, timeoutMs: DEBUGGING_TIMEOUT_MS } : each;
  const topics = config.topics.map((topic) => ({ ...topic, subscriptions: topic.subscriptions.map(lifted) }));
  return { ...config, topics };
}

/** Bundles handlers into a scratch folder, and runs them in child processes. */
export class LocalHandlers {
  readonly #scratch: string;
  readonly #options: HandlerOptions;
  #host: Promise<string> | undefined;
  #bundleCount = 0;
  #lastTrial: Promise<unknown> = Promise.resolve();

  constructor(scratch: string, options: HandlerOptions) {
    this.#scratch = scratch;
    this.#options = options;
  }

  /** Throws a `HandlerError` if the file cannot be bundled. It is not loaded until the target is warmed. */
  async open(root: string, path: string, topic: string, subscription: SubscriptionConfig): Promise<OpenHandler> {
    const { name, publicName = name, bundling, environment } = subscription;
    const { inspect, onThrown } = this.#options;
    const entry = resolve(root, path);
    const folder = resolve(this.#scratch, String(++this.#bundleCount));
    const outfile = join(folder, "handler.mjs");
    const inputs = await bundleLocalHandler({ entry, outfile, bundling });
    const options: ThreadOptions = {
      environment,
      onThrown: (stack, envelope) => onThrown?.({ topic, subscription: publicName, envelope, stack }),
      ...(inspect
        ? { loadTimeoutMs: DEBUGGING_TIMEOUT_MS }
        : { maxHeapMb: MAX_HEAP_MB, openChannel: processChannel(await this.#hostPath()) }),
    };
    const pool = handlerTarget(outfile, options);
    let hasLoaded = false;
    const tryLoading = () =>
      this.#inTurn(async () => {
        if (hasLoaded) return;
        const trial = handlerTarget(outfile, options);
        await trial.warm().finally(() => trial.close());
        hasLoaded = true;
      });
    const target: Target = {
      probe: tryLoading,
      warm: (aloneId?: string) => pool.warm(aloneId),
      run: (attempt) => pool.run(attempt),
      async close() {
        await pool.close();
        await rm(folder, { recursive: true, force: true });
      },
    };
    const included = matchFiles(root, bundling?.include ?? []);
    return {
      target,
      files: [...inputs.filter((input) => !isInstalled(input)), ...included, ...settingsOf(root, entry)],
      tryLoading,
    };
  }

  /** One process at a time, since a check tries every handler. */
  #inTurn(load: () => Promise<void>): Promise<void> {
    const trial = this.#lastTrial.then(load);
    this.#lastTrial = trial.catch(() => {});
    return trial;
  }

  #hostPath(): Promise<string> {
    this.#host ??= bundleHost(resolve(this.#scratch));
    return this.#host;
  }
}

/** A package that is installed or upgraded shows in package.json. */
function settingsOf(root: string, entry: string): string[] {
  return [join(root, "package.json"), findTsconfig(dirname(entry)) ?? join(root, "tsconfig.json")];
}
