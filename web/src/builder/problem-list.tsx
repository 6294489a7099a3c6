import { CircleAlert, CircleCheck, TriangleAlert } from "lucide-react";
import type { ReactNode } from "react";
import { useLocation } from "wouter";
import { formatQuery } from "../api.ts";
import type { Path } from "../editing/paths.ts";
import { OtherProblemText, ProblemText } from "../editing/problem-text.tsx";
import { revealField } from "../editing/reveal.ts";
import { usd } from "../format.ts";
import { chooseTone } from "../ui/problems.tsx";
import { type Editor, focusPanel } from "./editor.ts";
import { listPlaces } from "./step-edits.ts";
import { type Department, listMemberIds } from "./team-edits.ts";

const SETTINGS = ["name", "description", "limits", "guardrails", "deny_tools", "require_approval"];
const WORKFLOW_SETTINGS = ["input_schema", "output", "max_replan_depth"];

/** The end of the address that shows the field for a path. */
function locateField(team: Department, at: Path): string {
  const [key, inner, field] = at;
  const member = key === "members" && typeof inner === "number" ? listMemberIds(team)[inner] : undefined;
  if (member) return field === "role" ? "/routing" : `?${formatQuery({ member })}`;
  const place = listPlaces(team).findLast(({ path }) => path.every((step, index) => at[index] === step));
  if (place) return `?${formatQuery({ step: place.step.id, group: place.group?.step.id })}`;
  return SETTINGS.includes(String(key)) || WORKFLOW_SETTINGS.includes(String(inner)) ? "/settings" : "";
}

/** Gives a function that leads to the field for a path, or else to the panel that it would be in. */
export function useShowField(team: Department, home: string): (path: Path) => void {
  const [, navigate] = useLocation();
  return (path) => {
    navigate(home + locateField(team, path));
    focusPanel();
    revealField(path);
  };
}

/** What `dept check` says of the department as it stands. */
export function ProblemList({ draft, onShow }: Editor & { onShow(path: Path): void }): ReactNode {
  const { checked, isChecking } = draft;
  const others = checked?.problems.filter(({ file }) => file !== checked.file) ?? [];
  const problems = [...draft.problems, ...others].toSorted((one, other) => one.severity.localeCompare(other.severity));
  const most = checked?.report?.most_cost.usd;
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: it can scroll, so the keyboard must reach it
    <section className="checks small" aria-label="Checks" aria-live="polite" aria-busy={isChecking} tabIndex={0}>
      {checked && problems.length === 0 && (
        <p data-tone="good">
          <CircleCheck className="toned" />
          <span>No problems.{typeof most === "number" && ` A run costs at most ${usd(most)}.`}</span>
        </p>
      )}
      {problems.map((problem) => {
        const { severity, file, path, message } = problem;
        const Icon = severity === "error" ? CircleAlert : TriangleAlert;
        return (
          <p key={`${file} ${path} ${message}`} data-tone={chooseTone(problem)}>
            <Icon className="toned" role="img" aria-label={severity} />
            {others.includes(problem) ? (
              <OtherProblemText problem={problem} />
            ) : (
              <ProblemText draft={draft} problem={problem} onShow={onShow} />
            )}
          </p>
        );
      })}
    </section>
  );
}
