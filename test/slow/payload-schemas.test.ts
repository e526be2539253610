import { spawnSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";
import { bundleEntry } from "../../cdk/bundles.ts";
import { tempFolder } from "../support/temp-folder.ts";

const inCheckout = (path) => fileURLToPath(new URL(`../../${path}`, import.meta.url));
/** One of Ajv's own messages, which minifying leaves as it is. */
const VALIDATOR = "must NOT have additional properties";

function loadedAtStart(files, name = "index.mjs", loaded = new Set()) {
  if (loaded.has(name)) return loaded;
  loaded.add(name);
  const imports = Buffer.from(files.get(name))
    .toString()
    .matchAll(/(?:from|import)"\.\/([^"]+)"/g);
  for (const [, imported] of imports) loadedAtStart(files, imported, loaded);
  return loaded;
}

test.each(["api", "scheduling-api", "sweeper"])(
  "the %s function does not load the validator at a cold start",
  (entry) => {
    const files = bundleEntry(entry);
    const withValidator = [...files.keys()].filter((name) => Buffer.from(files.get(name)).includes(VALIDATOR));
    expect(withValidator).toHaveLength(entry === "sweeper" ? 0 : 1);
    expect([...loadedAtStart(files)].filter((name) => withValidator.includes(name))).toEqual([]);
  },
);

test("the client, a handler and the test service take their types from the config", () => {
  const project = join(tempFolder(), "tsconfig.json");
  const compilerOptions = { typeRoots: [inCheckout("node_modules/@types")] };
  const include = [inCheckout("test/slow/payload-schemas/typed-app.ts")];
  writeFileSync(project, JSON.stringify({ extends: inCheckout("tsconfig.json"), compilerOptions, include }));
  const { status, stdout } = spawnSync(inCheckout("node_modules/.bin/tsc"), ["-p", project], { encoding: "utf8" });
  expect({ status, stdout }).toEqual({ status: 0, stdout: "" });
});
