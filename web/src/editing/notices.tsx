import type { ReactNode } from "react";
import { formatMoment } from "../format.ts";
import { Button } from "../ui/buttons.tsx";
import { ErrorNote, Note } from "../ui/states.tsx";
import { DiscardButton } from "./discard.tsx";
import { isSame } from "./model/notes.ts";
import { StorageNote } from "./unsaved.tsx";
import type { Draft, Session } from "./use-draft.ts";
import { useStore } from "./use-store.ts";

export function describeStatus({ state, isChanged }: Pick<Draft, "state" | "isChanged">): string {
  if (state.status === "saving") return "Saving…";
  return isChanged ? "Not saved" : "Saved";
}

/** Shows nothing unless the file is gone, or can no longer be read. */
export function LostFileNote({ draft }: { draft: Session }): ReactNode {
  const { kind, model, state } = draft;
  if (state.conflict === "unreadable") {
    return (
      <Note tone="warning">
        <strong>The file has changed on disk, and cannot be read now.</strong> What you see here can be saved once it is
        mended.
      </Note>
    );
  }
  if (state.conflict !== "deleted") return null;
  return (
    <Note tone="warning" action={<Button label="Keep it as a new file" onClick={model.keepAsNew} />}>
      <strong>The file has been deleted.</strong> What you see here can be saved as a new {kind}
      {kind === "trigger" ? "." : ", without the old one's callers, stored keys or memories."}
    </Note>
  );
}

function OtherDrafts({ draft: { kind, name, model, state } }: { draft: Session }): ReactNode {
  const store = useStore(kind);
  const others = store
    .list(name)
    .filter(({ id, isDiscarded, value }) => id !== state.keptId && !isDiscarded && !isSame(value, state.step.value));
  return others.map((kept, at) => {
    const actions = (
      <div className="row">
        <Button label="Switch to it" disabled={state.status === "saving"} onClick={() => model.open(kept)} />
        <Button label="Discard it" onClick={() => store.put({ ...kept, isDiscarded: true }, kept.id)} />
      </div>
    );
    return (
      <Note key={at} tone="accent" action={actions}>
        You have another draft of this {kind}, from {formatMoment(kept.at)}.
      </Note>
    );
  });
}

/** All that the person must know about a draft before it can be saved, or the tab closed. */
export function Notices<Value>({ draft, onCompare }: { draft: Draft<Value>; onCompare(): void }): ReactNode {
  const actions = (
    <div className="row">
      <Button label="Compare" onClick={onCompare} />
      <DiscardButton draft={draft} label="Load the version on disk" />
    </div>
  );
  return (
    <div className="stack tight notices" aria-live="polite">
      <StorageNote kind={draft.kind} />
      {draft.state.conflict === "changed" && (
        <Note tone="warning" action={actions}>
          <strong>The file has changed on disk</strong> since you began. Your edits are kept.
        </Note>
      )}
      <LostFileNote draft={draft} />
      <OtherDrafts draft={draft} />
      <ErrorNote error={draft.checkError} retry={draft.checkAgain} />
    </div>
  );
}
