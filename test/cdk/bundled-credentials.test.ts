import { execFileSync } from "node:child_process";
import { rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";
import { bundleFunction, writeOnDemandFiles } from "../../cdk/bundles.ts";
import { tempFolder } from "../support/temp-folder.ts";

test("a function reads credentials.mjs only if the environment does not give it credentials", () => {
  const folder = tempFolder();
  const ports = fileURLToPath(new URL("../../lib/lambda/ports.ts", import.meta.url));
  const code = `import { sqsClient } from ${JSON.stringify(ports)};
    process.stdout.write((await sqsClient().config.credentials()).accessKeyId);`;
  writeFileSync(join(folder, "entry.ts"), code);
  for (const [name, contents] of bundleFunction(join(folder, "entry.ts"))) writeFileSync(join(folder, name), contents);
  writeOnDemandFiles(folder);
  const profiles = join(folder, "profiles");
  writeFileSync(profiles, "[shop]\naws_access_key_id = of-the-profile\naws_secret_access_key = test\n");
  const keyWith = (more) => {
    const env = { ...process.env, AWS_SHARED_CREDENTIALS_FILE: profiles, AWS_CONFIG_FILE: profiles, ...more };
    return execFileSync(process.execPath, [join(folder, "index.mjs")], { env, encoding: "utf8", stdio: "pipe" });
  };

  expect(keyWith({ AWS_PROFILE: "shop" })).toBe("of-the-profile");
  rmSync(join(folder, "credentials.mjs"));
  expect(() => keyWith({ AWS_PROFILE: "shop" })).toThrow("credentials.mjs");
  expect(keyWith({ AWS_PROFILE: undefined })).toBe("test");
});
