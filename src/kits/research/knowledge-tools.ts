import { z } from "zod";
import { DeptError } from "../../base/errors.ts";
import { suggest } from "../../base/suggest.ts";
import { plural } from "../../base/text.ts";
import { findOwnFolder, type Unread } from "../../definitions/parse/own-folder.ts";
import type { Task } from "../../policy/task.ts";
import { kitTool } from "../../tools/kit-tool.ts";
import { choosePageSize } from "../../tools/results/pages.ts";
import type { Attempt, Tool } from "../../tools/tool.ts";
import { failed, succeeded } from "../../tools/tool.ts";
import { READ_KNOWLEDGE, SEARCH_KNOWLEDGE } from "./declared.ts";
import type { Contents } from "./knowledge.ts";
import { Knowledge } from "./knowledge.ts";
import type { Cited } from "./passage-index.ts";
import { IS_A_PICTURE } from "./read-passages.ts";
import { listSome } from "./results.ts";

const MAX_QUERY_LENGTH = 2000;
const READ_AT_ONCE = 8;
const MAX_NAMED = 10;

function cite({ file, number, place, text }: Cited): string {
  return `[${place ? `${file}, ${place}` : file}; passage ${number}]\n${text}`;
}

function describeUnread(unread: Unread[]): string[] {
  const reasons = unread.map(({ file, why }) => `${file} ${why}`);
  return reasons.length > 0 ? [`[Not searched: ${listSome(reasons, MAX_NAMED).join("; ")}.]`] : [];
}

function search({ index, files, unread }: Contents, query: string, limit = 5): Attempt {
  const hits = index.search(query.slice(0, MAX_QUERY_LENGTH), limit).map(cite);
  const none = `Nothing matches in ${plural(files.length, "file")}. Try other words.`;
  // Manuals come with many pictures, which are worth naming only when the answer may be in one of them.
  const pictures = unread.filter(({ why }) => why === IS_A_PICTURE);
  const others = unread.filter(({ why }) => why !== IS_A_PICTURE);
  const told =
    hits.length > 0 ? [...hits, ...describeUnread(others)] : [none, ...describeUnread([...others, ...pictures])];
  return succeeded(told.join("\n\n"));
}

/** What the model wrote only picks from the listing, and never becomes a path. */
function readMore({ index, files, unread }: Contents, wanted: string, most: number, from = 1): Attempt {
  const isWanted = (file: string): boolean => file.normalize() === wanted.normalize();
  const fault = unread.find(({ file }) => isWanted(file));
  if (fault) return failed(`${fault.file} ${fault.why}.`);
  const file = files.includes(wanted) ? wanted : files.find(isWanted);
  if (file === undefined) return failed(`There is no such file. ${suggest(wanted, files)}`);
  const passages = index.from(file, from, most + 1);
  if (passages.length === 0) return succeeded(`[The file ends before passage ${from}.]`);
  const next = passages[most];
  const mark = next ? `[The file goes on at passage ${next.number}.]` : "[The file ends here.]";
  return succeeded([...passages.slice(0, most).map(cite), mark].join("\n\n"));
}

export function knowledgeTools(task: Task, written: string): Tool[] {
  const { run, member } = task;
  async function consult(signal: AbortSignal, look: (contents: Contents) => Attempt): Promise<Attempt> {
    try {
      const { host } = run;
      const { path } = findOwnFolder(host.dir, member.file, written);
      return await host.shared(`knowledge ${path}`, () => new Knowledge(host, path)).use(run, signal, look);
    } catch (error) {
      if (!(error instanceof DeptError)) throw error;
      return failed(error.message);
    }
  }
  return [
    kitTool(task, {
      declared: SEARCH_KNOWLEDGE,
      description: "Search your own documents by words. Gives the best passages, each with its file and place to cite.",
      input: z.object({
        query: z.string().describe("Words that the passage would hold. There are no operators."),
        limit: z.int().min(1).max(20).optional().describe("Default 5."),
      }),
      act: ({ query, limit }, signal) => consult(signal, (contents) => search(contents, query, limit)),
    }),
    kitTool(task, {
      declared: READ_KNOWLEDGE,
      description: "Read on in one of your documents, from a passage.",
      input: z.object({
        file: z.string().describe("As search_knowledge names it."),
        passage: z.int().min(1).optional().describe("The number of the first to read. Default 1."),
      }),
      act: ({ file, passage }, signal) =>
        consult(signal, (contents) => readMore(contents, file, choosePageSize(task, READ_AT_ONCE), passage)),
    }),
  ];
}
