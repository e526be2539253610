import { Command } from "commander";
import { type Terminal, UsageError } from "./terminal.ts";

interface BuildFlags {
  config?: string;
  out: string;
  name?: string;
  region?: string;
  props?: string;
}

export function buildCommand(terminal: Terminal): Command {
  return new Command("build")
    .description("write a CloudFormation template and its code, as a Terraform module")
    .option("--out <folder>", "where to write them", "infra")
    .option("--config <file>", "the config (default: delayline.config.ts, .js, .mjs or .json)")
    .option("--name <name>", "starts the name of every table and queue (default: delayline)")
    .option("--region <region>", "builds for this region alone, and checks that it has all that is needed")
    .option("--props <file>", "a JSON file with the construct's other props, such as restApi")
    .action(async (flags: BuildFlags) => {
      const { stackName, variables, warnings } = await buildFrom(flags).catch((error: Error) => {
        throw ["ConfigError", "HandlerError"].includes(error.name)
          ? new UsageError(error.message.replaceAll("\n", " "))
          : error;
      });
      for (const warning of warnings) terminal.warn(`warning: ${warning}`);
      await terminal.print(
        `Wrote template.json, assets/ and main.tf in ${flags.out}, for the stack ${stackName}.`,
        ...(variables.length > 0 ? [`It needs a value for ${new Intl.ListFormat("en-GB").format(variables)}.`] : []),
      );
    });
}

async function buildFrom(flags: BuildFlags) {
  const { loadConfig } = await import("../local/load-config.ts");
  const { input, root } = await loadConfig(flags.config);
  const props = flags.props === undefined ? undefined : await readProps(flags.props);
  const { build } = await import("../../cdk/build/build.ts").catch((error: NodeJS.ErrnoException) => {
    if (error.code !== "ERR_MODULE_NOT_FOUND") throw error;
    throw new UsageError("build needs two libraries. Run: npm install --save-dev aws-cdk-lib constructs");
  });
  return build({ ...flags, config: input, props, baseDir: root });
}

async function readProps(file: string): Promise<unknown> {
  const { readText } = await import("../targets/read-text.ts");
  try {
    return JSON.parse(readText(file));
  } catch (error) {
    throw new UsageError(`${file}: ${(error as Error).message}`);
  }
}
