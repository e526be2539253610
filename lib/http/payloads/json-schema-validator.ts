import type { Ajv, ErrorObject, Options } from "ajv";
import { closestName } from "../../base/closest-name.ts";
import { InvalidValue } from "../../base/errors.ts";
import type { Misfit, Validator } from "./misfit.ts";
import { requireAjv } from "./on-demand.cjs";

/** "Whichever is the latest", and OpenAPI's dialect. */
const AS_LATEST = /json-schema\.org\/schema#?$|spec\.openapis\.org/;
/** A slip in one of these would let every payload pass in silence. */
const OFTEN_MISSPELT = ["required", "properties", "additionalProperties", "pattern", "minLength", "maxLength"];
/** Each is the other with letters beyond ASCII allowed. */
const INTERNATIONAL = {
  iri: "uri",
  "iri-reference": "uri-reference",
  "idn-email": "email",
  "idn-hostname": "hostname",
} as const;

/** Patterns are often written for other languages, which allow an escape such as `\-`, and a flag in front. */
function regExp(pattern: string): RegExp {
  const [prefix = "", flags = ""] = /^\(\?([ims]+)\)/.exec(pattern) ?? [];
  try {
    return new RegExp(pattern.slice(prefix.length), `${flags}u`);
  } catch {
    // Unicode mode is what gives `\p{L}` its meaning, so such a pattern must stay in it.
    const isUnicode = /\\[pP]\{/.test(pattern);
    const source = pattern
      .slice(prefix.length)
      .replace(/\\([^A-Za-z\d])/g, (whole, mark) => (isUnicode ? `\\u{${mark.charCodeAt(0).toString(16)}}` : whole));
    return new RegExp(source, isUnicode ? `${flags}u` : flags);
  }
}

const OPTIONS: Options = {
  strict: false,
  strictSchema: "log",
  ownProperties: true,
  code: { regExp: Object.assign(regExp, { code: "regExp" }) },
};

/** Throws `InvalidValue` for a schema that is not one. */
export function jsonSchemaValidator(schemaText: string): Validator {
  const { Ajv, Ajv2019, Ajv2020, Ajv04 } = requireAjv();
  const drafts = { "2020-12": Ajv2020, "2019-09": Ajv2019, "draft-07": Ajv, "draft-06": Ajv, "draft-04": Ajv04 };
  const namedFormats = new Set<string>();
  let implied = "2020-12";
  const { $schema = implied, ...schema } = JSON.parse(schemaText, function (this: object, key, value) {
    // Later drafts forbid these two forms, so they tell the draft of a schema that names none.
    if (/^exclusiveM(?:in|ax)imum$/.test(key) && typeof value === "boolean") implied = "draft-04";
    const isTuple = key === "items" && Array.isArray(value) && "type" in this && this.type === "array";
    if (isTuple && implied !== "draft-04") implied = "draft-07";
    if (key === "format" && typeof value === "string") namedFormats.add(value);
    // OpenAPI gives it no meaning without `type`, and Ajv refuses it there.
    return key === "nullable" && typeof value === "boolean" && !("type" in this) ? undefined : value;
  });
  const draft = AS_LATEST.test($schema) ? "2020-12" : String($schema);
  const Draft = Object.entries(drafts).find(([name]) => draft.includes(name))?.[1];
  if (!Draft) throw new InvalidValue(`has an unknown $schema. Use one of ${Object.keys(drafts).join(", ")}.`);
  const unknown: string[] = [];
  const warn = (text: unknown) => unknown.push(/unknown keyword: "(.*)"/.exec(String(text))?.[1] ?? "");
  const ajv = new Draft({ ...OPTIONS, logger: { log() {}, warn, error() {} } });
  // Zod writes a schema's name under `id`, which Ajv takes for an old draft's keyword.
  if (Draft !== Ajv04) ajv.removeKeyword("id");
  ajv.removeKeyword("multipleOf").addKeyword({
    keyword: "multipleOf",
    type: "number",
    validate: divides,
    errors: false,
    error: { message: ({ schema }) => `must be a multiple of ${schema}` },
  });
  try {
    addFormats(ajv, namedFormats);
    const validate = ajv.compile({ ...schema, $async: false });
    checkKeywords(Object.keys(schema), unknown);
    return (payload) => (validate(payload) ? undefined : misfitOf(validate.errors ?? []));
  } catch (error) {
    throw new InvalidValue(`is not a valid JSON Schema: ${(error as Error).message}`);
  }
}

/** Allows for what binary fractions lose, which grows with the number. */
function divides(divisor: number, value: number): boolean {
  if (Number.isInteger(divisor) && Number.isInteger(value)) return value % divisor === 0;
  const quotient = value / divisor;
  return Math.abs(quotient - Math.round(quotient)) <= Math.max(1e-9, 2 * Number.EPSILON * Math.abs(quotient));
}

/** The standard has an unknown format ignored. Only a known one's letters in another order or case are a mistake. */
function addFormats(ajv: Ajv, named: Set<string>): void {
  requireAjv().addFormats(ajv);
  for (const [name, plain] of Object.entries(INTERNATIONAL)) {
    const fitsPlain = ajv.compile({ type: "string", format: plain });
    ajv.addFormat(name, (text: string) => fitsPlain(text.replace(/\P{ASCII}/gu, "a")));
  }
  const known = Object.keys(ajv.formats);
  const lettersOf = (name: string) => [...name.toLowerCase().replace(/[-_]/g, "")].sort().join("");
  for (const name of [...named].filter((each) => !known.includes(each))) {
    const meant = known.find((each) => lettersOf(each) === lettersOf(name));
    if (meant) throw new Error(`"${name}" is not a format. Did you mean "${meant}"?`);
    ajv.addFormat(name, true);
  }
}

/** The standard has unknown keywords ignored, and tools add their own. Only plain mistakes are refused. */
function checkKeywords(given: string[], unknown: string[]): void {
  const words = unknown.filter((keyword) => /^(?!x-)[a-z][\w-]*$/i.test(keyword));
  for (const keyword of words) {
    const meant = closestName(keyword, OFTEN_MISSPELT);
    if (meant && Math.abs(meant.length - keyword.length) <= 1) {
      throw new Error(`"${keyword}" is not a keyword. Did you mean "${meant}"? Start one of your own with "x-".`);
    }
  }
  if (given.length > 0 && given.every((keyword) => words.includes(keyword))) {
    throw new Error(`"${given[0]}" is not a keyword. Put a payload's fields under "properties".`);
  }
}

function misfitOf(errors: ErrorObject[]): Misfit {
  // Of a union's branches, the one that got furthest is probably the one that was meant.
  const depthOf = (error: ErrorObject) => stepsOf(error).length;
  const deepest = Math.max(...errors.map(depthOf).slice(0, 1000));
  const error = errors.findLast((each) => depthOf(each) === deepest) as ErrorObject;
  return { steps: stepsOf(error), rule: ruleOf(error) };
}

function stepsOf({ instancePath, params }: ErrorObject): string[] {
  const steps = instancePath.split("/").slice(1);
  const named = params.missingProperty ?? params.additionalProperty ?? params.unevaluatedProperty ?? [];
  return steps.map((step) => step.replaceAll("~1", "/").replaceAll("~0", "~")).concat(named);
}

function ruleOf({ keyword, params, message = "is not allowed" }: ErrorObject): string {
  if (params.missingProperty !== undefined) return "is required";
  if (keyword === "additionalProperties" || keyword === "unevaluatedProperties") return "is not a known field";
  if (keyword === "enum") return `must be one of ${JSON.stringify(params.allowedValues)}`;
  return keyword === "const" ? `must be ${JSON.stringify(params.allowedValue)}` : message.replace("NOT", "not");
}
