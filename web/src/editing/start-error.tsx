import type { ReactNode } from "react";
import { ButtonLink } from "../ui/buttons.tsx";
import { ErrorNote, Note } from "../ui/states.tsx";
import { DraftExists } from "./use-draft.ts";

/** Why `startDraft` refused, with a way to the draft that has the name. */
export function StartError({ error }: { error: Error | null }): ReactNode {
  if (!(error instanceof DraftExists)) return <ErrorNote error={error} />;
  return (
    <Note tone="bad" action={<ButtonLink label="Open the draft" href={error.href} />}>
      {error.message}
    </Note>
  );
}
