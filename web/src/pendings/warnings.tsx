import type { ReactNode } from "react";
import { Link } from "wouter";
import type { ApprovalCause, EarlierWrite } from "../../../src/journal/events.ts";
import { path } from "../api.ts";
import { Clamped } from "../ui/clamped.tsx";
import { Note } from "../ui/states.tsx";
import { Exact, hasUnseen } from "./exact.tsx";
import type { Pending, Sending } from "./use-waiting.ts";

/** The headline is always Dept's own. The rest may quote a service or a model. */
export interface Warning {
  headline: string;
  text?: string;
  writes?: EarlierWrite[];
}

const HEADLINES: Record<Exclude<ApprovalCause["code"], "gate">, string> = {
  repeat: "This may be done twice",
  denied_before: "This was refused before",
  outside_text: "Outside text may have steered this",
  files_changed: "Its rules cannot be read just now",
};

const OUTCOMES: Record<EarlierWrite["outcome"], string> = {
  succeeded: "It succeeded",
  failed: "It failed, but may have had its effect",
  unknown: "Its outcome is unknown",
  unsent: "It is about to be sent",
};

const STEERED = "This may have been steered by outside text: ";

function toWarning({ code, text, summary, writes }: ApprovalCause): Warning[] {
  if (code === "gate") return [];
  return [
    {
      headline: HEADLINES[code],
      text: summary ?? text.replace(STEERED, "The team has read text that anyone could have written: "),
      writes,
    },
  ];
}

const holdsUnseen = (value: unknown): boolean =>
  typeof value === "string"
    ? hasUnseen(value.replaceAll("\r\n", "\n"))
    : value instanceof Object && Object.entries(value).flat().some(holdsUnseen);

/** Anything but the tool's own gate is a warning, since it is not what a person is used to approving. */
export function listWarnings({ kind, rule, causes = [], late_answer }: Pending, sending: Sending): Warning[] {
  const warnings = causes.flatMap(toWarning);
  if (kind === "outcome_unknown") warnings.push({ headline: "It may have gone through", text: rule });
  if (late_answer) warnings.push({ headline: "Its worker has since reported", text: late_answer });
  if (kind !== "question" && holdsUnseen([sending.arguments, sending.request])) {
    warnings.push({ headline: "It holds invisible characters", text: "Each is shown by its code." });
  }
  return warnings;
}

function Earlier({ write: { run_id, member, tool, arguments: given, outcome } }: { write: EarlierWrite }): ReactNode {
  return (
    <p>
      <Link href={path`/runs/${run_id}`}>Earlier</Link>, {member} {tool ? `called ${tool}` : "was sent its task"}.{" "}
      <strong>{OUTCOMES[outcome]}.</strong>
      {given.length > 0 && <br />}
      {given.map(({ name, text }, at) => (
        <span key={at} className="quoted">
          <Exact>{`${name}: ${text}`.replaceAll("\n", " ")}</Exact>
        </span>
      ))}
    </p>
  );
}

export function Warnings({ warnings }: { warnings: Warning[] }): ReactNode {
  if (warnings.length === 0) return null;
  return (
    <Note tone="warning">
      <ul className="plain stack tight warnings" aria-label="Warnings">
        {warnings.map(({ headline, text = "", writes = [] }) => (
          <li key={headline + text}>
            <h3>{headline}</h3>
            <Clamped lines={3} name="reason">
              <Exact>{text.replaceAll("\n", " ")}</Exact>
            </Clamped>
            {writes.map((write, at) => (
              <Earlier key={at} write={write} />
            ))}
          </li>
        ))}
      </ul>
    </Note>
  );
}
