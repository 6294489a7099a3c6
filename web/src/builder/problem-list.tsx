import { CircleAlert, CircleCheck, TriangleAlert } from "lucide-react";
import type { ReactNode } from "react";
import { Link } from "wouter";
import type { Problem } from "../../../src/base/errors.ts";
import { formatQuery } from "../api.ts";
import { problemsUnder } from "../editing/paths.ts";
import { usd } from "../format.ts";
import { chooseTone } from "../ui/problems.tsx";
import type { Editor } from "./editor.ts";
import { listPlaces } from "./step-edits.ts";
import type { Department } from "./team-edits.ts";

const SETTINGS = ["name", "description", "limits", "guardrails", "deny_tools", "require_approval"];

/** The node or the tab that a problem is about. */
function locateProblem(team: Department, problem: Problem): { label: string; tail: string } | undefined {
  const [key, inner] = problem.path ?? [];
  const member = key === "members" && typeof inner === "number" ? team.members[inner]?.alias : undefined;
  if (member) return { label: member, tail: `?${formatQuery({ member })}` };
  const place = listPlaces(team).findLast(({ path }) => problemsUnder([problem], path).length > 0);
  if (place)
    return { label: place.step.id, tail: `?${formatQuery({ step: place.step.id, group: place.group?.step.id })}` };
  const isSetting =
    SETTINGS.includes(String(key)) || ["input_schema", "output", "max_replan_depth"].includes(String(inner));
  return isSetting ? { label: "Settings", tail: "/settings" } : undefined;
}

/** What `dept check` says of the department as it stands. */
export function ProblemList({ draft, team, home }: Editor & { home: string }): ReactNode {
  const { checked, isChecking } = draft;
  const problems = (checked?.problems ?? []).toSorted((one, other) => one.severity.localeCompare(other.severity));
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
        const { severity, file, line, message, remedy } = problem;
        const isOwn = file === checked?.file;
        const target = isOwn ? locateProblem(team, problem) : undefined;
        const Icon = severity === "error" ? CircleAlert : TriangleAlert;
        return (
          <p key={`${file} ${line} ${message}`} data-tone={chooseTone(problem)}>
            <Icon className="toned" role="img" aria-label={severity} />
            <span>
              {target && <Link href={home + target.tail}>{target.label}</Link>} {!isOwn && <code>{file}</code>}{" "}
              {message} <span className="muted">{remedy}</span>
            </span>
          </p>
        );
      })}
    </section>
  );
}
