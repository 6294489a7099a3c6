import "./review.css";
import { type ReactNode, useState } from "react";
import { ApiError } from "../api.ts";
import { Dialog } from "../ui/dialog.tsx";
import { Preflight } from "../ui/preflight.tsx";
import { isError } from "../ui/problems.tsx";
import { ErrorNote, Loading, Note } from "../ui/states.tsx";
import { toast } from "../ui/toast.tsx";
import type { Removal } from "./removals.ts";
import type { Draft } from "./use-draft.ts";

interface ReviewProps<Definition> {
  draft: Draft<Definition>;
  onClose(): void;
  onSaved?(): void;
}

const MOST_CHARACTERS = 160;

function Removals({ removals }: { removals: Removal[] }): ReactNode {
  if (removals.length === 0) return null;
  return (
    <Note tone="warning">
      <strong>This save removes:</strong>
      <ul className="plain removals" aria-label="Removed settings">
        {removals.map(({ path, value }, at) => {
          const json = JSON.stringify(value);
          return (
            <li key={at}>
              <code>
                {path.join(".")}: {json.length > MOST_CHARACTERS ? `${json.slice(0, MOST_CHARACTERS)}…` : json}
              </code>
            </li>
          );
        })}
      </ul>
    </Note>
  );
}

/** The pre-flight report beside the file as it will be written. Every save goes through here. */
export function Review<Definition>({ draft, onClose, onSaved }: ReviewProps<Definition>): ReactNode {
  const [error, setError] = useState<Error>();
  const { checked, isChecking, checkError } = draft;
  const isConflict = error instanceof ApiError && error.status === 409;
  const hasErrors = draft.problems.some(isError);
  const finish = (words: string): void => {
    toast(words);
    onClose();
  };
  const save = (): Promise<void> =>
    draft.save().then(({ file }) => {
      finish(`Saved ${file}.`);
      onSaved?.();
    }, setError);
  const load = (): Promise<void> =>
    draft.takeFromDisk().then(() => finish("Loaded the version on disk. Undo brings your edits back."), setError);
  const actions = (
    <>
      <button type="button" onClick={onClose}>
        Keep editing
      </button>
      <button
        type="button"
        className="primary"
        disabled={isChecking || hasErrors || draft.isSaving}
        onClick={isConflict ? load : save}
      >
        {isConflict ? "Load the version on disk" : "Save"}
      </button>
    </>
  );
  return (
    <Dialog title="Review before saving" isWide onClose={onClose} actions={actions}>
      {isConflict ? (
        <Note tone="bad">
          <strong>{error.message.split("\n")[0]}</strong> Nothing was saved. Load the version on disk and make your
          change again. Your edits stay one Undo away.
        </Note>
      ) : (
        <ErrorNote error={error ?? checkError} />
      )}
      {isChecking || !checked ? (
        !checkError && <Loading />
      ) : (
        <div className="review">
          <div className="stack">
            <Removals removals={draft.listRemovals()} />
            {[...draft.problems, ...checked.problems.filter(({ file }) => file !== checked.file)].map(
              ({ severity, file, line, message, remedy }) => (
                <Note key={`${file} ${line} ${message}`} tone={severity === "error" ? "bad" : "warning"}>
                  {file !== checked.file && `${file}: `}
                  {message} {remedy}
                </Note>
              ),
            )}
            {checked.report && <Preflight report={checked.report} />}
          </div>
          <section className="stack tight">
            <h3 className="mono">{checked.file}</h3>
            <pre>{checked.text}</pre>
          </section>
        </div>
      )}
    </Dialog>
  );
}
