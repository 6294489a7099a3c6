import { Trash2, X } from "lucide-react";
import type { ReactNode } from "react";
import { useMe } from "../shell/session.tsx";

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
  const remove = `Remove the ${kind}`;
  return (
    <div className="stack">
      <header className="row">
        <h2 className="grow">{name}</h2>
        {isAdmin && (
          <button type="button" className="icon" aria-label={remove} title={remove} onClick={onRemove}>
            <Trash2 />
          </button>
        )}
        <button type="button" className="icon" aria-label="Close" title="Close" onClick={onClose}>
          <X />
        </button>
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
