import type { Command } from "commander";
import { plural } from "../../base/text.ts";
import { getGlobals, withFolder } from "../invocation.ts";
import { print, printJson } from "../output.ts";

export function addImport(program: Command): void {
  program
    .command("import")
    .description("fill an empty store with what `dept export` wrote: all of it, or nothing")
    .argument("<file>", "the export")
    .option("--restore", "take unfinished runs from a copy: only when they go on in no other store")
    .action(async (file: string, { restore }: { restore?: boolean }, command: Command) => {
      const contents = await withFolder(command, (folder) => folder.import(file, restore));
      if (getGlobals(command).json) return printJson(contents);
      const { runs, unfinished, files } = contents;
      print(`Imported ${plural(runs, "run")} (${unfinished} unfinished) and ${plural(files, "attachment")}.`);
    });
}
