// The child process of write-asset.ts. It reads requests, and prints each one's warnings, or the first handler's fault.
import { json } from "node:stream/consumers";
import { HandlerError } from "../bundling/handler-error.ts";
import { buildAsset } from "./build-asset.ts";
import type { AssetRequest } from "./request.ts";

async function main(): Promise<void> {
  const warnings: string[][] = [];
  for (const request of (await json(process.stdin)) as AssetRequest[]) {
    try {
      warnings.push(await buildAsset(request));
    } catch (error) {
      if (!(error instanceof HandlerError)) throw new Error(`${request.path} could not be bundled.`, { cause: error });
      process.stdout.write(error.message);
      process.exitCode = 1;
      return;
    }
  }
  process.stdout.write(JSON.stringify(warnings));
}

// The package has this as CommonJS, which cannot await at the top.
main();
