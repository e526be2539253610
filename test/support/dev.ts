import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { vi } from "vitest";
import { installCommand } from "./command.ts";

export const RECORDING_HANDLER = fileURLToPath(new URL("./recording-handler.ts", import.meta.url));

export type Dev = Awaited<ReturnType<ReturnType<typeof createProject>["start"]>>;

/** Waits until `condition` gives something truthy, and answers with that. */
export function until(condition, timeout = 150_000) {
  return vi.waitUntil(condition, { timeout, interval: 100 });
}

/** A topic with one subscription, "main", on the recording handler. One shard keeps frequent sweeps cheap. */
export function recordedTopic(subscription = {}, topic = {}) {
  return { shards: 1, ...topic, subscriptions: { main: { handler: RECORDING_HANDLER, ...subscription } } };
}

/** A user's folder, in which real `delayline dev` processes run. `remove` ends them all. */
export function createProject(config) {
  const folder = mkdtempSync(join(tmpdir(), "delayline-test-"));
  const callsFile = join(folder, "calls.jsonl");
  const command = installCommand(join(folder, ".command"));
  const processes = [];
  writeFileSync(callsFile, "");

  const project = {
    folder,
    write: (name, text) => writeFileSync(join(folder, name), text),
    /** What the recording handler has written, in whole lines. */
    notes: () =>
      readFileSync(callsFile, "utf8")
        .split("\n")
        .slice(0, -1)
        .map((line) => JSON.parse(line)),
    calls: (id) => project.notes().filter((note) => note.phase === "start" && (id === undefined || note.id === id)),
    /** `compiled` is another release's command. */
    spawn(args = [], env = {}, compiled = undefined) {
      const file = compiled ? installCommand(join(folder, `.command-${processes.length}`), compiled) : command;
      processes.push(spawnDev(file, folder, args, { ...env, CALLS_FILE: callsFile }));
      return processes.at(-1);
    },
    async start(args, env, compiled) {
      const dev = project.spawn(args, env, compiled);
      const [, url] = await until(() => {
        if (dev.exitCode !== undefined) throw new Error(`delayline dev ended with ${dev.exitCode}:\n${dev.output}`);
        return /ready at (\S+)\n/.exec(dev.output);
      });
      return Object.assign(dev, apiAt(url));
    },
    async remove() {
      await Promise.all(processes.map((dev) => dev.stop("SIGKILL")));
      rmSync(folder, { recursive: true, force: true });
    },
  };
  if (config) project.write("delayline.config.json", JSON.stringify(config));
  return project;
}

function spawnDev(command, cwd, args, env) {
  const child = spawn(process.execPath, [command, "dev", "--port", "0", ...args], {
    cwd,
    env: { ...process.env, ...env },
  });
  const dev = { pid: child.pid, output: "", exitCode: undefined };
  for (const stream of [child.stdout, child.stderr]) {
    stream.setEncoding("utf8").on("data", (text) => {
      dev.output += text;
    });
  }
  dev.exited = once(child, "close").then(([code, signal]) => {
    dev.exitCode = code ?? signal;
    return dev.exitCode;
  });
  dev.stop = (signal = "SIGTERM") => {
    child.kill(signal);
    return dev.exited;
  };
  return dev;
}

/** Plain HTTP calls. A `path` is under /v1/topics/, and a body that is text is sent as it is. */
export function apiAt(url, alwaysSent = {}) {
  async function call(method, path, body, headers) {
    const sent = typeof body === "object" ? JSON.stringify(body) : body;
    const response = await fetch(`${url}/v1/topics/${path}`, {
      method,
      body: sent,
      headers: { ...alwaysSent, ...headers },
    });
    const text = await response.text();
    return { status: response.status, headers: response.headers, text, json: JSON.parse(text) };
  }
  const read = async (topic, id) => (await call("GET", `${topic}/messages/${encodeURIComponent(id)}`)).json;
  return {
    url,
    call,
    read,
    send: (topic, message) => call("POST", `${topic}/messages`, message),
    /** Whether nothing is pending. An empty page alone does not say so: its message may just have finished. */
    async isDrained(topic) {
      const { messages, cursor } = (await call("GET", `${topic}/messages?limit=1`)).json;
      return messages?.length === 0 && cursor === undefined;
    },
    /** Waits until the message is in that state, and answers with it. */
    reaches: (state, topic, id) =>
      until(async () => {
        const message = await read(topic, id);
        return message.state === state && message;
      }),
  };
}
