import { type Command, Option } from "commander";
import type { GroupLimitsView } from "../../api/responses.ts";
import type { GroupLimits } from "../../client/group.ts";
import { table } from "../format.ts";
import { openTopic, type ServiceFlags, serviceCommand, wholeNumber } from "../service-command.ts";
import type { Terminal } from "../terminal.ts";

type LimitsFlags = ServiceFlags & GroupLimits & { delete?: boolean };

export function limitsCommand(terminal: Terminal): Command {
  return serviceCommand("limits", "show or set one group's own limits at a subscription")
    .argument("<topic>")
    .argument("<group>")
    .argument("<subscription>")
    .option("--concurrency <number>", "at most this many of its attempts run at once", wholeNumber)
    .option("--rate <rate>", "at most this many start, such as 10/s or 500/h")
    .addOption(new Option("--delete", "go back to the config's limits").conflicts(["concurrency", "rate"]))
    .action(async (topic: string, name: string, subscription: string, flags: LimitsFlags) => {
      const group = openTopic(topic, flags).group(name);
      if (flags.delete) await group.deleteLimits(subscription);
      // A subscription that has left the config is unknown once its limits are gone.
      let limits: GroupLimitsView = flags.delete ? { group: name, subscription } : await group.getLimits(subscription);
      if (flags.concurrency !== undefined || flags.rate !== undefined) {
        // The route replaces both, but someone who names one limit does not mean to drop the other.
        const { concurrency = limits.concurrency, rate = limits.rate } = flags;
        limits = await group.putLimits(subscription, { concurrency, rate });
      }
      if (flags.json) return terminal.printJson(JSON.stringify(limits));
      const shown = (limit: string | number | undefined) => String(limit ?? "as in the config");
      await terminal.print(
        `The limits of the group ${name} at ${topic}/${subscription}`,
        ...table([
          ["concurrency", shown(limits.concurrency)],
          ["rate", shown(limits.rate)],
        ]),
      );
    });
}
