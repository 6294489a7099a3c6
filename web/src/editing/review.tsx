import { useMutation } from "@tanstack/react-query";
import { type ReactNode, useEffect, useRef } from "react";
import { hasStatus } from "../api.ts";
import { plural } from "../format.ts";
import { Button } from "../ui/buttons.tsx";
import { Dialog } from "../ui/dialog.tsx";
import { chooseTone, isError } from "../ui/problems.tsx";
import { ErrorNote, Loading, Note } from "../ui/states.tsx";
import { toast } from "../ui/toast.tsx";
import { useComparison } from "./compare.tsx";
import { Diff } from "./diff.tsx";
import { Mentions } from "./mentions.tsx";
import { LostFileNote } from "./notices.tsx";
import type { Path } from "./paths.ts";
import { Preflight } from "./preflight.tsx";
import { OtherProblemText, ProblemText } from "./problem-text.tsx";
import { listRemovals, type Removal } from "./removals.ts";
import type { Draft } from "./use-draft.ts";
import type { Saved } from "./use-model.ts";

const MOST_CHARACTERS = 160;

function Removals({ removals }: { removals: Removal[] }): ReactNode {
  if (removals.length === 0) return null;
  return (
    <Note tone="warning">
      <strong>This save removes:</strong>
      <ul className="plain removals" aria-label="Removed settings">
        {removals.map(({ label, value }, at) => {
          const json = JSON.stringify(value);
          return (
            <li key={at}>
              {label} <code>{json.length > MOST_CHARACTERS ? `${json.slice(0, MOST_CHARACTERS)}…` : json}</code>
            </li>
          );
        })}
      </ul>
    </Note>
  );
}

interface ReviewProps<Value> {
  draft: Draft<Value>;
  /** Leads to the field at a path, once the review has closed. */
  onShow(path: Path): void;
  onClose(): void;
}

function Findings<Value>({ draft, onShow }: Omit<ReviewProps<Value>, "onClose">): ReactNode {
  const { checked, problems, state } = draft;
  if (draft.isChecking || !checked) return !draft.checkError && <Loading />;
  const { file, before = "", text, refusal, mentions, report } = checked;
  const others = checked.problems.filter((problem) => problem.file !== file);
  return (
    <>
      {refusal && <Note tone="bad">{refusal}</Note>}
      {problems.map((problem) => (
        <Note key={`${problem.path} ${problem.message}`} tone={chooseTone(problem)}>
          <ProblemText draft={draft} problem={problem} onShow={onShow} />
        </Note>
      ))}
      <div className="columns review">
        <div className="stack">
          <Removals removals={listRemovals(state.step.base.definition, state.step.value, draft.label)} />
          <Mentions mentions={mentions} />
          <Diff file={file} before={before} after={text} />
        </div>
        {(report || others.length > 0) && (
          <div className="stack">
            {others.map((problem) => (
              <Note key={`${problem.file} ${problem.line} ${problem.message}`} tone={chooseTone(problem)}>
                <OtherProblemText problem={problem} />
              </Note>
            ))}
            {report && <Preflight report={report} />}
          </div>
        )}
      </div>
    </>
  );
}

function describeSave({ file, mentions = [] }: Saved, hasLaterEdits: boolean): string {
  const mended = mentions.filter(({ is_mended }) => is_mended).length;
  const left = mentions.flatMap((mention) => (mention.note ? mention.file : []));
  return [
    `Saved ${file}${mended > 0 ? `, and mended ${plural(mended, "other file")}` : ""}.`,
    left.length > 0 && `The old name is still in ${left.join(", ")}.`,
    hasLaterEdits && "Your later edits are not saved.",
  ]
    .filter(Boolean)
    .join(" ");
}

/** What a save changes in the file, beside the pre-flight report. Every save goes through here. */
export function Review<Value>({ draft, onShow, onClose }: ReviewProps<Value>): ReactNode {
  const { model, state, checked, checkError } = draft;
  const comparison = useComparison(draft);
  const isOpen = useRef(true);
  // The review may be closed while a save is under way, so its outcome is also told outside it.
  const saving = useMutation({
    mutationFn: model.save,
    onSuccess: (saved) => toast(describeSave(saved, model.getState().hasEdits)),
    onError: (error) => isOpen.current || toast(error.message),
  });
  useEffect(() => {
    model.refresh();
    return () => {
      isOpen.current = false;
    };
  }, [model]);
  // The button that was pressed goes when the comparison begins or ends.
  const isComparing = comparison !== undefined;
  const wasComparing = useRef(isComparing);
  useEffect(() => {
    if (wasComparing.current !== isComparing) document.querySelector<HTMLElement>("dialog[open] > [tabindex]")?.focus();
    wasComparing.current = isComparing;
  }, [isComparing]);
  useEffect(() => void (draft.isChanged || onClose()));
  const isRefused = state.conflict || checked?.refusal || checkError || draft.problems.some(isError);
  const actions = (
    <>
      <Button label="Keep editing" onClick={onClose} />
      <Button
        label={state.status === "saving" ? "Saving…" : "Save"}
        className="primary"
        disabled={draft.isChecking || Boolean(isRefused) || state.status === "saving"}
        onClick={() => saving.mutate(undefined, { onSuccess: onClose })}
      />
    </>
  );
  const show = (path: Path): void => {
    onClose();
    onShow(path);
  };
  // A refusal for an older version is settled by the comparison.
  const isSettled = hasStatus(saving.error, 409) && saving.error.message.match(/changed on disk|exists already/);
  return (
    <Dialog title="Review before saving" isWide onClose={onClose} actions={comparison?.actions ?? actions}>
      {comparison?.body ?? (
        <>
          <LostFileNote draft={draft} />
          <ErrorNote error={isSettled ? null : saving.error} />
          <ErrorNote error={checkError} retry={draft.checkAgain} />
          {!state.conflict && <Findings draft={draft} onShow={show} />}
        </>
      )}
    </Dialog>
  );
}
