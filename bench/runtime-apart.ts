import { type Runtime, type RuntimeOptions, startRuntime } from "../lib/local/runtime.ts";
import type { EmulatorUrls } from "./processes/start.ts";

/** The local runtime with its stores in another process, as on AWS, so that their work and memory are not its own. */
export function startRuntimeApart({ dynamoUrl, sqsUrl }: EmulatorUrls, options: RuntimeOptions): Promise<Runtime> {
  return startRuntime({
    ...options,
    endpoint: dynamoUrl,
    // The runtime takes one endpoint, and these are two servers.
    onClients({ sqs }) {
      const endpoint = { url: new URL(sqsUrl) };
      sqs.config.endpointProvider = () => endpoint;
    },
  });
}
