import { sha256 } from "../../base/hash.ts";
import { getOwn } from "../../base/input-limits.ts";
import type { Task } from "../../policy/task.ts";
import type { Note } from "../../store/memories/in-runs.ts";
import { indexText, planSearch, rankMatches } from "../../store/memories/search.ts";
import { FORGET, REMEMBER } from "./declared.ts";
import type { Notebook } from "./notebook.ts";
import { cleanText, formatNote } from "./text.ts";

/** It comes from the text, so it is the same in every run of a test. */
const identify = (text: string): string => `mem_${sha256(text).slice(0, 20)}`;

function listStarting({ run, member }: Task): Note[] {
  return (getOwn(run.state.start.trial?.memories, member.slug) ?? []).map((written, index) => {
    const { text, outside } = typeof written === "string" ? { text: written, outside: false } : written;
    return {
      id: `mem_${index + 1}`,
      text: cleanText(text),
      outside: outside ? "a case's memory" : null,
      kept_at: null,
    };
  });
}

/** Oldest first: all that the agent has had in this run, and those that it still has. */
function replayCalls(task: Task): { all: Note[]; kept: Note[] } {
  const { run, member } = task;
  const all = listStarting(task);
  let kept = [...all];
  for (const { key, part, arguments: args, result, outside = null } of run.state.calls.values()) {
    const alias = run.state.tasks.get(key.slice(0, key.lastIndexOf("/")))?.origin.member ?? "";
    if (!result?.ok || result.stubbed || run.team.members.get(alias)?.slug !== member.slug) continue;
    if (part.tool === FORGET.name) kept = kept.filter(({ id }) => id !== String(args?.id).trim());
    const text = cleanText(String(args?.text));
    if (part.tool !== REMEMBER.name || kept.some((note) => note.text === text)) continue;
    for (const list of [all, kept]) list.push({ id: identify(text), text, outside, kept_at: null });
  }
  return { all, kept };
}

/** A test or an evaluation never opens the stored memories. It has those that its case gives, and what its run adds. */
export function createTrialNotebook(task: Task): Notebook {
  const listKept = (): Note[] => replayCalls(task).kept;
  return {
    listNewest: async (limit) => listKept().toReversed().slice(0, limit),
    async search(query, limit) {
      const lookups = planSearch("", query);
      if (lookups.length === 0) return undefined;
      const notes = listKept();
      const indexed = notes.map(({ text }) => indexText("", text).split(" "));
      const matches = lookups.map(({ term }) => indexed.flatMap((terms, index) => (terms.includes(term) ? index : [])));
      return rankMatches(lookups, matches, limit).map((index) => notes[index] as Note);
    },
    keep: async (text, outside) =>
      listKept().find((note) => note.text === text) ?? { id: identify(text), text, outside, kept_at: null },
    remove: async (id) => listKept().some((note) => note.id === id),
    cite: (id) => formatNote(task, replayCalls(task).all.find((note) => note.id === id) as Note),
    withText: (recorded, work) => work(cleanText(recorded)),
  };
}
