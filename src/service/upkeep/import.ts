import { DeptError } from "../../base/errors.ts";
import type { Project } from "../../engine/project.ts";
import { importRecords } from "../../store/upkeep/import.ts";
import { type Contents, readHeader, readRecords, tally } from "./export-file.ts";
import { withTables } from "./tables.ts";

/** All or nothing. With `restore`, the operator vouches that the runs can go on in no other store. */
export async function importProject(project: Project, path: string, restore = false): Promise<Contents> {
  const { move } = await readHeader(path);
  // The whole file is checked before the store is touched, and again as it is stored.
  const contents = { runs: 0, unfinished: 0, files: 0 };
  for await (const record of readRecords(path)) tally(contents, record);
  if (contents.unfinished > 0 && !move && !restore) {
    const cause = `${path} is a copy whose unfinished runs can still go on where it came from, so nothing was imported.`;
    throw new DeptError("conflict", cause, "Export with --move. If that store is gone for good, add --restore.");
  }
  await withTables(project, (tables) =>
    tables.transaction("write", (sql) => importRecords(sql, readRecords(path), move)),
  );
  return contents;
}
