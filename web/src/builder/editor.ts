import { useSearchParams } from "wouter";
import { type Catalog, formatQuery } from "../api.ts";
import type { Draft } from "../editing/use-draft.ts";
import type { Department } from "./team-edits.ts";

/** What is selected, and which group of steps is open. It lives in the address. */
export interface Focus {
  member?: string;
  step?: string;
  group?: string;
}

/** What each part of the builder is given. */
export interface Editor {
  draft: Draft<Department>;
  team: Department;
  catalog: Catalog;
  focus: Focus;
  show(focus: Focus): void;
}

export function useFocus(): Pick<Editor, "focus" | "show"> {
  const [query, setQuery] = useSearchParams();
  return { focus: Object.fromEntries(query), show: (focus) => setQuery(formatQuery(focus), { replace: true }) };
}
