import type { Command } from "commander";
import { DeptError } from "../../base/errors.ts";
import { plural } from "../../base/text.ts";
import { confirm } from "../confirm.ts";
import { globalsOf, loadProject, openIfStored } from "../invocation.ts";
import { print, printJson } from "../output.ts";
import { canAsk } from "../terminal.ts";

export function addRemove(program: Command): void {
  program
    .command("remove")
    .description("take an agent out of the catalog, with its grants and stored keys")
    .argument("<agent>", "its slug")
    .option("-y, --yes", "do not ask before deleting files that were written or edited here")
    .action(async (agent: string, { yes }: { yes?: boolean }, command: Command) => {
      const { json } = globalsOf(command);
      const { planRemoval, removeAgent } = await import("../../authoring/importing/remove.ts");
      const project = await loadProject(command);
      const removal = planRemoval(project, agent);
      const { slug, path } = removal;
      const caution = `${path} was written or edited here`;
      if (removal.isOnlyCopy && !yes && !(canAsk({ json }) && (await confirm(`${caution}. Delete it?`)))) {
        throw new DeptError("usage", `${caution}, so it was not deleted.`, "Agree with --yes.");
      }
      const worker = await openIfStored(project);
      const gone = await removeAgent(project, worker, removal).finally(() => worker?.close());
      if (json) return printJson({ removed: slug, path, ...gone });
      const also = [
        ...(gone.exposure ? ["its exposure"] : []),
        ...(gone.grants > 0 ? [plural(gone.grants, "grant")] : []),
        ...(gone.secrets > 0 ? [plural(gone.secrets, "stored key")] : []),
      ];
      print(`Removed ${[path, ...also].join(", ")}.`);
      if (gone.workspaces > 0) print(`Moved ${plural(gone.workspaces, "workspace")} to .dept/removed.`);
    });
}
