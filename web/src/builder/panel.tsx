import { Trash2, X } from "lucide-react";
import type { ReactNode } from "react";
import { useMe } from "../session.ts";
import { IconButton } from "../ui/icon-button.tsx";

interface PanelProps {
  kind: "member" | "step";
  name: string;
  onRemove(): void;
  onClose(): void;
  children: ReactNode;
}

/** The frame of the inspector, around the settings of one member or step. */
export function Panel({ kind, name, onRemove, onClose, children }: PanelProps): ReactNode {
  const { isAdmin } = useMe();
  return (
    <div className="stack">
      <header className="row">
        <h2 className="grow">{name}</h2>
        {isAdmin && <IconButton icon={Trash2} label={`Remove the ${kind}`} onClick={onRemove} />}
        <IconButton icon={X} label="Close" onClick={onClose} />
      </header>
      <fieldset className="stack" disabled={!isAdmin}>
        {children}
      </fieldset>
    </div>
  );
}

export const FAILURES = [
  ["", "The default"],
  ["continue", "Go on without it"],
  ["fail", "Fail the run"],
] as const;
