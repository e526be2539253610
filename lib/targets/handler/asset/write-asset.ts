import { spawnSync } from "node:child_process";
import { fileURLToPath } from "node:url";
import { HandlerError } from "../bundling/handler-error.ts";
import type { AssetRequest } from "./request.ts";

const OWN_FOLDER = fileURLToPath(new URL(".", import.meta.url));
/** The package's bundle of main.ts, which starts in two thirds of the time that its modules take. */
const BUILT_PROGRAM = "../../../../cjs/lib/targets/handler/asset/main.js";
const PROGRAM = import.meta.url.endsWith(".ts") ? ["--import", "tsx", "main.ts"] : [BUILT_PROGRAM];

/**
 * Adds each handler, and all that it needs on Lambda, to its function's folder. Throws a `HandlerError` that names the fix
 * if one would not run there. An optional native module that is left out is printed. As an annotation, it would fail
 * `cdk synth --strict`.
 *
 * A construct must be synchronous, and esbuild runs plugins only asynchronously, so the work is done in a child process.
 */
export function writeHandlerAssets(requests: AssetRequest[]): void {
  const options = { input: JSON.stringify(requests), cwd: OWN_FOLDER, encoding: "utf8" } as const;
  const { status, stdout, stderr, error } = spawnSync(process.execPath, PROGRAM, options);
  if (status !== 0) throw stdout ? new HandlerError(stdout) : new Error(`The bundler failed. ${error ?? stderr}`);
  (JSON.parse(stdout) as string[][]).forEach((warnings, position) => {
    if (warnings.length === 0) return;
    const what = `the handler ${requests[position]?.path} goes to Lambda without a native module`;
    console.warn(`Warning: ${what} that it seems able to do without.\n${warnings.join("\n")}`);
  });
}
