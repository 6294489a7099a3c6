import type { Problem } from "../../base/errors.ts";
import { plural } from "../../base/text.ts";
import { describeReadError, findOwnFolder, listFiles, type OwnFolder } from "../../definitions/parse/own-folder.ts";
import { reportTo, type Source, within } from "../../definitions/parse/source.ts";
import { UNREAD_REMEDY } from "./declared.ts";
import { listSome } from "./results.ts";
import type { ResearchAgent } from "./schema.ts";

const MAX_SECS = 10;
const MAX_NAMED = 20;

type Warning = [message: string, remedy: string];

async function findUnread({ path, label }: OwnFolder): Promise<Warning[]> {
  const { IS_A_PICTURE, readPassages } = await import("./read-passages.ts");
  const { files } = listFiles(path);
  const signal = AbortSignal.timeout(MAX_SECS * 1000);
  const warnings: Warning[] = [];
  const pictures: string[] = [];
  let checked = 0;
  for (const file of files) {
    const why = await readPassages(path, file, (text) => text, signal).then(() => undefined, describeReadError);
    if (signal.aborted) break;
    checked++;
    if (why === IS_A_PICTURE) pictures.push(file);
    else if (why) warnings.push([`${label}/${file} ${why}.`, UNREAD_REMEDY]);
  }
  if (pictures.length > 0) {
    const message = `The pictures in ${label} are not searched: ${listSome(pictures, MAX_NAMED).join(", ")}.`;
    warnings.push([message, "Put any words that matter in a text file."]);
  }
  if (checked < files.length) {
    const message = `${plural(files.length - checked, "file")} in ${label} could not be checked in ${MAX_SECS} s.`;
    warnings.push([message, "A search still reads them, and names those that it cannot."]);
  }
  return warnings;
}

/** Reads the knowledge of these agents as a search would, and names each file that it would leave out. */
export async function inspectKnowledge(agents: Source<ResearchAgent>[], dir: string): Promise<Problem[]> {
  const problems: Problem[] = [];
  const byFolder = new Map<string, Warning[]>();
  for (const source of agents) {
    const { file, value } = source;
    if (!value.knowledge) continue;
    const folder = findOwnFolder(dir, file, value.knowledge);
    const warnings = byFolder.get(folder.path) ?? (await findUnread(folder));
    byFolder.set(folder.path, warnings);
    const report = within(reportTo(problems, source), "knowledge");
    for (const [message, remedy] of warnings) report.warning([], message, remedy);
  }
  return problems;
}
