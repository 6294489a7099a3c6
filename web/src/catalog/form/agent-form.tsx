import "./agent-form.css";
import { Redo2, Undo2 } from "lucide-react";
import { type ReactNode, useState } from "react";
import type { Problem } from "../../../../src/base/errors.ts";
import { Review } from "../../editing/review.tsx";
import { type Base, useDraft } from "../../editing/use-draft.ts";
import { Problems } from "../../ui/problems.tsx";
import { ErrorNote } from "../../ui/states.tsx";
import { type FormProps, type Manifest, ProblemCount, placeOf, type Section } from "./parts.tsx";
import { SECTIONS } from "./sections.ts";

const isUsed = ({ keys }: Section, manifest: Manifest): boolean => keys.some((key) => manifest[key] !== undefined);

const holds = ({ keys }: Section, { path }: Problem): boolean => keys.some((key) => key === path?.[0]);

function Fold({ section, draft, name }: FormProps & { section: Section }): ReactNode {
  const { title, about, isBasic, Fields } = section;
  const [startsOpen] = useState(isBasic || isUsed(section, draft.value));
  return (
    <details className="card form-section" open={startsOpen}>
      <summary>
        <h2>{title}</h2>
        <span className="grow small muted">{about}</span>
        <ProblemCount problems={draft.problems.filter((problem) => holds(section, problem))} />
      </summary>
      <div className="stack">
        <Fields draft={draft} name={name} />
      </div>
    </details>
  );
}

export function AgentForm({ name, loaded }: { name: string; loaded: Base<Manifest> }): ReactNode {
  const draft = useDraft("agent", name, loaded);
  const { value, problems, isChanged, undo, redo } = draft;
  const [isReviewing, setReviewing] = useState(false);
  const place = placeOf(value);
  const sections = SECTIONS.filter((section) => (section.runs?.includes(place) ?? true) || isUsed(section, value));
  return (
    <div className="stack agent-form">
      <Problems problems={problems.filter((problem) => !sections.some((section) => holds(section, problem)))} />
      {sections.map((section) => (
        <Fold key={section.title} {...{ section, draft, name }} />
      ))}
      <ErrorNote error={draft.checkError} />
      <div className="row save-bar">
        <p className="row grow muted" role="status">
          <ProblemCount problems={problems} />
          {isChanged ? "Not saved" : "Saved"}
        </p>
        <button
          type="button"
          className="icon"
          aria-label="Undo"
          data-repeatable
          title="Undo"
          disabled={!undo}
          onClick={undo}
        >
          <Undo2 />
        </button>
        <button
          type="button"
          className="icon"
          aria-label="Redo"
          data-repeatable
          title="Redo"
          disabled={!redo}
          onClick={redo}
        >
          <Redo2 />
        </button>
        {isChanged && (
          <button type="button" onClick={draft.discard}>
            Discard
          </button>
        )}
        <button type="button" className="primary" disabled={!isChanged} onClick={() => setReviewing(true)}>
          Review and save
        </button>
      </div>
      {isReviewing && <Review draft={draft} onClose={() => setReviewing(false)} />}
    </div>
  );
}
