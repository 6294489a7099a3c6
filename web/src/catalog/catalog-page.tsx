import "./catalog.css";
import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { Bot, Download, Play, Plus, SearchX } from "lucide-react";
import { type ReactNode, useState } from "react";
import { Link, useSearchParams } from "wouter";
import { apiQuery, type Catalog, path, useCatalog } from "../api.ts";
import { UnsavedDrafts } from "../editing/unsaved.tsx";
import { plural } from "../format.ts";
import { useMe } from "../session.ts";
import { Button, ButtonLink } from "../ui/buttons.tsx";
import { TextField } from "../ui/fields.tsx";
import { Page } from "../ui/page.tsx";
import { isError, Problems } from "../ui/problems.tsx";
import { Empty, Loaded } from "../ui/states.tsx";
import { AddAgents } from "./add-agents.tsx";
import { AgentFacts, type ListedAgent } from "./agent-facts.tsx";

interface CardProps {
  slug: string;
  /** Absent when its file cannot be read. */
  agent?: ListedAgent;
  problems: Catalog["problems"];
}

const MAX_PROBLEMS = 2;

function AgentCard({ slug, agent, problems }: CardProps): ReactNode {
  const name = agent?.name ?? slug;
  const canRun = useMe().isAdmin && !problems.some(isError);
  return (
    <article className="card stack agent-card" aria-label={name}>
      <header className="row">
        <div className="grow">
          <h2>
            <Link href={path`/agents/${slug}`}>{name}</Link>
          </h2>
          {name !== slug && <p className="mono muted">{slug}</p>}
        </div>
        {canRun && <ButtonLink icon={Play} label="Try it" href={path`/chat/${slug}`} />}
      </header>
      {agent?.description && <p>{agent.description}</p>}
      {agent && <AgentFacts agent={agent} maxTools={12} />}
      <Problems problems={problems.slice(0, MAX_PROBLEMS)} />
      {problems.length > MAX_PROBLEMS && (
        <p className="small muted">And {plural(problems.length - MAX_PROBLEMS, "more problem")}.</p>
      )}
    </article>
  );
}

function Agents({ catalog }: { catalog: Catalog }): ReactNode {
  const [params, setParams] = useSearchParams();
  const query = params.get("q") ?? "";
  const found = useQuery({ ...apiQuery("GET /agents", { query: { query } }), placeholderData: keepPreviousData });
  const unreadable = catalog.unreadable.filter(
    ({ kind, slug }) => kind === "agent" && slug.toLowerCase().includes(query.trim().toLowerCase()),
  );
  const listProblems = (file: string): Catalog["problems"] => catalog.problems.filter((one) => one.file === file);
  return (
    <>
      <search className="catalog-search">
        <TextField
          label="Search agents"
          isBare
          type="search"
          placeholder="Search by name, job, tool or host"
          value={query}
          onChange={(q) => setParams(q ? { q } : {}, { replace: true })}
        />
      </search>
      <Loaded query={found}>
        {({ agents }) => (
          <>
            <p className="unseen" role="status">
              {plural(agents.length + unreadable.length, "agent")}
            </p>
            <div className="cards">
              {agents.map((agent) => (
                <AgentCard key={agent.slug} slug={agent.slug} agent={agent} problems={listProblems(agent.file)} />
              ))}
              {unreadable.map(({ slug, file }) => (
                <AgentCard key={slug} slug={slug} problems={listProblems(file)} />
              ))}
            </div>
            {agents.length + unreadable.length === 0 && (
              <Empty icon={SearchX} title="No agent matches">
                Every word must be in its name, its job, or one of its tools or hosts.
              </Empty>
            )}
          </>
        )}
      </Loaded>
    </>
  );
}

const isEmpty = ({ agents, unreadable }: Catalog): boolean =>
  agents.length === 0 && !unreadable.some(({ kind }) => kind === "agent");

/** Those of dept.yaml, and of files that could not even be listed. */
function listStrayProblems({ agents, departments, unreadable, problems }: Catalog): Catalog["problems"] {
  const files = new Set([...agents, ...departments, ...unreadable].map(({ file }) => file));
  return problems.filter(({ file }) => !files.has(file));
}

export default function CatalogPage(): ReactNode {
  const catalog = useCatalog();
  const [isAdding, setAdding] = useState(false);
  const create = useMe().isAdmin && (
    <div className="row">
      <Button icon={Download} label="Add from a source" onClick={() => setAdding(true)} />
      <ButtonLink icon={Plus} label="New agent" className="primary" href="/new/agent" />
    </div>
  );
  return (
    <Page
      title="Agents"
      about="Each has one job. Departments are built from them."
      actions={catalog.data && !isEmpty(catalog.data) && create}
    >
      <Loaded query={catalog}>
        {(data) => (
          <>
            <Problems problems={listStrayProblems(data)} />
            <UnsavedDrafts kind="agent" />
            {isEmpty(data) ? (
              <Empty icon={Bot} title="No agents yet" action={create}>
                An agent is a prompt and the tools that it may use.{" "}
                {create ? "Make the first." : "An admin can make one."}
              </Empty>
            ) : (
              <Agents catalog={data} />
            )}
          </>
        )}
      </Loaded>
      {isAdding && <AddAgents onClose={() => setAdding(false)} />}
    </Page>
  );
}
