import { type RuntimeOptions, startRuntime } from "../../lib/local/runtime.ts";
import { memoryInUse } from "../memory.ts";
import { startRuntimeApart } from "../runtime-apart.ts";
import { configWith } from "../workload.ts";
import type { Stores } from "./start.ts";

// `delayline dev`, which answers any message from its parent with how it is doing.

let delivered = 0;
const stores: Stores = JSON.parse(process.argv[2] ?? "null");
const options: RuntimeOptions = {
  config: configWith(),
  root: ".",
  onEvent: ({ type }) => type === "delivered" && delivered++,
};
const runtime = await ("data" in stores ? startRuntime({ ...options, ...stores }) : startRuntimeApart(stores, options));

process.on("message", () => process.send?.({ delivered, ...memoryInUse() }));
process.on("disconnect", () => runtime.stop().finally(() => process.exit()));
process.send?.({ url: runtime.url });
