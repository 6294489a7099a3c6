import { Redo2, Undo2 } from "lucide-react";
import type { ReactNode } from "react";
import { IconButton } from "../ui/buttons.tsx";
import type { Undoable } from "./use-history.ts";

interface UndoButtonsProps {
  history: Pick<Undoable<unknown>, "undo" | "redo">;
  hasShortcuts?: boolean;
}

export function UndoButtons({ history: { undo, redo }, hasShortcuts }: UndoButtonsProps): ReactNode {
  const undoTitle = hasShortcuts ? "Undo (Ctrl+Z)" : "Undo";
  const redoTitle = hasShortcuts ? "Redo (Ctrl+Shift+Z)" : "Redo";
  return (
    <>
      <IconButton icon={Undo2} label="Undo" title={undoTitle} data-repeatable disabled={!undo} onClick={undo} />
      <IconButton icon={Redo2} label="Redo" title={redoTitle} data-repeatable disabled={!redo} onClick={redo} />
    </>
  );
}
