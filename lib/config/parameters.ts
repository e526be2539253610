import { mapValues } from "./objects.ts";

// A subscription's value may hold a parameter such as "${BillingArn}", which is known only where it is deployed. Payloads
// and schemas are the user's own text, and are left alone.

/** With a second dollar sign before it, it is plain text. */
const PARAMETER = /\$(\$?)\{([A-Za-z]\w*)\}/g;

const ACCOUNT = "us-east-1:000000000000";

/** For each key that may hold a parameter: what stands for a value that is not known, where the text itself cannot. */
const STAND_INS: Record<string, ((name: string) => string) | undefined> = {
  function: (name) => `arn:aws:lambda:${ACCOUNT}:function:${name}`,
  queue: (name) => `arn:aws:sqs:${ACCOUNT}:${name}`,
  eventBus: (name) => `arn:aws:events:${ACCOUNT}:event-bus/${name}`,
  snsTopic: (name) => `arn:aws:sns:${ACCOUNT}:${name}`,
  stateMachine: (name) => `arn:aws:states:${ACCOUNT}:stateMachine:${name}`,
  webhook: (name) => `https://unset.invalid/${name}`,
  urls: (name) => `https://unset.invalid/${name}`,
  allowPrivate: () => "192.0.2.0/32",
  headers: undefined,
  environment: undefined,
};

type ValueOf = (name: string) => string | undefined;

function under(value: unknown, key: string, change: (entry: unknown) => unknown): unknown {
  return mapValues(value, (entry, each) => (each === key ? mapValues(entry, change) : entry));
}

/** Fills in the parameters of all text within `value`. */
export function fillIn(value: unknown, valueFor: ValueOf, standIn?: (name: string) => string): unknown {
  if (Array.isArray(value)) return value.map((each) => fillIn(each, valueFor, standIn));
  if (typeof value !== "string") return mapValues(value, (each) => fillIn(each, valueFor, standIn));
  let unknown: string | undefined;
  const text = value.replace(PARAMETER, (whole, isEscaped: string, name: string) => {
    const given = isEscaped ? whole.slice(1) : valueFor(name);
    if (given === undefined) unknown = name;
    return given ?? whole;
  });
  return unknown !== undefined && standIn ? standIn(unknown) : text;
}

/** A config as it was written, with its parameters filled in. Its mistakes are left for the validator. */
export function withParameters(input: unknown, valueFor: ValueOf): unknown {
  const fillSubscription = (subscription: unknown) =>
    mapValues(subscription, (value, key) =>
      Object.hasOwn(STAND_INS, key) ? fillIn(value, valueFor, STAND_INS[key]) : value,
    );
  return under(input, "topics", (topic) => under(topic, "subscriptions", fillSubscription));
}
