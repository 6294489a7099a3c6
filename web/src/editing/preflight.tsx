import { Lock, Pencil } from "lucide-react";
import type { ReactNode } from "react";
import type { MemberAccess, ToolAccess } from "../../../src/authoring/report/access.ts";
import type { TeamReport } from "../../../src/authoring/report/team-report.ts";
import { plural, usd } from "../format.ts";
import { KeyBadge } from "../keys/key-badge.tsx";
import { Badge, Note } from "../ui/states.tsx";

const VERBS = { delegate: "may call", submit_plan: "may plan for", spawn_agent: "may spawn", wiring: "runs" };

export function ToolBadge({ tool }: { tool: ToolAccess }): ReactNode {
  const { writes, gate, gated_after_outside_text, max_pages, confirmed_by } = tool;
  const fact = max_pages ? `up to ${plural(max_pages, "page")}` : confirmed_by && `confirmed by ${confirmed_by}`;
  const name = fact ? `${tool.name} (${fact})` : tool.name;
  if (!gate && !writes) return <Badge>{name}</Badge>;
  const ungated = gated_after_outside_text ? "writes, and needs approval after outside text" : "writes with no gate";
  return gate ? (
    <Badge tone="accent">
      <Lock /> {name}: needs approval{tool.deciders && ` by ${tool.deciders.by.join(" or ")}`}
      {gate !== "always" && ` when ${gate}`}
    </Badge>
  ) : (
    <Badge tone="warning">
      <Pencil /> {name}: {ungated}
    </Badge>
  );
}

function describeRunner({ remote, coding_agent, models }: MemberAccess): string {
  if (remote) return "runs elsewhere";
  return coding_agent ? "is a coding agent" : models.join(", then ") || "has no model set";
}

function Reach({ access }: { access: MemberAccess }): ReactNode {
  const { alias, hosts, keys, tools, denied_tools, other } = access;
  return (
    <li className="stack tight">
      <p>
        <strong>{alias}</strong> <span className="muted">{describeRunner(access)}</span>
        {hosts.length > 0 && <span className="muted">, and reaches {hosts.join(", ")}</span>}
      </p>
      {other.map((phrase) => (
        <p key={phrase} className="small muted">
          It {phrase}.
        </p>
      ))}
      <div className="row">
        {keys.map((key) => (
          <KeyBadge key={key.env} {...key} />
        ))}
        {tools.map((tool) => (
          <ToolBadge key={tool.name} tool={tool} />
        ))}
        {denied_tools.map((name) => (
          <Badge key={name}>{name}: denied</Badge>
        ))}
      </div>
    </li>
  );
}

/** What `dept check <name>` prints. */
export function Preflight({ report }: { report: TeamReport }): ReactNode {
  const { most_cost, advice, entry, steps, routes, access, limits, vars } = report;
  const settings = Object.entries(limits).map(([setting, value]) => `${setting}: ${value}`);
  return (
    <div className="stack">
      <Note tone={most_cost.usd === null ? "warning" : "good"}>
        <strong>
          {most_cost.usd === null ? "The cost of a run has no bound" : `A run costs at most ${usd(most_cost.usd)}`}
        </strong>{" "}
        ({most_cost.because}).
      </Note>
      {advice.map(({ message, remedy }) => (
        <Note key={message} tone="warning">
          {message} {remedy}
        </Note>
      ))}
      <section className="stack tight">
        <h3>Who calls whom</h3>
        <p>
          {entry ? `${entry} gets the request.` : `The steps run as wired: ${steps.map(({ id }) => id).join(", ")}.`}
        </p>
        {routes.map(({ from, by, to }) => (
          <p key={`${from} ${by}`}>{`${from} ${VERBS[by]} ${to.join(", ")}.`}</p>
        ))}
        <p className="muted">{routes.length > 0 ? "No other call is possible." : "No member can call another."}</p>
      </section>
      <section className="stack tight">
        <h3>What each can reach</h3>
        <ul className="plain stack tight">
          {access.map((one) => (
            <Reach key={one.alias} access={one} />
          ))}
        </ul>
      </section>
      {vars.length > 0 && <p>Each run needs a value for {vars.join(", ")}.</p>}
      <details>
        <summary>Limits in force</summary>
        <pre>{settings.join("\n")}</pre>
      </details>
    </div>
  );
}
