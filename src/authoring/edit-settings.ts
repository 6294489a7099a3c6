import { parseSource } from "../definitions/parse/read-source.ts";
import type { ProjectDefinition } from "../definitions/schemas/project.ts";
import { readVersioned, writeDefinition } from "./definition-file.ts";
import { rewriteFile } from "./rewrite/text.ts";

/** Changes dept.yaml as it is written, and keeps its comments. Gives the new version. */
export async function editSettings(
  dir: string,
  file: string,
  change: (written: ProjectDefinition) => ProjectDefinition,
) {
  const onDisk = await readVersioned(dir, file);
  const written = ((await parseSource(file, onDisk.text)).value ?? {}) as ProjectDefinition;
  return writeDefinition(dir, onDisk, await rewriteFile(file, onDisk.text, change(written)));
}
