import type { ReactNode } from "react";
import { Link } from "wouter";
import type { Problem } from "../../../src/base/errors.ts";
import { useCatalog } from "../api.ts";
import { Button } from "../ui/buttons.tsx";
import { readTypo } from "../ui/typos.ts";
import { KINDS } from "./kinds.ts";
import type { FieldProblem } from "./labels.ts";
import { type Path, valueAt, withoutValue } from "./paths.ts";
import type { Draft } from "./use-draft.ts";

/** These cannot be left out. A member or a step is removed in its panel, which mends what refers to it. */
const NEEDED = [
  "members",
  "alias",
  "agent",
  "steps",
  "id",
  "member",
  "ask",
  "approve",
  "pattern",
  "mode",
  "orchestration",
];

/** The setting whose removal clears a problem. The builder has no field for many, so it offers this for any error. */
export function findRemovable(kind: Draft["kind"], definition: unknown, problem: Problem): Path | undefined {
  const { path: at = [], severity, message, remedy } = problem;
  const path = at[1] === "edges" ? at.slice(0, 3) : at;
  const value = valueAt(definition, path);
  if (path.length === 0 || value === undefined || readTypo(value) !== undefined) return undefined;
  if (message.startsWith("Unknown key") || remedy.startsWith("Remove it,")) return path;
  const isNeeded = NEEDED.includes(String(path.findLast((key) => typeof key === "string")));
  return !isNeeded && (remedy.startsWith("Remove") || (kind === "department" && severity === "error"))
    ? path
    : undefined;
}

interface ProblemTextProps<Value> {
  draft: Draft<Value>;
  problem: FieldProblem;
  onShow(path: Path): void;
}

/** A problem of the draft, which leads to its field. */
export function ProblemText<Value>({ draft, problem, onShow }: ProblemTextProps<Value>): ReactNode {
  const { label, message, remedy, path = [] } = problem;
  const removable = findRemovable(draft.kind, draft.value, problem);
  const remove = (button: HTMLElement): void => {
    // An older check may count the items of a list differently.
    if (draft.isChecking || !removable) return;
    button.closest<HTMLElement>("[tabindex]")?.focus();
    draft.set(withoutValue(draft.value, removable));
  };
  return (
    <span>
      {label && <Button label={label} className="link" onClick={() => onShow(path)} />}
      {label && message.startsWith(label) ? message.slice(label.length) : `${label ? ". " : ""}${message}`}{" "}
      <span className="muted">{remedy}</span>{" "}
      {removable && (
        <Button
          label="Remove the setting"
          className="slim"
          aria-disabled={draft.isChecking}
          onClick={({ currentTarget }) => remove(currentTarget)}
        />
      )}
    </span>
  );
}

/** A problem in another file, which leads to where that is edited. */
export function OtherProblemText({ problem: { file, message, remedy } }: { problem: Problem }): ReactNode {
  const { agents = [], departments = [], unreadable = [] } = useCatalog().data ?? {};
  const trigger = /^triggers\/(.+)\.\w+$/.exec(file)?.[1];
  const team = [...agents, ...departments, ...unreadable].find((one) => one.file === file)?.slug;
  const kind = trigger ? "trigger" : file.startsWith("agents/") ? "agent" : "department";
  const slug = trigger ?? team;
  return (
    <span>
      {slug ? (
        <Link href={KINDS[kind].getHref(slug)}>{file}</Link>
      ) : file === ".env" ? (
        <Link href="/keys">Keys</Link>
      ) : (
        <code>{file}</code>
      )}{" "}
      {message} <span className="muted">{remedy}</span>
    </span>
  );
}
