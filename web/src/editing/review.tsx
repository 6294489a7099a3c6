import "./review.css";
import { type ReactNode, useState } from "react";
import { hasStatus } from "../api.ts";
import { Button } from "../ui/buttons.tsx";
import { Dialog } from "../ui/dialog.tsx";
import { chooseTone, isError } from "../ui/problems.tsx";
import { ErrorNote, Loading, Note } from "../ui/states.tsx";
import { toast } from "../ui/toast.tsx";
import { Preflight } from "./preflight.tsx";
import type { Removal } from "./removals.ts";
import type { Draft } from "./use-draft.ts";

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
export function Review<Definition>({ draft, onClose }: { draft: Draft<Definition>; onClose(): void }): ReactNode {
  const [error, setError] = useState<Error>();
  const { checked, isChecking, checkError } = draft;
  const isConflict = hasStatus(error, 409);
  const hasErrors = draft.problems.some(isError);
  const finish = (words: string): void => {
    toast(words);
    onClose();
  };
  const save = (): Promise<void> => draft.save().then(({ file }) => finish(`Saved ${file}.`), setError);
  const load = (): Promise<void> =>
    draft.takeFromDisk().then(() => finish("Loaded the version on disk. Undo brings your edits back."), setError);
  const actions = (
    <>
      <Button label="Keep editing" onClick={onClose} />
      <Button
        label={isConflict ? "Load the version on disk" : "Save"}
        className="primary"
        disabled={isChecking || hasErrors || draft.isSaving}
        onClick={isConflict ? load : save}
      />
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
        <div className="columns review">
          <div className="stack">
            <Removals removals={draft.listRemovals()} />
            {[...draft.problems, ...checked.problems.filter(({ file }) => file !== checked.file)].map((problem) => (
              <Note key={`${problem.file} ${problem.line} ${problem.message}`} tone={chooseTone(problem)}>
                {problem.file !== checked.file && `${problem.file}: `}
                {problem.message} {problem.remedy}
              </Note>
            ))}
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
