import { readdirSync } from "node:fs";
import { join } from "node:path";
import { call } from "../rig/model-server.ts";
import { setUp } from "../rig/project.ts";

export const WRITER = { workspace: { access: "write" } };

export const write = (path, content) => call("write_file", { path, content });
export const edit = (path, old_text, new_text) => call("edit_file", { path, old_text, new_text });
export const read = (path, more) => call("read_file", { path, ...more });
export const sh = (command) => call("run_command", { command });

/** The folder of an agent's only workspace. */
export function filesOf({ dir }, slug = "solo") {
  const root = join(dir, ".dept", "workspaces");
  const [place] = readdirSync(root).flatMap((context) =>
    readdirSync(join(root, context)).flatMap((name) => (name.startsWith(`${slug}-`) ? join(root, context, name) : [])),
  );
  return join(place, "files");
}

/** Scripted: an agent makes these calls in one reply, and then answers. */
export const scripted = (...calls) => [{ calls }, "Done"];

export const resultsOf = (rig, slug = "solo") => rig.model.callsOf(slug).at(-1).results;

/** Scripted: `calls` is a list, or a function of the workspace's folder and the rig, which may first fill it. */
export async function soloRig(agent, calls, more) {
  const first = async () => ({ calls: Array.isArray(calls) ? calls : await calls(filesOf(rig), rig) });
  const rig = await setUp({ agents: { solo: agent }, replies: { solo: [first, "Done"] }, ...more });
  return rig;
}

export async function solo(agent, calls, more) {
  const rig = await soloRig(agent, calls, more);
  const ran = await rig.run();
  return { rig, ...ran, results: resultsOf(rig), files: filesOf(rig) };
}
