import pMap from "p-map";
import * as z from "zod";
import type { TopicView } from "../../api/responses.ts";
import { Refusal } from "../../base/errors.ts";
import { DelaylineError } from "../../client/error.ts";
import type { TopicClient } from "../../client/topic.ts";
import { check } from "../../http/input.ts";
import { groupName } from "../../http/requests/fields.ts";
import { BadRow, type Rejected, type Row } from "./row.ts";

// A group's pause and its own limits, which a file carries in a row that is no message.

const GROUPS_AT_ONCE = 16;

const settingsRow = z.strictObject({
  group: groupName,
  settings: z.strictObject({
    paused: z.boolean().optional(),
    limits: z
      .record(z.string(), z.strictObject({ concurrency: z.number().optional(), rate: z.string().optional() }))
      .optional(),
  }),
});

export type GroupSettings = z.infer<typeof settingsRow>;

export function settingsOfRow({ fields }: Row): GroupSettings {
  try {
    return check(settingsRow, fields);
  } catch (error) {
    throw error instanceof Refusal ? new BadRow(error.message) : error;
  }
}

/** What these groups have, and which of them have an endpoint, whose secret cannot be read. */
export async function readGroups(
  topic: TopicClient,
  { subscriptions }: TopicView,
  groups: ReadonlySet<string>,
  paused: ReadonlySet<string>,
): Promise<{ settings: GroupSettings[]; withEndpoint: string[] }> {
  const found = { settings: [] as GroupSettings[], withEndpoint: [] as string[] };
  const read = async (group: string): Promise<void> => {
    const limits: NonNullable<GroupSettings["settings"]["limits"]> = {};
    for (const [name, { kind }] of Object.entries(subscriptions)) {
      const { concurrency, rate } = await topic.group(group).getLimits(name);
      if ((concurrency ?? rate) !== undefined) limits[name] = { concurrency, rate };
      const endpoint = kind === "endpoints" && (await topic.group(group).getEndpoint(name).catch(unlessMissing));
      if (endpoint) found.withEndpoint.push(group);
    }
    const hasLimits = Object.keys(limits).length > 0;
    const settings = { paused: paused.has(group) || undefined, limits: hasLimits ? limits : undefined };
    if (hasLimits || settings.paused) found.settings.push({ group, settings });
  };
  await pMap(groups, read, { concurrency: GROUPS_AT_ONCE });
  found.settings.sort((a, b) => (a.group < b.group ? -1 : 1));
  return found;
}

function unlessMissing(error: unknown): undefined {
  if (!(error instanceof DelaylineError && error.status === 404)) throw error;
}

/** A pause that fails stops the import, since the group's messages would fire. A limit that is refused is a bad row. */
export async function applySettings(
  topic: TopicClient,
  rows: readonly (GroupSettings & { line: number })[],
  reject: (rejected: Rejected) => void,
): Promise<void> {
  const apply = async ({ group, settings, line }: (typeof rows)[number]): Promise<void> => {
    if (settings.paused) await topic.group(group).pause();
    for (const [subscription, limits] of Object.entries(settings.limits ?? {})) {
      try {
        await topic.group(group).putLimits(subscription, limits);
      } catch (error) {
        if (!(error instanceof DelaylineError && [400, 404].includes(error.status ?? 0))) throw error;
        reject({ line, problem: `The limits of ${JSON.stringify(group)} were not set. ${error.message}` });
      }
    }
  };
  await pMap(rows, apply, { concurrency: GROUPS_AT_ONCE });
}
