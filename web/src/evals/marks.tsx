import type { ReactNode } from "react";
import type { ArmReport, Comparison, Report } from "../../../src/quality/evaluation/types.ts";
import { Status } from "../runs/status.tsx";
import { Badge } from "../ui/states.tsx";

export const VERDICTS: Record<Comparison["verdict"], string> = {
  better: "Better",
  worse: "Worse",
  no_clear_difference: "No clear difference",
};

export function Standing({ report: { status } }: { report: Report }): ReactNode {
  return <Status standing={status === "running" ? "working" : status} />;
}

/** What must be known before these arms' figures are believed. */
export function Marks({ arms }: { arms: ArmReport[] }): ReactNode {
  return (
    <>
      {arms.some(({ scripted }) => scripted) && <Badge tone="warning">scripted</Badge>}{" "}
      {arms.some(({ model_judged }) => model_judged > 0) && <Badge>model-judged</Badge>}{" "}
      {arms.some(({ unpriced }) => unpriced) && <Badge tone="warning">unpriced</Badge>}
    </>
  );
}
