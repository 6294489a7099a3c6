import type { ReactNode } from "react";
import { useLocation } from "wouter";
import { Button } from "../ui/buttons.tsx";
import { toast } from "../ui/toast.tsx";
import { KINDS } from "./kinds.ts";
import type { Session } from "./use-draft.ts";

/** The focus goes to Undo. With no file to go back to, it leads to the list, which offers the draft again. */
export function DiscardButton({ draft, label = "Discard" }: { draft: Session; label?: string }): ReactNode {
  const { kind, name, model, state } = draft;
  const [, navigate] = useLocation();
  const discard = (): void => {
    model.discard();
    if (!state.disk?.definition) {
      if (state.hasEdits) toast(`Discarded the draft of ${name}.`);
      navigate(KINDS[kind].list);
      return;
    }
    toast("This is the version on disk. Undo brings your edits back.");
    requestAnimationFrame(() => document.querySelector<HTMLElement>("main [aria-label=Undo]")?.focus());
  };
  return <Button label={label} disabled={state.status === "saving"} onClick={discard} />;
}
