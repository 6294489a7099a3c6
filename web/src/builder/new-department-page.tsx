import "./builder.css";
import { useMutation } from "@tanstack/react-query";
import { ArrowRight } from "lucide-react";
import { type ReactNode, useState } from "react";
import { useLocation } from "wouter";
import { path, useCatalog } from "../api.ts";
import { StartError } from "../editing/start-error.tsx";
import { startDraft } from "../editing/use-draft.ts";
import { slugify } from "../format.ts";
import { useMe } from "../session.ts";
import { asError, Form, TextField } from "../ui/fields.tsx";
import { Page } from "../ui/page.tsx";
import { Badge, Note } from "../ui/states.tsx";
import { checkName } from "./names.ts";
import { SHAPES, type ShapeName } from "./shapes.ts";
import { type Department, withMode, withPattern } from "./team-edits.ts";

interface QuestionProps {
  text: string;
  example: string;
  answer: boolean | undefined;
  onAnswer(answer: boolean): void;
}

function Question({ text, example, answer, onAnswer }: QuestionProps): ReactNode {
  return (
    <fieldset className="question">
      <legend>{text}</legend>
      <p className="small muted">{example}</p>
      <div className="row">
        {[true, false].map((one) => (
          <label key={String(one)} className="outlined option">
            <input type="radio" name={text} checked={answer === one} onChange={() => onAnswer(one)} />
            {one ? "Yes" : "No"}
          </label>
        ))}
      </div>
    </fieldset>
  );
}

function createEmptyTeam(name: string, shape: ShapeName): Department {
  const team = { name, members: [] };
  if (shape === "workflow") return withMode(team, shape);
  return shape === "orchestrator" ? withMode(team, "dynamic") : withPattern(team, shape);
}

function suggestShape(isInOrder?: boolean, hasCoordinator?: boolean): ShapeName | undefined {
  if (isInOrder) return "pipeline";
  if (isInOrder === undefined || hasCoordinator === undefined) return undefined;
  return hasCoordinator ? "hub-orchestrator" : "peer-to-peer";
}

export default function NewDepartmentPage(): ReactNode {
  const [, navigate] = useLocation();
  const { isAdmin } = useMe();
  const { agents = [], departments = [] } = useCatalog().data ?? {};
  const [name = "", setName] = useState<string>();
  const [answers, setAnswers] = useState<{ isInOrder?: boolean; hasCoordinator?: boolean; chosen?: ShapeName }>({});
  const { isInOrder, hasCoordinator } = answers;
  const suggested = suggestShape(isInOrder, hasCoordinator);
  const shape = answers.chosen ?? suggested;
  const slug = slugify(name);
  const taken = [...agents, ...departments].map((listed) => listed.slug);
  const message = name ? checkName(slug, taken) : undefined;
  const start = useMutation({
    async mutationFn() {
      await startDraft("department", slug, createEmptyTeam(name.trim(), shape as ShapeName));
      navigate(path`/departments/${slug}`);
    },
  });
  return (
    <Page title="New department" about="You can change the shape later, on the canvas.">
      {!isAdmin && <Note tone="warning">Only an admin can create a department.</Note>}
      <Form className="stack new-department" onSubmit={start.mutate}>
        <TextField
          label="Name"
          required
          placeholder="Customer support"
          hint={slug && `It is saved as departments/${slug}.yaml.`}
          problems={message ? asError(message) : []}
          value={name}
          onChange={setName}
        />
        <Question
          text="Does every step run every time, in order?"
          example="Such as: research, then draft, then review."
          answer={isInOrder}
          onAnswer={(answer) => setAnswers({ isInOrder: answer, hasCoordinator })}
        />
        {isInOrder === false && (
          <Question
            text="Can one coordinator decide who does what?"
            example="Such as: a front desk that sends each request to billing or to delivery."
            answer={hasCoordinator}
            onAnswer={(answer) => setAnswers({ isInOrder, hasCoordinator: answer })}
          />
        )}
        <fieldset className="stack tight">
          <legend>Shape</legend>
          {Object.entries(SHAPES).map(([key, { name: title, about, Icon }]) => (
            <label key={key} className="outlined option shape">
              <input
                type="radio"
                name="shape"
                checked={shape === key}
                onChange={() => setAnswers({ ...answers, chosen: key as ShapeName })}
              />
              <Icon className="emblem" />
              <span className="grow">
                <strong>{title}</strong> {key === suggested && <Badge tone="good">Suggested</Badge>}
                <span className="small muted">{about}</span>
              </span>
            </label>
          ))}
        </fieldset>
        <StartError error={start.error} />
        <div>
          <button
            type="submit"
            className="primary"
            disabled={!isAdmin || !shape || !slug || message !== undefined || start.isPending}
          >
            Open the canvas <ArrowRight />
          </button>
        </div>
      </Form>
    </Page>
  );
}
