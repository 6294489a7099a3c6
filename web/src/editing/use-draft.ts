import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { useEffect, useState } from "react";
import type { Checked } from "../../../src/authoring/drafts.ts";
import type { Problem } from "../../../src/base/errors.ts";
import { api } from "../api.ts";
import { useMe } from "../session.ts";
import type { Edited } from "../ui/fields.tsx";
import { findTypos, readTypo } from "../ui/typos.ts";
import { type FileKind, KINDS } from "./kinds.ts";
import { type FieldProblem, type Labeller, labelPath, reword } from "./labels.ts";
import type { DraftModel, DraftState } from "./model/draft-model.ts";
import { listRenamings, withoutNotes } from "./model/notes.ts";
import type { Definition } from "./model/store.ts";
import { type Path, problemsUnder, valueAt, withValue } from "./paths.ts";
import type { Saved } from "./use-model.ts";
import { loadStore } from "./use-store.ts";

const CHECK_AFTER_MS = 250;

/** What an editor is made from. */
export interface Session {
  kind: FileKind;
  name: string;
  model: DraftModel<Saved>;
  state: DraftState & Required<Pick<DraftState, "step">>;
  label: Labeller;
  /** A field holds text that it has not handed over yet. */
  isTyping: boolean;
}

/** A definition under edit, as its fields see it. */
export interface Draft<Value = Definition> extends Session {
  value: Value;
  /** Changes of one `field` that follow each other closely are undone together. */
  set(value: Value, field?: string): void;
  isNew: boolean;
  /** What is in view is not known to be on disk. */
  isChanged: boolean;
  /** The server's latest check. It lags the value while `isChecking`. */
  checked?: Omit<Saved, "mentions"> & Partial<Checked>;
  isChecking: boolean;
  checkError: Error | null;
  checkAgain(): void;
  /** Those of its own file, with what its fields cannot read. */
  problems: FieldProblem[];
  /** The props of a field for the value at a path. */
  bind<Inner>(...path: Path): Pick<Edited<Inner>, "value" | "onChange"> & { path: Path; problems: Problem[] };
}

/** Thrown in place of starting a second draft under one name. */
export class DraftExists extends Error {
  readonly href: string;

  constructor(kind: FileKind, name: string) {
    super(`You have a draft called "${name}" that is not saved.\nGo on with it, or choose another name.`);
    this.href = KINDS[kind].getHref(name);
  }
}

/** Stores the draft of a new file. Throws if a file or a draft has its name. */
export async function startDraft(kind: FileKind, name: string, value: Definition): Promise<void> {
  const { version, file } = await api(`POST ${KINDS[kind].route}/check`, { name, body: { definition: value } });
  if (version !== null) throw new Error(`The slug "${name}" is taken by ${file}.\nChoose another.`);
  const store = await loadStore(kind);
  if (store.list(name).some(({ isDiscarded }) => !isDiscarded)) throw new DraftExists(kind, name);
  store.put({ name, base: { definition: {}, version }, value });
}

/** The server's problems with the file, except that each typo is reported in its own words. */
function listProblems(checked: Draft["checked"], value: Definition, label: Labeller): FieldProblem[] {
  const own = checked?.problems.filter(({ file }) => file === checked.file) ?? [];
  const typos = findTypos(value);
  const reported = typos.map((path): FieldProblem => {
    const words = labelPath(path, value, label);
    const [message, remedy] = [`${words} cannot be read as it is typed.`, "Correct it."];
    return { severity: "error", file: checked?.file ?? "", line: 0, path, label: words, message, remedy };
  });
  const others = own.filter((problem) => typos.every((path) => problemsUnder([problem], path).length === 0));
  return [...reported, ...others.map((problem) => reword(problem, value, label))];
}

function useSettled(text: string): string {
  const [settled, setSettled] = useState(text);
  useEffect(() => {
    const timer = setTimeout(() => setSettled(text), CHECK_AFTER_MS);
    return () => clearTimeout(timer);
  }, [text]);
  return settled;
}

/** Has the server check the definition as it changes. The model keeps and saves it. */
export function useDraft<Value extends Definition>(session: Session): Draft<Value> {
  const { kind, name, model, state, label, isTyping } = session;
  const { route } = KINDS[kind];
  const { isAdmin } = useMe();
  const { base, value } = state.step;
  const definition = withoutNotes(value);
  const renamed = listRenamings(base.definition, value);
  const json = JSON.stringify({ definition, renamed }, (_key, inner) => readTypo(inner) ?? inner);
  const settled = useSettled(json);
  const check = useQuery({
    queryKey: ["check", kind, name, settled, state.disk?.version],
    queryFn: ({ signal }): Promise<Draft["checked"]> =>
      isAdmin ? api(`POST ${route}/check`, { name, body: JSON.parse(settled), signal }) : api(`GET ${route}`, { name }),
    placeholderData: keepPreviousData,
    gcTime: 0,
  });
  const checked = check.data;
  // A check reads the file too, so it is often the first to see a change.
  const isBehind = checked !== undefined && !check.isPlaceholderData && checked.version !== state.disk?.version;
  const { refetch } = check;
  useEffect(() => void (isBehind && model.refresh().then(() => refetch())), [isBehind, model, refetch]);
  const problems = listProblems(checked, definition, label);
  return {
    ...session,
    value: value as Value,
    set: model.edit,
    isNew: base.version === null,
    isChanged: state.status !== "saved" || isTyping,
    checked,
    problems,
    checkError: state.conflict === "unreadable" ? null : check.error,
    checkAgain: refetch,
    isChecking: settled !== json || check.isPlaceholderData || check.isPending || isBehind,
    bind: <Inner>(...path: Path) => ({
      path,
      value: valueAt(value, path) as Inner | undefined,
      onChange: (changed: Inner | undefined) =>
        model.edit(withValue(value, path, changed), typeof changed === "object" ? undefined : path.join()),
      problems: problemsUnder(problems, path),
    }),
  };
}
