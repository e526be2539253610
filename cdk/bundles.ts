import { copyFileSync, cpSync, existsSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { basename, join } from "node:path";
import { fileURLToPath } from "node:url";
import { buildSync } from "esbuild";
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
/** What lib/time/on-demand.cjs requires, and the name that each gets beside a function's code. */
const ON_DEMAND = Object.fromEntries([ZONES, RRULE].map(({ installed, file }) => [installed, `./${file}`]));

const { resolve } = createRequire(import.meta.url);

/** The files that every function has. */
export function bundleShared(): Map<string, Uint8Array> {
  const entryPoints = [resolve(RRULE.installed)];
  const { outputFiles } = buildSync({ entryPoints, bundle: true, minify: true, write: false, platform: "node" });
  return new Map(outputFiles.map(({ contents }) => [RRULE.file, contents]));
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
    absWorkingDir: FUNCTIONS,
    entryPoints: { index: path },
    outdir: "bundle",
    outExtension: { ".js": ".mjs" },
    write: false,
    bundle: true,
    splitting: true,
    minify: true,
    platform: "node",
    format: "esm",
    target: "node20",
    // Only the SDK's ES modules let unused commands be dropped.
    mainFields: ["module", "main"],
    alias: ON_DEMAND,
    external: [...Object.values(ON_DEMAND), ...Object.values(ENGINES).map(({ driver }) => driver)],
    banner: { js: REQUIRE },
  });
  return new Map(outputFiles.map((file) => [basename(file.path), file.contents]));
}

export function writeEntry(entry: Entry, folder: string): void {
  writeOnDemandFiles(folder);
  writeBundle(entry, () => bundleEntry(entry), folder);
}

const bundled = new Map<string, Map<string, Uint8Array>>();

function writeBundle(name: string, bundle: () => Map<string, Uint8Array>, folder: string): void {
  const prebuilt = join(FUNCTIONS, name);
  if (existsSync(prebuilt)) {
    cpSync(prebuilt, folder, { recursive: true });
    return;
  }
  const files = bundled.get(name) ?? bundle();
  bundled.set(name, files);
  for (const [file, contents] of files) writeFileSync(join(folder, file), contents);
}
