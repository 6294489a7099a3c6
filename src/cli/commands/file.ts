import { writeFile } from "node:fs/promises";
import type { Command } from "commander";
import { getMessage, refuse } from "../../base/errors.ts";
import { withService } from "../invocation.ts";
import { printResult } from "../output.ts";

export function addFile(program: Command): void {
  program
    .command("file")
    .description("save a file that a run handed back")
    .argument("<id>", "from the run's result")
    // A model chose the file's name, so it never chooses the place.
    .argument("<path>", "where to save it; it must not exist yet")
    .action((id: string, path: string, _flags, command: Command) =>
      withService(command, async ({ operator, json }) => {
        const { data, ...file } = await operator.files.read(id);
        await writeFile(path, data, { flag: "wx" }).catch((error) => {
          refuse(`The file cannot be saved (${getMessage(error)}).`, "Choose another path.");
        });
        printResult(json, { ...file, path }, `Saved ${file.name} as ${path}.`);
      }),
    );
}
