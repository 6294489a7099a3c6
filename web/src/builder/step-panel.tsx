import { Layers } from "lucide-react";
import { type ReactNode, useState } from "react";
import { Button } from "../ui/buttons.tsx";
import { Choices, NameField, NumberField, ProblemLines, Select, TextArea } from "../ui/fields.tsx";
import { Deciders } from "./deciders.tsx";
import { asConditions, DeclaredFields } from "./declared-fields.ts";
import type { Editor } from "./editor.ts";
import { ExpressionField, type Mapping, MappingField } from "./expression-field.tsx";
import { checkName } from "./names.ts";
import { FAILURES, Panel } from "./panel.tsx";
import { listAncestors, listStepIds, type Place, withoutStep, withStepId } from "./step-edits.ts";
import { listAliases } from "./team-edits.ts";
import { describeToolInput, findArguments, ToolChoice } from "./tool-choice.tsx";

type StepProps = Editor & { place: Place };

const DEFAULT_INPUT = "By default, the request and the answers that it waits for.";
const AT_THE_LIMIT = [
  ["", "Stop the run"],
  ["continue", "Go on"],
] as const;

function Section({ title, isUsed, children }: { title: string; isUsed: unknown; children: ReactNode }): ReactNode {
  const [startsOpen] = useState(Boolean(isUsed));
  return (
    <details open={startsOpen}>
      <summary>{title}</summary>
      <div className="stack">{children}</div>
    </details>
  );
}

function LoopsAndFailures({ draft, team, catalog, place }: StepProps): ReactNode {
  const { step, path } = place;
  const declared = new DeclaredFields(team, catalog);
  const bind = <Value,>(...keys: string[]) => draft.bind<Value>(...path, ...keys);
  const conditions = asConditions(declared.after(place));
  const lists = declared.before(place).filter(({ schema }) => schema.type === "array" || schema.type === undefined);
  return (
    <>
      <Section title="For each item of a list" isUsed={step.for_each}>
        <ExpressionField
          label="List"
          hint="The step is done for each item."
          fields={lists}
          {...bind<string>("for_each")}
        />
        {(step.for_each ?? step.max_concurrent) !== undefined && (
          <NumberField label="Items at once" {...bind<number>("max_concurrent")} />
        )}
      </Section>
      <Section title="Repeat" isUsed={step.repeat}>
        <ExpressionField label="Until" fields={conditions} {...bind<string>("repeat", "until")} />
        {step.repeat && (
          <div className="fields">
            <NumberField label="Most rounds" placeholder="3" {...bind<number>("repeat", "max_iterations")} />
            <Select label="After those" options={AT_THE_LIMIT} {...bind<"continue">("repeat", "on_limit")} />
          </div>
        )}
      </Section>
      <Section title="Failure" isUsed={step.on_failure ?? step.retries ?? step.expires_secs}>
        <div className="fields">
          <Select label="If it fails" options={FAILURES} {...bind<"continue" | "fail">("on_failure")} />
          {step.member && <NumberField label="Retries" placeholder="0" {...bind<number>("retries")} />}
          {!step.member && !step.steps && <NumberField label="Expires (seconds)" {...bind<number>("expires_secs")} />}
        </div>
      </Section>
    </>
  );
}

export function StepPanel(editor: StepProps): ReactNode {
  const { draft, team, catalog, focus, show, open, place } = editor;
  const { step, siblings, path } = place;
  const declared = new DeclaredFields(team, catalog);
  const bind = <Value,>(key: string) => draft.bind<Value>(...path, key);
  /** The key says what kind of step it is, so it stays while its text is empty. */
  const bindKind = (key: string) => ({ ...bind<string>(key), onChange: (text = "") => bind(key).onChange(text) });
  const rename = (to: string): void => {
    draft.set(withStepId(team, place, to));
    show({ ...focus, step: to });
  };
  const others = siblings.filter((other) => other !== step);
  const waitsForThis = (id: string): boolean =>
    others.some((other) => other.id === id && listAncestors(other, siblings).includes(step));
  const settings = (
    <Button
      label="Its alias, agent and limits"
      className="link"
      onClick={() => open({ member: step.member, group: focus.group })}
    />
  );
  return (
    <Panel {...editor} kind="step" name={step.id} without={() => withoutStep(team, place)}>
      <ProblemLines problems={draft.bind(...path).problems.filter((problem) => problem.path?.length === path.length)} />
      <NameField
        label="Step name"
        path={bind("id").path}
        problems={bind("id").problems}
        value={step.id}
        refuse={(name) => checkName(name, listStepIds(team))}
        onChange={rename}
      />
      {step.member !== undefined && (
        <>
          <Select label="Member" hint={settings} options={listAliases(team)} {...bind<string>("member")} />
          <ToolChoice {...editor} />
          {(step.tool === undefined || step.prompt !== undefined) && (
            <TextArea label="Prompt" placeholder="What the member is told to do" {...bind<string>("prompt")} />
          )}
        </>
      )}
      {step.ask !== undefined && <TextArea label="Question" {...bindKind("ask")} />}
      {step.approve !== undefined && <TextArea label="What is approved" {...bindKind("approve")} />}
      {(step.ask ?? step.approve ?? step.by) !== undefined && <Deciders {...editor} at={path} />}
      {(others.length > 0 || step.depends_on) && (
        <Choices
          label="Waits for"
          options={others.map(({ id }) => id)}
          isDisabled={waitsForThis}
          {...bind<string[]>("depends_on")}
        />
      )}
      <ExpressionField
        label="Only when"
        hint="The step is skipped when this is false."
        fields={asConditions(declared.before(place))}
        {...bind<string>("when")}
      />
      {step.steps ? (
        <>
          <div>
            <Button icon={Layers} label="Open the group" onClick={() => open({ group: step.id })} />
          </div>
          <MappingField
            label="Output"
            hint="By default, its last step's."
            fields={declared.after(place)}
            {...bind<Mapping>("output")}
          />
        </>
      ) : (
        <MappingField
          label={step.tool === undefined ? "Input" : "Arguments"}
          hint={step.tool === undefined ? DEFAULT_INPUT : describeToolInput(editor)}
          names={step.tool === undefined ? undefined : findArguments(editor, step.tool)?.known}
          fields={declared.within(place)}
          {...bind<Mapping>("input")}
        />
      )}
      <LoopsAndFailures {...editor} />
    </Panel>
  );
}
