import { type ReactNode, useState } from "react";
import { Button } from "../ui/buttons.tsx";
import { isError } from "../ui/problems.tsx";
import { DiscardButton } from "./discard.tsx";
import { describeStatus, Notices } from "./notices.tsx";
import { ProblemCount } from "./problem-count.tsx";
import { revealField } from "./reveal.ts";
import { Review } from "./review.tsx";
import { UndoButtons } from "./undo-buttons.tsx";
import type { Draft } from "./use-draft.ts";

/** Goes last in a form, and stays in view. */
export function SaveBar<Value>({ draft }: { draft: Draft<Value> }): ReactNode {
  const { problems, isChanged } = draft;
  const [isReviewing, setReviewing] = useState(false);
  const review = (): void => setReviewing(true);
  const first = problems.find(isError) ?? problems[0];
  return (
    <div className="stack tight save-bar">
      <Notices draft={draft} onCompare={review} />
      <div className="row">
        <p className="row grow muted" role="status">
          {first && (
            <button
              type="button"
              title="Go to the first"
              onClick={() => (first.path?.length ? revealField(first.path) : review())}
            >
              <ProblemCount problems={problems} />
            </button>
          )}
          {describeStatus(draft)}
        </p>
        <UndoButtons draft={draft} />
        {isChanged && <DiscardButton draft={draft} />}
        <Button
          label="Review and save"
          className="primary"
          aria-disabled={!isChanged}
          onClick={isChanged ? review : undefined}
        />
      </div>
      {isReviewing && <Review draft={draft} onShow={revealField} onClose={() => setReviewing(false)} />}
    </div>
  );
}
