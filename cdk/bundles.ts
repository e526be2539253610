import { copyFileSync, existsSync, readdirSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { basename, dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { type BuildOptions, buildSync, type OutputFile } from "esbuild";
import { CONSUMER_ENTRIES } from "../lib/config/kinds/target.ts";
import { ENGINES } from "../lib/relay/database.ts";

export const ENTRIES = [
  "api",
  "scheduling-api",
  "sweeper",
  "check",
  "relay",
  ...Object.values(CONSUMER_ENTRIES),
] as const;

export type Entry = (typeof ENTRIES)[number];

/** In a checkout this holds `api.ts`; in the built package, the folder `api/` that was bundled from it. */
const FUNCTIONS = fileURLToPath(new URL("../functions/", import.meta.url));

/** For the CommonJS files in a bundle, which require what is left out of it. */
export const REQUIRE =
  'import{createRequire as __createRequire}from"node:module";const require=__createRequire(import.meta.url);';

const ZONES = { installed: "moment-timezone/data/packed/latest.json", file: "zones.json" };
const RRULE = { installed: "rrule-temporal", file: "rrule.cjs" };
/**
 * Where the SDK looks for credentials when the environment has none, as on Lambda it does. Bundled with a function, these
 * would split it into twice the files, and have its cold start load the parts of the SDK that only they use.
 */
const CREDENTIAL_SOURCES = [
  ...["http", "ini", "process", "sso", "web-identity"].map((source) => `@aws-sdk/credential-provider-${source}`),
  "@smithy/credential-provider-imds",
];
const CREDENTIALS_FILE = "credentials.mjs";
/** What lib/time/on-demand.cjs and the SDK load on first use, and the name that each gets beside a function's code. */
const ON_DEMAND: Record<string, string> = Object.fromEntries([
  ...[ZONES, RRULE].map(({ installed, file }) => [installed, `./${file}`]),
  ...CREDENTIAL_SOURCES.map((installed) => [installed, `./${CREDENTIALS_FILE}`]),
]);

const FOR_LAMBDA = {
  write: false,
  bundle: true,
  minify: true,
  platform: "node",
  format: "esm",
  target: "node20",
  // Only the SDK's ES modules let unused commands be dropped.
  mainFields: ["module", "main"],
  banner: { js: REQUIRE },
} satisfies BuildOptions;

const { resolve } = createRequire(import.meta.url);

/** The files that every function has. */
export function bundleShared(): Map<string, Uint8Array> {
  const entryPoints = [resolve(RRULE.installed)];
  const rrule = buildSync({
    entryPoints,
    outfile: RRULE.file,
    bundle: true,
    minify: true,
    write: false,
    platform: "node",
  });
  const contents = CREDENTIAL_SOURCES.map((installed) => `export * from "${installed}";`).join("");
  const resolveDir = dirname(resolve("@aws-sdk/credential-provider-node"));
  const credentials = buildSync({ ...FOR_LAMBDA, stdin: { contents, resolveDir }, outfile: CREDENTIALS_FILE });
  return byName([...rrule.outputFiles, ...credentials.outputFiles]);
}

function byName(files: OutputFile[]): Map<string, Uint8Array> {
  return new Map(files.map(({ path, contents }) => [basename(path), contents]));
}

/** The zone data is taken as it is installed now, so a deploy has the newest that the project has. */
export function writeOnDemandFiles(folder: string): void {
  copyFileSync(resolve(ZONES.installed), join(folder, ZONES.file));
  writeBundle("shared", bundleShared, folder);
}

export function bundleEntry(entry: Entry): Map<string, Uint8Array> {
  return bundleFunction(`./${entry}.ts`);
}

/** A function's files by name. What it imports lazily is split off, and so is never parsed unless it is used. */
export function bundleFunction(path: string): Map<string, Uint8Array> {
  const { outputFiles } = buildSync({
    ...FOR_LAMBDA,
    absWorkingDir: FUNCTIONS,
    entryPoints: { index: path },
    outdir: "bundle",
    outExtension: { ".js": ".mjs" },
    splitting: true,
    alias: ON_DEMAND,
    external: [...Object.values(ON_DEMAND), ...Object.values(ENGINES).map(({ driver }) => driver)],
  });
  return byName(outputFiles);
}

export function writeEntry(entry: Entry, folder: string): void {
  writeOnDemandFiles(folder);
  writeBundle(entry, () => bundleEntry(entry), folder);
}

const bundled = new Map<string, Map<string, Uint8Array>>();

function writeBundle(name: string, bundle: () => Map<string, Uint8Array>, folder: string): void {
  const prebuilt = join(FUNCTIONS, name);
  if (existsSync(prebuilt)) {
    for (const file of readdirSync(prebuilt)) copyFileSync(join(prebuilt, file), join(folder, file));
    return;
  }
  const files = bundled.get(name) ?? bundle();
  bundled.set(name, files);
  for (const [file, contents] of files) writeFileSync(join(folder, file), contents);
}
