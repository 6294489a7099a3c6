import { mkdirSync, mkdtempSync, rmSync, truncateSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { onTestFinished } from "vitest";
import { stringify } from "yaml";
import { open } from "../../src/index.ts";
import { runCli, startCli } from "./cli.ts";
import { startModel } from "./model-server.ts";
import { newStoreAddress } from "./store.ts";
import { startTools } from "./tool-server.ts";

/** Text and bytes are written as they are, a size as that many zeros, which take no room, and anything else as YAML. */
export function writeFiles(dir, files) {
  for (const [file, content] of Object.entries(files)) {
    const path = join(dir, file);
    mkdirSync(dirname(path), { recursive: true });
    if (typeof content === "number") {
      writeFileSync(path, "");
      truncateSync(path, content);
    } else writeFileSync(path, typeof content === "string" || Buffer.isBuffer(content) ? content : stringify(content));
  }
}

/** A temporary folder, with a space in its name as users have. */
export function makeFolder(files = {}) {
  const dir = mkdtempSync(join(tmpdir(), "dept test-"));
  onTestFinished(() => rmSync(dir, { recursive: true, force: true }));
  writeFiles(dir, files);
  return dir;
}

/** A member is its slug, which is also its alias, or {alias, ...terms}. */
export function membersOf(members) {
  return members.map((member) => {
    const terms = typeof member === "string" ? { alias: member } : member;
    return { agent: terms.alias, use_when: `${terms.alias} is needed`, ...terms };
  });
}

function department(members, topology, more) {
  return { members: membersOf(members), ...more, topology: { ...topology, ...more?.topology } };
}

export const pipeline = (members, more) => department(members, { pattern: "pipeline" }, more);
export const peers = (members, more) => department(members, { pattern: "peer-to-peer" }, more);
/** The first member is the hub. */
export const hub = (members, more) =>
  department(members, { pattern: "hub-orchestrator", hub: members[0].alias ?? members[0] }, more);

/** Settings under which no model of lab has a price. */
export const NO_PRICES = { prices: {}, providers: { lab: { free: false } } };

export async function eventsOf(run, options) {
  const events = [];
  for await (const event of run.events(options)) events.push(event);
  return events;
}

/**
 * A project on disk with its own model and tool servers. The department is called "team", and the model is lab/small
 * at $1 and $2 a million tokens. Lab's other models are free.
 * Each slug in `replies` or in the team is an agent, and `agents` adds to its manifest.
 * `agents`, `team` and `project` may be functions of the tool server.
 */
export async function setUp({ replies = {}, handlers, env = {}, files, answers, ...definitions }) {
  const namesItsStore = Boolean(env.DEPT_STORE ?? definitions.project?.store);
  const [model, tools, store] = await Promise.all([
    startModel(replies, answers),
    startTools(handlers),
    namesItsStore ? undefined : newStoreAddress(),
  ]);
  const dir = makeFolder(files);
  const define = (given) => {
    const [agents = {}, team, project] = ["agents", "team", "project"].map((key) =>
      typeof given[key] === "function" ? given[key](tools) : given[key],
    );
    const slugs = [...Object.keys({ ...replies, ...agents }), ...(team?.members ?? []).map(({ agent }) => agent)];
    const manifest = (slug) => ({ description: `Does ${slug}`, system_prompt: `You are ${slug}.`, ...agents[slug] });
    writeFiles(dir, {
      "dept.yaml": {
        model: "lab/small",
        prices: { "lab/small": { input: 1, output: 2 } },
        network: { allow_private: [tools.host] },
        store,
        // Many tests end with a reply that never comes.
        stop_grace_secs: 0,
        ...project,
        providers: {
          ...project?.providers,
          lab: { base_url: `${model.url}/v1`, free: true, ...project?.providers?.lab },
        },
      },
      ...Object.fromEntries(slugs.map((slug) => [`agents/${slug}.yaml`, manifest(slug)])),
      ...(team && { "departments/team.yaml": team }),
    });
  };
  define(definitions);

  const openDept = async (options) => {
    const dept = await open({ dir, env, ...options });
    onTestFinished(() => dept.close());
    return dept;
  };
  return {
    dir,
    model,
    tools,
    store,
    open: openDept,
    /** Writes the files again, with these in place of the first `agents`, `team` or `project`. */
    redefine: (changes) => define({ ...definitions, ...changes }),
    /** Runs the team, or the only agent, in this process until it ends or waits. */
    async run(input = "Go", { name = definitions.team ? "team" : Object.keys(replies)[0], ...options } = {}) {
      const dept = await openDept();
      const run = await dept.run(name, input, options);
      const [events, result] = await Promise.all([eventsOf(run), run.result()]);
      return { dept, run, events, result };
    },
    cli: (...args) => runCli(dir, args, { env }),
    start: (...args) => startCli(dir, args, { env }),
  };
}
