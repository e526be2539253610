import { mutant } from "./mutant.ts";

// Bugs in keeping to a rate, in using all of it, and in sharing it.

export const OF_RATES = [
  mutant(
    "a rate whose row cannot be written is not kept",
    { breaks: ["crowded"], only: ["backlog", "stormy", "brisk"] },
    [
      "service/lines/rate-rows.ts",
      "swapPart(topic, table, part, spent))",
      "swapPart(topic, table, part, spent).catch(() => true))",
    ],
  ),
  mutant("a rate's period is not spread over", { breaks: ["crowded"], only: ["backlog", "rate"] }, [
    "core/lines/rate.ts",
    "Math.min(dueUnder(rate, spent, nowMs), mostInPeriod(rate) - recentCount)",
    "mostInPeriod(rate) - recentCount",
  ]),
  mutant("a rate forgets its recent starts", { breaks: ["crowded"], only: ["backlog", "brisk", "calm"] }, [
    "core/lines/rate.ts",
    "spentUnder(rate, spent)?.recent",
    "spentUnder(rate, undefined)?.recent",
  ]),
  mutant("half of a rate is used", { breaks: ["late"], only: ["backlog", "rate", "calm"] }, [
    "core/lines/rate.ts",
    "return perMs / starts;",
    "return (perMs / starts) * (perMs / starts <= 1000 ? 2 : 1);",
  ]),
  mutant(
    "the first group in the rota takes every turn",
    { breaks: ["unfair"], only: ["backlog", "groups", "rate", "calm"] },
    ["service/lines/rota.ts", "readParties(topic, rota, before.cursor,", "readParties(topic, rota, undefined,"],
  ),
  mutant("a skipped occurrence uses the rate", { breaks: ["late", "lost"], only: ["small", "slowest", "calm"] }, [
    "service/lines/read-head.ts",
    "!wouldStart(",
    "false && !wouldStart(",
  ]),
  mutant(
    "a line waits for its rate in a consumer",
    { breaks: ["late"], only: ["backlog", "narrow", "groups", "calm"] },
    [
      "service/store/line-rows.ts",
      "delaySeconds: Math.min(seconds, SQS_MAX_DELAY_SECONDS)",
      "delaySeconds: seconds < 15 ? 0 : Math.min(seconds, SQS_MAX_DELAY_SECONDS)",
    ],
    [
      "core/attempt/next-step.ts",
      "if (atMs - nowMs > MAX_POINTER_WAIT_MS + claimAheadMs)",
      "if (atMs - nowMs > 16_000)",
    ],
  ),
  mutant("each subscription has a shared rate to itself", { breaks: ["crowded"], only: ["backlog", "shared"] }, [
    "service/lines/rate-rows.ts",
    "sharedRate ?? name",
    "name",
  ]),
  mutant("each topic has a shared rate to itself", { breaks: ["crowded"], only: ["backlog", "neighbour"] }, [
    "service/lines/rate-rows.ts",
    "spentKey(subscription, part)",
    "({ ...spentKey(subscription, part), sk: topic.name })",
  ]),
  mutant(
    "namesakes in two topics count as one under a shared rate",
    { breaks: ["unfair"], only: ["backlog", "neighbour", "calm"] },
    ["service/lines/rate-rows.ts", "{topic.name}/", "{0}/"],
  ),
  mutant("priority is ignored", { breaks: ["unfair"], only: ["backlog", "priority", "calm"] }, [
    "service/lines/rate-rows.ts",
    'priority === "high"',
    "false",
  ]),
];
