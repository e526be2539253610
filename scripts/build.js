// Builds dist/. With --runtime, only the ES modules and the console, which are all that `npm start` needs.
//
//   dist/lib, dist/cdk   ES modules and their types, file for file, so that relative paths hold as in the source
//   dist/lib/console/page   the console's page, bundled for the browser
//   dist/cjs             one CommonJS bundle for each entry, and the same types again as CommonJS
//   dist/functions       the Lambda functions, bundled, which the construct copies into its assets
import { existsSync, mkdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { build, transform } from "esbuild";
import { filesIn, hashSources, root, STAMP_FILE, sourceFiles } from "./build-sources.js";
import { declarations } from "./build-types.js";

const dist = join(root, "dist");
const PAGE = "lib/console/page";
/** Only delayline-client has it, with its dependency bundled. */
const WEB_SIGNER = "lib/client/web-signer.ts";
/** The last is the program that the construct starts to bundle handlers. */
const ENTRIES = ["lib/client/index.ts", "lib/testing/index.ts", "cdk/index.ts", "lib/targets/handler/asset/main.ts"];
/** These have no CommonJS build, and Node 20 before 20.19 cannot require an ES module. */
const ESM_ONLY = /^(nanoid|p-map|@exodus\/bytes)(\/|$)/;
/** Required, it is a hundred files, of which most are other languages' messages. */
const SLOW_TO_REQUIRE = /^zod(\/|$)/;

const shared = { absWorkingDir: root, bundle: true, write: false, platform: "node", target: "node20" };
const isModule = (path) => path.endsWith(".ts") && !path.endsWith(".d.ts");
const fromEsbuild = ({ outputFiles }) => outputFiles.map((file) => [distPath(file.path), file.contents]);
const distPath = (path) => relative(dist, path).replaceAll("\\", "/");

async function esModules() {
  const sources = sourceFiles(["lib", "cdk"]).filter((path) => !path.startsWith(`${PAGE}/`) && path !== WEB_SIGNER);
  const keepImports = {
    name: "keep-imports",
    setup(plugin) {
      plugin.onResolve({ filter: /./ }, ({ kind, path }) =>
        kind === "entry-point" ? undefined : { path: path.replace(/^(\..*)\.ts$/, "$1.js"), external: true },
      );
    },
  };
  const entryPoints = sources.filter(isModule);
  const built = await build({
    ...shared,
    entryPoints,
    format: "esm",
    outbase: ".",
    outdir: dist,
    plugins: [keepImports],
  });
  const assets = sources.filter((path) => !path.endsWith(".ts")).map((path) => [path, readFileSync(join(root, path))]);
  return [...fromEsbuild(built), ...assets];
}

async function consolePage() {
  const options = JSON.parse(readFileSync(join(root, PAGE, "bundle.json"), "utf8"));
  return fromEsbuild(
    await build({ ...options, absWorkingDir: join(root, PAGE), outdir: join(dist, PAGE), write: false }),
  );
}

async function commonJsBundles() {
  const forCommonJs = {
    name: "for-commonjs",
    setup(plugin) {
      plugin.onResolve({ filter: /^[^./]/ }, ({ kind, path }) =>
        kind === "entry-point" || ESM_ONLY.test(path) || SLOW_TO_REQUIRE.test(path)
          ? undefined
          : { path, external: true },
      );
      // A module that looks for files beside itself is told where its ES twin is.
      plugin.onLoad({ filter: /\.ts$/ }, async ({ path }) => {
        const twin = relative(root, path).replaceAll("\\", "/").replace(/\.ts$/, ".js");
        const define = { "import.meta.url": "__ownUrl" };
        // Jest has no import(), and for the client a require inside the function is just as lazy.
        const supported = { "dynamic-import": !twin.startsWith("lib/client/") };
        const { code } = await transform(readFileSync(path, "utf8"), { loader: "ts", define, supported });
        return { contents: `const __ownUrl = /* @__PURE__ */ __distUrl(${JSON.stringify(twin)});\n${code}` };
      });
    },
  };
  const bundles = ENTRIES.map((entry) => {
    const outfile = join(dist, "cjs", entry.replace(/\.ts$/, ".js"));
    const up = JSON.stringify(relative(dirname(outfile), dist));
    const locate = `require("node:url").pathToFileURL(require("node:path").join(__dirname, ${up}, path)).href`;
    return build({
      ...shared,
      entryPoints: [entry],
      outfile,
      format: "cjs",
      banner: { js: `"use strict";\nconst __distUrl = (path) => ${locate};` },
      plugins: [forCommonJs],
    });
  });
  return [
    ...(await Promise.all(bundles)).flatMap(fromEsbuild),
    ["cjs/package.json", '{ "type": "commonjs" }\n'],
    ["cdk/index.js", await constructAsEsModule()],
  ];
}

/**
 * CDK loads a module on first use only if it is required, and one file loads in a third of the time of many. An `import`
 * of that file would have Node scan all of it for its exports' names.
 */
async function constructAsEsModule() {
  const { metafile } = await build({
    ...shared,
    entryPoints: ["cdk/index.ts"],
    bundle: false,
    format: "esm",
    metafile: true,
  });
  const [{ exports }] = Object.values(metafile.outputs);
  return `import { createRequire } from "node:module";
export const { ${exports.join(", ")} } = createRequire(import.meta.url)("../cjs/cdk/index.js");
`;
}

async function lambdaBundles() {
  const { tsImport } = await import("tsx/esm/api");
  const { ENTRIES: names, bundleEntry, bundleShared } = await tsImport("../cdk/bundles.ts", import.meta.url);
  const bundles = [["shared", bundleShared()], ...names.map((name) => [name, bundleEntry(name)])];
  return bundles.flatMap(([name, files]) => [...files].map(([file, code]) => [`functions/${name}/${file}`, code]));
}

async function types() {
  return (await declarations()).flatMap(([path, text]) => [path, `cjs/${path}`].map((copy) => [copy, text]));
}

/** Each file is replaced by a rename, so a process that starts during a build never meets a missing or half file. */
function install(path, contents) {
  const target = join(dist, path);
  if (existsSync(target) && readFileSync(target).equals(Buffer.from(contents))) return;
  mkdirSync(dirname(target), { recursive: true });
  writeFileSync(`${target}.${process.pid}.tmp`, contents);
  renameSync(`${target}.${process.pid}.tmp`, target);
}

const runtimeOnly = process.argv.includes("--runtime");
// Taken first, so that a source edited during the build leaves it stale.
const stamp = hashSources();
const steps = [esModules, consolePage, ...(runtimeOnly ? [] : [types, commonJsBundles, lambdaBundles])];
const outputs = new Map((await Promise.all(steps.map((step) => step()))).flat());
rmSync(join(dist, STAMP_FILE), { force: true });
for (const [path, contents] of outputs) install(path, contents);
if (!runtimeOnly) {
  const leftovers = filesIn(dist).filter((path) => !outputs.has(path) && !path.endsWith(".tmp"));
  for (const path of leftovers) rmSync(join(dist, path), { force: true });
}
install(STAMP_FILE, stamp);
