import { Redo2, Undo2 } from "lucide-react";
import type { ReactNode } from "react";
import { IconButton } from "../ui/buttons.tsx";
import type { Session } from "./use-draft.ts";

/** One that has no step left keeps the focus, which a disabled button would drop. */
export function UndoButtons({ draft, hasShortcuts }: { draft: Session; hasShortcuts?: boolean }): ReactNode {
  const { model, state } = draft;
  const undoTitle = hasShortcuts ? "Undo (Ctrl+Z)" : "Undo";
  const redoTitle = hasShortcuts ? "Redo (Ctrl+Shift+Z)" : "Redo";
  return (
    <>
      <IconButton
        icon={Undo2}
        label="Undo"
        title={undoTitle}
        data-repeatable
        aria-disabled={!state.canUndo}
        onClick={model.undo}
      />
      <IconButton
        icon={Redo2}
        label="Redo"
        title={redoTitle}
        data-repeatable
        aria-disabled={!state.canRedo}
        onClick={model.redo}
      />
    </>
  );
}
