import type { Command } from "commander";
import { plural } from "../../../base/text.ts";
import type { Exposure } from "../../../journal/access-store.ts";
import type { OperatorClient } from "../../../service/service.ts";
import { withService } from "../../invocation.ts";
import { print, printJson } from "../../output.ts";

type Change = (access: OperatorClient["access"], name: string) => Promise<Exposure | undefined>;

function change(command: Command, given: string, work?: Change): Promise<void> {
  return withService(command, async ({ operator: { access }, json }) => {
    const name = given.normalize();
    const wasExposed = await access.findExposure(name);
    const exposure = work ? await work(access, name) : wasExposed;
    const grants = await access.listGrants({ target: name });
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
      change(command, given, (access, name) => access.expose({ name, direct_replies: directReplies })),
    );
  add("disable", "hide it, and keep its grants").action((given: string, _flags, command: Command) =>
    change(command, given, (access, name) => access.hide(name).then(() => undefined)),
  );
  add("get", "say whether it is exposed").action((given: string, _flags, command: Command) => change(command, given));
}
