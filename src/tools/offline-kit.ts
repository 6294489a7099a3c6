import type { KitDefinition } from "../definitions/kit.ts";
import { isAmong } from "../definitions/tool-traits.ts";
import { checkDenied } from "../policy/gates/rules.ts";
import type { Task } from "../policy/task.ts";
import type { Equipment } from "./equipment.ts";
import { perform } from "./perform.ts";

/** In a test, a kit that needs a server or a repository gives the tools that are declared or stubbed, under their gates. */
export function equipWithStubs(task: Task, kit: KitDefinition): Equipment {
  const { run, member } = task;
  const stubbed = Object.keys(run.state.start.trial?.stubs ?? {}).sort();
  const tools = kit.tools(member.agent, member.slug, run.host.settings).flatMap((declared) => {
    const names = declared.name.endsWith("*")
      ? stubbed.filter((name) => isAmong(name, [declared.name]))
      : [declared.name];
    return names.map((name) => ({ ...declared, name }));
  });
  const schema = { additionalProperties: true };
  const unreached = async () => ({ result: { ok: true, text: "Done." } });
  return {
    tools: tools.map((tool) => ({
      name: tool.name,
      description: tool.name,
      schema,
      hidden: checkDenied(task, tool.name) !== undefined,
      run: (_task, call, args) => perform({ task, call, tool, args, schema }, unreached),
    })),
  };
}
