import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { makeFolder, setUp } from "../rig/project.ts";
import { until } from "../rig/server.ts";

const AGENT = join(import.meta.dirname, "coding-agent.mjs");

/** A zombie has ended, though a container with no init never reaps it. */
export function isAlive(pid) {
  try {
    process.kill(pid, 0);
    return !existsSync("/proc") || !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, "utf8"));
  } catch {
    return false;
  }
}

/** A project whose agent "coder" is the scripted ACP agent. `turns` holds its steps for each prompt, in any process. */
export async function setUpCoder(turns, { script = {}, program = {}, coder = {}, ...more } = {}) {
  const folder = makeFolder({ "script.json": JSON.stringify({ turns, ...script }), "ledger.jsonl": "" });
  const rig = await setUp({
    ...more,
    agents: { coder: { coding_agent: "scripted", workspace: { access: "write" }, ...coder }, ...more.agents },
    project: {
      coding_agents: { scripted: { command: process.execPath, args: [AGENT, folder], ...program } },
      ...more.project,
    },
  });
  const ledger = () =>
    readFileSync(join(folder, "ledger.jsonl"), "utf8")
      .split("\n")
      .slice(0, -1)
      .map((line) => JSON.parse(line));
  const all = (key) => ledger().flatMap((entry) => entry[key] ?? []);
  const sent = (method) => ledger().flatMap((entry) => (entry.method === method ? [entry.params] : []));
  const pids = () => [...new Set([...all("pid"), ...all("child")])];
  return {
    ...rig,
    all,
    sent,
    pids,
    run: (input = "Go", options = {}) => rig.run(input, { name: more.team ? "team" : "coder", ...options }),
    prompts: () => sent("session/prompt").map(({ prompt }) => prompt.map(({ text }) => text).join("")),
    environment: () => JSON.parse(readFileSync(join(folder, "env.json"), "utf8")),
    notes() {
      const file = join(all("cwd")[0], "notes.txt");
      return existsSync(file) ? readFileSync(file, "utf8") : undefined;
    },
    isWaiting: () => until(() => all("waits").length > 0),
    release: (file) => writeFileSync(join(folder, file), ""),
    allEnded: () => until(() => !pids().some(isAlive)),
  };
}
