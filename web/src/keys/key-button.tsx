import { type ReactNode, type SyntheticEvent, useState } from "react";
import { createPortal } from "react-dom";
import { useMe } from "../session.ts";
import { Button } from "../ui/buttons.tsx";
import { KeyDialog } from "./key-dialog.tsx";

interface KeyButtonProps {
  /** A variable, or `<agent>/<slot>`. */
  name: string;
  /** A verb, for where the name stands beside the button. Default: "Set" and the name. */
  label?: string;
  className?: string;
  onSaved?(): void;
}

/** React passes a portal's events up, and the button may stand in a form or in another dialog. */
const stop = (event: SyntheticEvent): void => event.stopPropagation();
const CONTAINED = { onSubmit: stop, onClose: stop, onCancel: stop, onKeyDown: stop };

/** Opens the dialog that stores a key. Only an admin sees it. */
export function KeyButton({ name, label, className, onSaved }: KeyButtonProps): ReactNode {
  const [isOpen, setOpen] = useState(false);
  if (!useMe().isAdmin) return null;
  const dialog = (
    <div {...CONTAINED}>
      <KeyDialog name={name} onSaved={onSaved} onClose={() => setOpen(false)} />
    </div>
  );
  return (
    <>
      <Button
        label={label ?? `Set ${name}`}
        aria-label={label && `${label} ${name}`}
        className={className}
        onClick={() => setOpen(true)}
      />
      {isOpen && createPortal(dialog, document.body)}
    </>
  );
}
