import { Fragment, type ReactNode, useRef, useState } from "react";
import type { Decision, PendingKind } from "../../../src/journal/events.ts";
import type { Body } from "../api.ts";
import { Button } from "../ui/buttons.tsx";
import { TextArea } from "../ui/fields.tsx";
import { toast } from "../ui/toast.tsx";
import { useHandOverFocus } from "./use-card.ts";
import { useSteady } from "./use-steady.ts";

type Verdict = Exclude<Decision["verdict"], "expired" | "void" | "signed_in">;

export interface Choice {
  verb: "approve" | "deny" | "answer" | "resolve";
  body: Body<`POST /pendings/{id}/${Choice["verb"]}`>;
}

interface Offer {
  label: string;
  verdict: Verdict;
  className?: string;
}

/** The one box holds the reason, the answer or the note, as the kind needs. */
const FORMS: Record<PendingKind, { label: string; placeholder: string; hint?: string; offers: Offer[] }> = {
  approval: {
    label: "Reason, if you deny it",
    placeholder: "Reason, if you deny it",
    offers: [
      { label: "Deny", verdict: "denied", className: "danger" },
      { label: "Approve", verdict: "approved", className: "primary" },
    ],
  },
  question: {
    label: "Your answer",
    placeholder: "Your answer",
    offers: [
      { label: "Decline", verdict: "denied" },
      { label: "Answer", verdict: "answered", className: "primary" },
    ],
  },
  outcome_unknown: {
    label: "Note",
    placeholder: "A note for the model, if you like",
    hint: "Look in the other system first. If it did go through, sending it again may do it twice.",
    offers: [
      { label: "It was done", verdict: "done" },
      { label: "It failed", verdict: "failed" },
      { label: "Send it again", verdict: "retry" },
    ],
  },
  sign_in: {
    label: "Reason, if you decline",
    placeholder: "Reason, if you decline. The model is told.",
    offers: [{ label: "Decline", verdict: "denied" }],
  },
};

const AFTER_THE_END = {
  label: "Note",
  placeholder: "A note for the record, if you like",
  hint: "Look in the other system first. The run has ended, so nothing is sent again.",
  offers: FORMS.outcome_unknown.offers.filter(({ verdict }) => verdict !== "retry"),
};

function buildChoice(verdict: Verdict, text: string | undefined): Choice {
  if (verdict === "approved") return { verb: "approve", body: {} };
  if (verdict === "denied") return { verb: "deny", body: { reason: text } };
  if (verdict === "answered") return { verb: "answer", body: { text: text ?? "" } };
  return { verb: "resolve", body: { outcome: verdict, note: text } };
}

interface ChoicesProps {
  kind: PendingKind;
  hasRunEnded: boolean;
  isBusy: boolean;
  onChoose(choice: Choice): void;
  /** A button that goes before the last. */
  change?: ReactNode;
  /** A further button. */
  children?: ReactNode;
}

/** A press counts only once the card has stood still for a moment, since an earlier one was meant for something else. */
export function Choices({ kind, hasRunEnded, isBusy, onChoose, change, children }: ChoicesProps): ReactNode {
  const [text, setText] = useState<string>();
  const form = useRef<HTMLDivElement>(null);
  const { isSteady, check } = useSteady(form, hasRunEnded);
  useHandOverFocus(form);
  const { offers, ...box } = hasRunEnded && kind === "outcome_unknown" ? AFTER_THE_END : FORMS[kind];
  const choose = (verdict: Verdict): void => {
    if (isBusy) return;
    if (check()) onChoose(buildChoice(verdict, text));
    else toast("Nothing was decided: this card has just appeared or moved. Read it, then choose.");
  };
  return (
    <div className="stack undecided" ref={form}>
      <TextArea {...box} isBare value={text} onChange={setText} />
      <div className="row choices">
        {offers.map(({ label, verdict, className }, at) => (
          <Fragment key={verdict}>
            {at === offers.length - 1 && change}
            <Button
              label={label}
              className={className}
              disabled={verdict === "answered" && !text?.trim()}
              aria-disabled={isBusy || !isSteady}
              onClick={() => choose(verdict)}
            />
          </Fragment>
        ))}
        {children}
      </div>
    </div>
  );
}
