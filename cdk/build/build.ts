import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { App, Stack } from "aws-cdk-lib";
import { fillIn, withParameters } from "../../lib/config/parameters.ts";
import { checkName } from "../check-props.ts";
import { Delayline } from "../delayline.ts";
import { KEEP_NAMES } from "../names-file.ts";
import { refuse } from "../refusals.ts";
import { checkFolder, writeFolder, zipOf } from "./folder.ts";
import { DIGEST_PARAMETER, terraformModule } from "./module.ts";
import { addOutputs } from "./outputs.ts";
import { Parameters } from "./parameters.ts";
import { propsOf } from "./plain-props.ts";
import { FolderSynthesizer } from "./synthesizer.ts";

const DEFAULT_NAME = "delayline";
const MAX_OUTPUTS = 200;

export interface BuildRequest {
  /** As its file exports it. It must be valid. */
  config: unknown;
  /** The construct's other props, as JSON has them. */
  props?: unknown;
  baseDir: string;
  out: string;
  name?: string | undefined;
  region?: string | undefined;
}

export interface Built {
  stackName: string;
  /** The module's variables that have no default. */
  variables: string[];
  warnings: string[];
}

/** Synthesizes the construct into a folder that needs neither CDK nor its bootstrap. A mistake leaves the folder as it was. */
export function build(request: BuildRequest): Built {
  const { config, props: plain = {}, baseDir, out, name = DEFAULT_NAME, region } = request;
  checkName(name);
  if (region !== undefined && !/^[a-z]+(-[a-z]+)+-\d+$/.test(region)) refuse("--region", "must be such as us-east-1.");
  const stackName = name === DEFAULT_NAME ? name : `${DEFAULT_NAME}-${name}`;
  checkFolder(out, stackName);

  const outdir = mkdtempSync(join(tmpdir(), "delayline-"));
  const context = { [KEEP_NAMES]: true };
  // CDK's validator only warns, and takes seconds to start.
  const without = { analyticsReporting: false, treeMetadata: false, builtinCloudFormationValidation: false };
  const app = new App({ outdir, context, autoSynth: false, ...without });
  const synthesizer = new FolderSynthesizer();
  const stack = new Stack(app, "Build", { stackName, synthesizer, env: { region }, description: "delayline" });
  synthesizer.addBucketParameter(stack);
  const parameters = new Parameters(stack);
  try {
    const { valueFor } = parameters;
    const { props, ownUrls } = propsOf(stack, withParameters(config, valueFor), fillIn(plain, valueFor));
    const outputs = addOutputs(stack, new Delayline(stack, "Delayline", { ...props, name, baseDir }), ownUrls);
    const { template, messages } = app.synth().getStackArtifact(stack.artifactId);
    const said = (level: string) => messages.filter((each) => each.level === level).map(({ entry }) => `${entry.data}`);
    if (said("error").length > 0) throw new Error(said("error").join(" "));
    const count = Object.keys(template.Outputs).length;
    if (count > MAX_OUTPUTS) {
      refuse(
        "topics",
        `would need ${count} outputs, and CloudFormation allows ${MAX_OUTPUTS}. Divide them among several configs.`,
      );
    }

    template.Parameters[DIGEST_PARAMETER] = {
      Type: "String",
      Default: "",
      Description: "Only for the Terraform module",
    };
    const files = new Map<string, string | Uint8Array>([
      [
        "main.tf",
        terraformModule({ stackName, region, parameters: parameters.ids, outputs, expressions: template.Outputs }),
      ],
      ["template.json", `${JSON.stringify(template, null, 1)}\n`],
    ]);
    for (const [path, source] of synthesizer.assets) {
      files.set(path, (path.endsWith(".zip") ? zipOf : readFileSync)(resolve(outdir, source)));
    }
    writeFolder(out, files);
    return { stackName, variables: Object.keys(parameters.ids), warnings: said("warning") };
  } catch (error) {
    if (error instanceof Error) error.message = parameters.spell(error.message);
    throw error;
  } finally {
    rmSync(outdir, { recursive: true, force: true });
  }
}
