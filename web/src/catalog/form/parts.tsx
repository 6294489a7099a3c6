import { Plus, Trash2 } from "lucide-react";
import { type ReactNode, useState } from "react";
import type { Problem } from "../../../../src/base/errors.ts";
import type { WrittenAgent } from "../../../../src/kits/index.ts";
import { type Path, problemsUnder } from "../../editing/paths.ts";
import type { Draft } from "../../editing/use-draft.ts";
import { plural } from "../../format.ts";
import { Check, ProblemLines, Select, TextArea } from "../../ui/fields.tsx";
import { Badge } from "../../ui/states.tsx";

/** As the file has it, so any value may still be of the wrong type. */
export type Manifest = WrittenAgent;

export interface FormProps {
  draft: Draft<Manifest>;
  /** The agent's slug. */
  name: string;
}

export interface PartProps {
  draft: Draft<Manifest>;
  at: Path;
}

export type Place = "here" | "elsewhere" | "program";

export const placeOf = ({ remote, coding_agent }: Manifest): Place =>
  remote ? "elsewhere" : coding_agent === undefined ? "here" : "program";

export interface Section {
  title: string;
  about: string;
  /** The manifest's keys that it edits. Problems under any other key are shown above the form. */
  keys: (keyof Manifest)[];
  /** Where the agent must run for the section to apply. Default: anywhere. */
  runs?: Place[];
  /** It starts open even when none of its keys is set. */
  isBasic?: boolean;
  Fields(props: FormProps): ReactNode;
}

export const listIn = <Item,>(value: Item[] | undefined): Item[] => (Array.isArray(value) ? value : []);

export const orNone = <Item,>(items: Item[]): Item[] | undefined => (items.length > 0 ? items : undefined);

/** The props of a field for a list of strings. */
export function bindList(draft: Draft<Manifest>, ...at: Path): ReturnType<typeof draft.bind<string[]>> {
  const bound = draft.bind<string[]>(...at);
  return { ...bound, value: listIn(bound.value).map(String) };
}

/** The props of a field that stays in the file when it is emptied, because the form's shape hangs on its key. */
export function bindKept(draft: Draft<Manifest>, ...at: Path): ReturnType<typeof draft.bind<string>> {
  const bound = draft.bind<string>(...at);
  return { ...bound, onChange: (text) => bound.onChange(text ?? "") };
}

/** Those that its kits bring are known from the server's latest check. */
export function toolNamesIn({ value: { tools, ask_user }, checked }: Draft<Manifest>): string[] {
  const names = listIn(tools).flatMap((tool) => (typeof tool?.name === "string" ? [tool.name] : []));
  const checkedNames = checked?.report?.access[0]?.tools.map(({ name }) => name) ?? [];
  const all = [...names, ...checkedNames.filter((name) => !name.endsWith("*")), ...(ask_user ? ["ask_user"] : [])];
  return [...new Set(all)];
}

/** The problems under `at` that none of the `shown` keys' fields will show. */
export function OtherProblems({ draft, at, shown }: PartProps & { shown: string[] }): ReactNode {
  const others = problemsUnder(draft.problems, at).filter(({ path }) => !shown.includes(String(path?.[at.length])));
  return <ProblemLines problems={others} />;
}

/** `implied` is what it means to leave the key out, so only the other value is written. */
export function Flag({
  draft,
  at,
  label,
  implied = false,
}: PartProps & { label: string; implied?: boolean }): ReactNode {
  const { value, onChange, problems } = draft.bind<boolean>(...at);
  return (
    <div>
      <Check
        label={label}
        checked={(value ?? implied) === true}
        onChange={(isOn) => onChange(isOn === implied ? undefined : isOn)}
      />
      <ProblemLines problems={problems} />
    </div>
  );
}

/** A list of strings, one on each line. It keeps what was typed for as long as that means the same list. */
export function Lines({
  draft,
  at,
  isKept,
  ...field
}: PartProps & { label: string; hint?: string; placeholder?: string; isKept?: boolean }): ReactNode {
  const { value = [], onChange, problems } = bindList(draft, ...at);
  const [typed, setTyped] = useState("");
  const linesOf = (text: string): string[] => text.split("\n").flatMap((line) => line.trim() || []);
  const change = (text = ""): void => {
    setTyped(text);
    onChange(isKept ? linesOf(text) : orNone(linesOf(text)));
  };
  const joined = value.join("\n");
  return (
    <TextArea
      {...field}
      problems={problems}
      value={linesOf(typed).join("\n") === joined ? typed : joined}
      onChange={change}
    />
  );
}

export function SlotSelect({ draft, at }: PartProps): ReactNode {
  const refs = listIn(draft.value.credential_slots).flatMap((slot) =>
    typeof slot?.ref === "string" ? [slot.ref] : [],
  );
  return (
    <Select
      label="Credential"
      hint={refs.length === 0 && "Add a slot under Credentials to send a secret."}
      options={[["", "None"], ...[...new Set(refs)].map((ref) => [ref, ref] as const)]}
      {...draft.bind<string>(...at)}
    />
  );
}

export function AddButton({
  label,
  isDisabled,
  onClick,
}: {
  label: string;
  isDisabled?: boolean;
  onClick(): void;
}): ReactNode {
  return (
    <button type="button" className="add" disabled={isDisabled} onClick={onClick}>
      <Plus /> {label}
    </button>
  );
}

/** The focus goes to the list's own Add button, since this one is about to go. */
export function RemoveButton({ label, onClick }: { label: string; onClick(): void }): ReactNode {
  return (
    <button
      type="button"
      className="icon"
      aria-label={label}
      title={label}
      onClick={({ currentTarget }) => {
        currentTarget.closest(":has(> .add)")?.querySelector<HTMLElement>(":scope > .add")?.focus();
        onClick();
      }}
    >
      <Trash2 />
    </button>
  );
}

/** Errors if there are any, else warnings, else nothing. */
export function ProblemCount({ problems }: { problems: Problem[] }): ReactNode {
  const errors = problems.filter(({ severity }) => severity === "error").length;
  if (errors > 0) return <Badge tone="bad">{plural(errors, "error")}</Badge>;
  return problems.length > 0 && <Badge tone="warning">{plural(problems.length, "warning")}</Badge>;
}
