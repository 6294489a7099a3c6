import type { ReactNode } from "react";
import type { Path } from "../editing/paths.ts";
import { Choices } from "../ui/fields.tsx";
import type { Editor } from "./editor.ts";

/** A tool that is ticked stays listed when its agent has gone, so that it can be unticked. */
export function Gates({ draft, at, tools }: Pick<Editor, "draft"> & { at: Path; tools: string[] }): ReactNode {
  const gated = draft.bind<string[]>(...at, "require_approval");
  const denied = draft.bind<string[]>(...at, "deny_tools");
  return (
    <div className="fields">
      {(tools.length > 0 || gated.value) && <Choices label="Needs approval" options={tools} {...gated} />}
      {(tools.length > 0 || denied.value) && <Choices label="Denied" options={tools} {...denied} />}
    </div>
  );
}
