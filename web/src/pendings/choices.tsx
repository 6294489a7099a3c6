import { type ReactNode, useState } from "react";
import type { PendingKind } from "../../../src/journal/events.ts";
import { TextArea } from "../ui/fields.tsx";

export interface Choice {
  verb: "approve" | "deny" | "answer" | "resolve";
  body: Record<string, string | undefined>;
  /** What the card says once it is recorded. */
  said: string;
}

interface ChoicesProps {
  kind: PendingKind;
  isBusy: boolean;
  onChoose(choice: Choice): void;
}

/** The one box holds the reason, the answer or the note, as the kind needs. */
export function Choices({ kind, isBusy, onChoose }: ChoicesProps): ReactNode {
  const [text, setText] = useState<string>();
  const button = (label: string, choice: Choice, className?: string, isOff = false): ReactNode => (
    <button type="button" className={className} disabled={isBusy || isOff} onClick={() => onChoose(choice)}>
      {label}
    </button>
  );
  const resolving = (outcome: string, said: string): Choice => ({
    verb: "resolve",
    body: { outcome, note: text },
    said,
  });
  const box = { value: text, onChange: setText };
  switch (kind) {
    case "approval":
      return (
        <>
          <TextArea
            label="Reason, if you deny it"
            isBare
            placeholder="Reason, if you deny it. The model is told."
            {...box}
          />
          <div className="row choices">
            {button("Deny", { verb: "deny", body: { reason: text }, said: "You denied this." }, "danger")}
            {button("Approve", { verb: "approve", body: {}, said: "You approved this." }, "primary")}
          </div>
        </>
      );
    case "question":
      return (
        <>
          <TextArea label="Your answer" isBare placeholder="Your answer" {...box} />
          <div className="row choices">
            {button("Decline", { verb: "deny", body: { reason: text }, said: "You declined to answer." })}
            {button("Answer", { verb: "answer", body: { text }, said: "You answered this." }, "primary", !text?.trim())}
          </div>
        </>
      );
    case "outcome_unknown":
      return (
        <>
          <TextArea
            label="Note"
            isBare
            placeholder="A note for the model, if you like"
            hint="Look in the other system first. If it did go through, sending it again may do it twice."
            {...box}
          />
          <div className="row choices">
            {button("It was done", resolving("done", "You said that it was done."))}
            {button("It failed", resolving("failed", "You said that it failed."))}
            {button("Send it again", resolving("retry", "You had it sent again."))}
          </div>
        </>
      );
  }
}
