import type { Command } from "commander";
import { refuse } from "../../base/errors.ts";
import { plural } from "../../base/text.ts";
import { confirm } from "../confirm.ts";
import { getGlobals, withFolder } from "../invocation.ts";
import { print, printJson } from "../output.ts";
import { canAsk } from "../terminal.ts";
import { countMemories } from "./memory.ts";

export function addRemove(program: Command): void {
  program
    .command("remove")
    .description("take an agent out of the catalog, with its grants, stored keys and memories")
    .argument("<agent>", "its slug")
    .option("-y, --yes", "do not ask before deleting files that were written or edited here")
    .action((agent: string, { yes }: { yes?: boolean }, command: Command) =>
      withFolder(command, async (folder) => {
        const { json } = getGlobals(command);
        const removal = await folder.planRemoval(agent);
        const { slug, path, server } = removal;
        const caution = `${path} was written or edited here`;
        if (removal.isOnlyCopy && !yes && !(canAsk({ json }) && (await confirm(`${caution}. Delete it?`)))) {
          refuse(`${caution}, so it was not deleted.`, "Agree with --yes.");
        }
        const gone = await folder.remove(removal);
        if (json) return printJson({ removed: slug, path, server, ...gone });
        const also = [
          ...(server ? [`its MCP server in ${folder.catalog.project.file}`] : []),
          ...(gone.exposure ? ["its exposure"] : []),
          ...(gone.grants > 0 ? [plural(gone.grants, "grant")] : []),
          ...(gone.secrets > 0 ? [plural(gone.secrets, "stored key")] : []),
          ...(gone.memories > 0 ? [countMemories(gone.memories)] : []),
        ];
        print(`Removed ${[path, ...also].join(", ")}.`);
        if (gone.workspaces > 0) print(`Moved ${plural(gone.workspaces, "workspace")} to .dept/removed.`);
      }),
    );
}
