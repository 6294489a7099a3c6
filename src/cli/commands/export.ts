import type { Command } from "commander";
import { refuse } from "../../base/errors.ts";
import { plural } from "../../base/text.ts";
import { getGlobals, withFolder } from "../invocation.ts";
import { note, print, printJson } from "../output.ts";

export function addExport(program: Command): void {
  program
    .command("export")
    .description("write the whole store to one file")
    .argument("[file]", "a new file, such as backup.jsonl; default: stdout, when that is a pipe or a file")
    .option("--move", "give the runs up here, so that they can go on in the store that imports them")
    .action(async (file: string | undefined, { move = false }: { move?: boolean }, command: Command) => {
      const { json } = getGlobals(command);
      if (!file && (move || json || process.stdout.isTTY)) {
        refuse("This export needs a file.", "Name a new one, as in `dept export backup.jsonl`.");
      }
      const contents = await withFolder(command, (folder) =>
        file ? folder.exportToFile(file, move) : folder.exportToStream(process.stdout),
      );
      if (json) return printJson({ file, move, ...contents });
      const { runs, unfinished, files } = contents;
      const say = file ? print : note;
      say(`Exported ${plural(runs, "run")} (${unfinished} unfinished) and ${plural(files, "attachment")}.`);
      if (move)
        say("They can no longer go on here. Set `store` or DEPT_STORE to the new store, and run `dept import`.");
      else if (unfinished > 0) say("This is a copy. To go on with unfinished runs in another store, add --move.");
    });
}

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
