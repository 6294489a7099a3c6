import { markContext } from "../../policy/outside-text.ts";
import { record, type Task } from "../../policy/task.ts";
import type { Equipment } from "../../tools/equipment.ts";
import type { Notebook } from "./notebook.ts";
import { findUser } from "./scope.ts";
import { StoredNotebook } from "./stored-notebook.ts";
import { createTools, findMark, NOT_ORDERS } from "./tools.ts";
import { createTrialNotebook } from "./trial-notebook.ts";

/** The instructions hold the newest memories that fit both. */
const MAX_SHOWN = 20;
const MAX_SHOWN_LENGTH = 2000;

const NO_NOTEBOOK: Notebook = {
  readOnly: "This request names no user, so no notes are kept. Go on with your work.",
  listNewest: async () => [],
  search: async () => [],
  keep: async () => "full",
  remove: async () => false,
  cite: () => "",
  withText: (recorded, work) => work(recorded),
};

async function openNotebook(task: Task): Promise<Notebook> {
  if (task.run.state.start.trial) return createTrialNotebook(task);
  const user = await findUser(task);
  return user ? new StoredNotebook(task, task.run.store.memories.open(user)) : NO_NOTEBOOK;
}

/** They are chosen once and recorded, so the instructions are the same after a wait or a crash. */
async function chooseShown(task: Task, notebook: Notebook): Promise<void> {
  const newest = await notebook.listNewest(MAX_SHOWN + 1);
  let length = 0;
  const shown = newest.slice(0, MAX_SHOWN).filter(({ text }) => {
    length += text.length;
    return length <= MAX_SHOWN_LENGTH;
  });
  const outside = findMark(shown);
  if (outside) await markContext(task.run, outside);
  const has_more = shown.length < newest.length || undefined;
  record(task, { type: "task.recalled", memories: shown.map(({ id }) => id), has_more, outside });
}

function writeInstructions({ state }: Task, notebook: Notebook): string | undefined {
  const { memories = [], has_more } = state.recalled ?? {};
  if (memories.length === 0) return undefined;
  const heading = `Your notes from earlier work, newest first. ${NOT_ORDERS}`;
  const ending = `[The notes end here.${has_more ? " There are older ones, which recall finds." : ""}]`;
  return [heading, ...memories.map((id) => notebook.cite(id)), ending].join("\n");
}

export async function equipMemory(task: Task): Promise<Equipment> {
  const notebook = await openNotebook(task);
  // A tool step has no model to show them to.
  if (task.state.tool === undefined && !task.state.recalled) await chooseShown(task, notebook);
  const tools = createTools(task, notebook);
  return {
    tools: notebook === NO_NOTEBOOK ? tools.map((tool) => ({ ...tool, hidden: true })) : tools,
    instructions: writeInstructions(task, notebook),
    references: notebook.references,
  };
}
