import type { Command } from "commander";
import { plural } from "../../../base/text.ts";
import type { Worker } from "../../../engine/worker.ts";
import { withWorker } from "../../invocation.ts";
import { print, printJson } from "../../output.ts";

function change(
  command: Command,
  given: string,
  work?: (worker: Worker, name: string) => Promise<void>,
): Promise<void> {
  return withWorker(command, async (worker, { json }) => {
    const name = given.normalize();
    const { access } = worker.store;
    const { requireListed } = await import("../../../service/grants.ts");
    // One that has left the files can still be hidden.
    if (!(await access.exposure(name))) requireListed(worker, name);
    await work?.(worker, name);
    const [exposure, grants] = [await access.exposure(name), await access.grants({ target: name })];
    const paths = exposure && { card: `/a2a/${name}/.well-known/agent-card.json`, mcp: `/mcp/${name}` };
    if (json) return printJson({ name, exposed: exposure !== undefined, ...exposure, ...paths });
    if (!paths) return print(`${name} is not exposed.`);
    print(`${name} is exposed, and has ${plural(grants.length, "grant")}.\nCard: ${paths.card}\nMCP:  ${paths.mcp}`);
    if (grants.length === 0) print(`Let someone in with \`dept a2a callers add ${name} --external <label>\`.`);
  });
}

export function addExposure(a2a: Command): void {
  const group = a2a.command("exposure").description("say which agents and departments can be called at all");
  const add = (verb: string, description: string): Command =>
    group.command(verb).description(description).argument("<name>", "an agent or a department");
  add("enable", "expose it to those who have a grant")
    .option("--direct-replies", "over A2A, answer with a message in place of a task when one reply was enough")
    .action((given: string, { directReplies = false }: { directReplies?: boolean }, command: Command) =>
      change(command, given, async (worker, name) => {
        const { expose } = await import("../../../service/grants.ts");
        await expose(worker, { name, direct_replies: directReplies });
      }),
    );
  add("disable", "hide it, and keep its grants").action((given: string, _flags, command: Command) =>
    change(command, given, ({ store }, name) => store.access.hide(name)),
  );
  add("get", "say whether it is exposed").action((given: string, _flags, command: Command) => change(command, given));
}
