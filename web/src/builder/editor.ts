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
  /** The same, and the keyboard and the window go to its panel. */
  open(focus: Focus): void;
}

/** On a narrow screen the panel is under the canvas, where it would open unseen. */
export function focusPanel(): void {
  requestAnimationFrame(() => {
    const panel = document.querySelector<HTMLElement>(".inspector");
    if (!panel) return;
    panel.scrollTop = 0;
    panel.focus({ preventScroll: true });
    const { top, bottom } = panel.getBoundingClientRect();
    if (top < 0 || (top > innerHeight / 2 && bottom > innerHeight)) panel.scrollIntoView({ block: "start" });
  });
}

export function useFocus(): Pick<Editor, "focus" | "show" | "open"> {
  const [query, setQuery] = useSearchParams();
  const show = (focus: Focus): void => setQuery(formatQuery(focus), { replace: true });
  const open = (focus: Focus): void => {
    show(focus);
    focusPanel();
  };
  return { focus: Object.fromEntries(query), show, open };
}
