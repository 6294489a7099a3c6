import { Trash2, X } from "lucide-react";
import type { ReactNode } from "react";
import { useMe } from "../session.ts";
import { IconButton } from "../ui/buttons.tsx";
import type { Editor } from "./editor.ts";
import type { Department } from "./team-edits.ts";

interface PanelProps extends Editor {
  kind: "member" | "step";
  name: string;
  /** Gives the department without it. */
  without(): Department;
  children: ReactNode;
}

/** The frame of the inspector, around the settings of one member or step. */
export function Panel({ draft, focus, show, open, kind, name, without, children }: PanelProps): ReactNode {
  const { isAdmin } = useMe();
  /** The focus goes back to its box, if it has one. */
  const close = (): void => {
    const box = document.querySelector<HTMLElement>(".box[aria-pressed=true]");
    (box ? show : open)({ group: focus.group });
    box?.focus();
  };
  const remove = (): void => {
    draft.set(without());
    open({ group: focus.group });
  };
  return (
    <div className="stack">
      <header className="row">
        <h2 className="grow">{name}</h2>
        {isAdmin && <IconButton icon={Trash2} label={`Remove the ${kind}`} onClick={remove} />}
        <IconButton icon={X} label="Close" onClick={close} />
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
