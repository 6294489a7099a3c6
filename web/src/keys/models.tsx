import type { ReactNode } from "react";
import { type Answer, useApi } from "../api.ts";
import { formatCost, plural } from "../format.ts";
import { useMe } from "../session.ts";
import { Button, ButtonLink } from "../ui/buttons.tsx";
import { Badge, ErrorNote, Loaded, Note } from "../ui/states.tsx";
import type { ModelReport } from "./findings.ts";
import { describeCost, Findings, useModelCheck } from "./model-check.tsx";
import { Section, UsedBy } from "./section.tsx";

type Listed = Answer<"GET /models">;

function Verdict({ scripted, checks }: Pick<ModelReport, "scripted" | "checks">): ReactNode {
  const levels = Object.values(checks).map(({ level }) => level);
  if (scripted) return <Badge>Scripted, so never called</Badge>;
  if (levels.includes("fault")) return <Badge tone="bad">Does not work</Badge>;
  if (levels.includes("warning")) return <Badge tone="warning">Works, with warnings</Badge>;
  return levels.length > 0 ? <Badge tone="good">Works</Badge> : <Badge>Not checked</Badge>;
}

function ModelList({ models, max_cost_usd, problems }: Listed): ReactNode {
  const { isAdmin } = useMe();
  const check = useModelCheck(max_cost_usd);
  const calls = models.filter((one) => one.max_cost_usd !== null).length;
  const cost = `A check makes one small call to ${calls > 1 ? "each" : "it"}, and ${describeCost(max_cost_usd)}.`;
  const label = check.isPending ? "Checking…" : `Check ${plural(calls, "model")}`;
  const action = calls > 0 && <Button label={label} aria-disabled={check.isPending} onClick={() => check.mutate()} />;
  const setUp = isAdmin && <ButtonLink label="Choose a model" href="/start" />;
  return (
    <Section
      title="Models"
      about={calls > 0 && isAdmin ? cost : "What the agents think with."}
      action={isAdmin && action}
    >
      <ErrorNote error={check.error} />
      {models.length === 0 && (
        <Note tone="neutral" action={setUp}>
          No model is in use yet.
        </Note>
      )}
      {problems.map((problem) => (
        <Note key={problem} tone="warning">
          {problem.split("\n")[0]}
        </Note>
      ))}
      {models.length > 0 && (
        <ul className="plain card key-rows">
          {models.map((listed) => {
            const report = check.data?.models.find(({ model }) => model === listed.model) ?? listed;
            return (
              <li key={listed.model}>
                <div className="stack tight">
                  <div className="row">
                    <code className="name">{listed.model}</code>
                    <Verdict {...report} />
                  </div>
                  <p className="small muted">
                    <UsedBy users={listed.used_by.map((name) => ({ kind: "agent", name }))} />
                  </p>
                </div>
                <Findings checks={report.checks} />
              </li>
            );
          })}
        </ul>
      )}
      <p className={check.data ? "small muted" : "unseen"} role="status">
        {check.data && `The check cost ${formatCost(check.data.cost_usd, check.data.assumed_usd)}.`}
      </p>
    </Section>
  );
}

/** `revision` changes with each key that is stored or removed, which outdates a check's findings. */
export function Models({ revision }: { revision: number }): ReactNode {
  return <Loaded query={useApi("GET /models", {})}>{(listed) => <ModelList key={revision} {...listed} />}</Loaded>;
}
