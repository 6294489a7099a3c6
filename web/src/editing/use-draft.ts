import { keepPreviousData, useMutation, useQuery } from "@tanstack/react-query";
import { useEffect, useState } from "react";
import { useLocation } from "wouter";
import type { Examined } from "../../../src/authoring/drafts.ts";
import { applyRenaming } from "../../../src/authoring/rewrite/renames.ts";
import type { Problem } from "../../../src/base/errors.ts";
import { isRecord } from "../../../src/base/input-limits.ts";
import type { Kind } from "../../../src/definitions/parse/discover.ts";
import { api, path as encoded, queries, refresh } from "../api.ts";
import { useMe } from "../session.ts";
import type { Edited } from "../ui/fields.tsx";
import { findTypos, readTypo } from "../ui/typos.ts";
import { readNotes, withoutNotes } from "./notes.ts";
import { type Path, problemsUnder, valueAt, withValue } from "./paths.ts";
import { findRemovals, type Removal } from "./removals.ts";
import { type Undoable, useHistory } from "./use-history.ts";

const CHECK_AFTER_MS = 250;
const REFERRING = ["edges", "depends_on"];

/** What is on disk, or for a new file what the editor starts with and a null version. */
export interface Base<Definition> {
  definition: Definition;
  version: string | null;
}

export interface Draft<Definition> extends Undoable<Definition> {
  isNew: boolean;
  isChanged: boolean;
  /** The server's latest check. It lags the value while `isChecking`. */
  checked?: Examined;
  isChecking: boolean;
  checkError: Error | null;
  /** Those of its own file, with what its fields cannot read. */
  problems: Problem[];
  /** The settings of the file that a save would take out. */
  listRemovals(): Removal[];
  /** The props of a field for the value at a path. */
  bind<Value>(...path: Path): Pick<Edited<Value>, "value" | "onChange"> & { problems: Problem[] };
  /** Rejects with an ApiError: 409 when the file has changed on disk. */
  save(): Promise<Examined>;
  isSaving: boolean;
  /** Takes what is on disk now. Undo brings the edits back, and saving them then replaces that version. */
  takeFromDisk(): Promise<void>;
  /** Goes back to what was loaded, or forgets a new one and leaves its view. */
  discard(): void;
}

const buildRoute = (kind: Kind, name: string): string => encoded`/${`${kind}s`}/${name}`;

const buildStorageKey = (kind: Kind, name: string): string => `dept.draft.${buildRoute(kind, name)}`;

/** Unsaved work is kept for the tab, so it outlasts a reload. */
export function loadDraft<Value>(kind: Kind, name: string): { base: Base<Value>; value: Value } | undefined {
  return JSON.parse(sessionStorage.getItem(buildStorageKey(kind, name)) ?? "null") ?? undefined;
}

export function storeDraft<Definition>(kind: Kind, name: string, base: Base<Definition>, value: Definition): void {
  sessionStorage.setItem(buildStorageKey(kind, name), JSON.stringify({ base, value }));
}

export function listUnsaved(kind: Kind): string[] {
  const start = buildStorageKey(kind, "");
  return Object.keys(sessionStorage).flatMap((key) =>
    key.startsWith(start) ? decodeURIComponent(key.slice(start.length)) : [],
  );
}

/** The same for two definitions that differ only in the order of their keys. */
const printSorted = (definition: unknown): string =>
  JSON.stringify(withoutNotes(definition), (_key, value) =>
    isRecord(value)
      ? Object.fromEntries(Object.entries(value).sort(([one], [other]) => (one < other ? -1 : 1)))
      : value,
  );

/** The server's problems with the file, except that each typo is reported in its own words. */
function listProblems(checked: Examined | undefined, value: unknown): Problem[] {
  const own = checked?.problems.filter(({ file }) => file === checked.file) ?? [];
  const typos = findTypos(value);
  const reported = typos.map((path): Problem => {
    const message = `${path.join(".")} cannot be read as it is typed.`;
    return { severity: "error", file: checked?.file ?? "", line: 0, path, message, remedy: "Correct it in its field." };
  });
  return [...reported, ...own.filter((problem) => typos.every((path) => problemsUnder([problem], path).length === 0))];
}

function useSettled(text: string): string {
  const [settled, setSettled] = useState(text);
  useEffect(() => {
    const timer = setTimeout(() => setSettled(text), CHECK_AFTER_MS);
    return () => clearTimeout(timer);
  }, [text]);
  return settled;
}

/** A definition under edit: checked by the server as it changes, and saved only over the version that it came from. */
export function useDraft<Definition extends Record<string, unknown>>(
  kind: Kind,
  name: string,
  loaded: Base<Definition>,
): Draft<Definition> {
  const route = buildRoute(kind, name);
  const read = () => api(`GET /${kind}s/{name}`, { name });
  const { isAdmin } = useMe();
  const [, navigate] = useLocation();
  const [base, setBase] = useState(() => loadDraft<Definition>(kind, name)?.base ?? loaded);
  const history = useHistory(() => loadDraft<Definition>(kind, name)?.value ?? loaded.definition);
  const { value, set } = history;
  const definition = withoutNotes(value);
  const renamed = readNotes(value).renamed?.slice(readNotes(base.definition).renamed?.length);
  const json = JSON.stringify({ definition, renamed }, (_key, inner) => readTypo(inner) ?? inner);
  const isChanged = base.version === null || printSorted(value) !== printSorted(base.definition);
  useEffect(() => {
    if (isChanged) storeDraft(kind, name, base, value);
    else sessionStorage.removeItem(buildStorageKey(kind, name));
  }, [kind, name, base, value, isChanged]);
  // A file that changes on disk is followed, for as long as there are no edits to lose.
  const [seen, setSeen] = useState(loaded.version);
  if (seen !== loaded.version) {
    setSeen(loaded.version);
    if (!isChanged && loaded.version !== base.version) {
      setBase(loaded);
      history.reset(loaded.definition);
    }
  }

  const settled = useSettled(json);
  const check = useQuery({
    queryKey: [`${route}/check`, settled],
    queryFn: ({ signal }) =>
      isAdmin ? api(`POST /${kind}s/{name}/check`, { name, body: JSON.parse(settled), signal }) : read(),
    placeholderData: keepPreviousData,
    gcTime: 0,
  });
  const checked = check.data;
  const problems = listProblems(checked, definition);
  const saving = useMutation({
    mutationFn: () => api(`PUT /${kind}s/{name}`, { name, body: { definition, renamed, version: base.version } }),
    onSuccess(saved) {
      sessionStorage.removeItem(buildStorageKey(kind, name));
      setBase({ definition: value, version: saved.version });
      queries.setQueryData([route], saved);
      refresh("/catalog");
    },
  });
  return {
    ...history,
    isNew: base.version === null,
    isChanged,
    checked,
    problems,
    checkError: check.error,
    isSaving: saving.isPending,
    isChecking: settled !== json || check.isPlaceholderData || check.isPending,
    bind: <Value>(...path: Path) => ({
      value: valueAt(value, path) as Value | undefined,
      onChange: (changed: Value | undefined) =>
        set(withValue(value, path, changed), typeof changed === "object" ? undefined : path.join()),
      problems: problemsUnder(problems, path),
    }),
    listRemovals() {
      if (base.version === null) return [];
      const renames = (renamed ?? []).filter(({ to }) => to !== null);
      const removals = findRemovals(renames.reduce(applyRenaming, withoutNotes(base.definition)), definition);
      // An old name also goes from the lists that refer to it.
      return removals.filter(
        ({ path, value: old }) => !REFERRING.includes(path.at(-1) ?? "") || !renames.some(({ from }) => from === old),
      );
    },
    discard() {
      if (base.version !== null) return set(base.definition);
      sessionStorage.removeItem(buildStorageKey(kind, name));
      navigate(kind === "agent" ? "/catalog" : "/departments");
    },
    save: () => saving.mutateAsync(),
    async takeFromDisk() {
      const onDisk = await read();
      const taken = (onDisk.definition ?? value) as Definition;
      setBase({ definition: taken, version: onDisk.version });
      set(taken);
      queries.setQueryData([route], onDisk);
    },
  };
}
