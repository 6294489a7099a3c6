import { AgentSignIns } from "../keys/agent-sign-ins.tsx";
import "./catalog.css";
import { Brain, Play } from "lucide-react";
import type { ReactNode } from "react";
import { Redirect, useParams } from "wouter";
import type { Examined } from "../../../src/authoring/drafts.ts";
import { hasStatus, path, useApi, useCatalog } from "../api.ts";
import { Preflight } from "../editing/preflight.tsx";
import { RemoveDefinition } from "../editing/remove.tsx";
import { useStore } from "../editing/use-store.ts";
import { useMe } from "../session.ts";
import { ButtonLink } from "../ui/buttons.tsx";
import { Page, Tabs } from "../ui/page.tsx";
import { Problems } from "../ui/problems.tsx";
import { Loaded, Note } from "../ui/states.tsx";
import { AccessPanel } from "./access-panel.tsx";
import { AddedFrom } from "./added-from.tsx";
import { AgentFacts, type ListedAgent } from "./agent-facts.tsx";
import { AgentForm } from "./form/agent-form.tsx";

function Overview({ saved, agent }: { saved: Examined; agent?: ListedAgent }): ReactNode {
  return (
    <>
      <Problems problems={saved.problems} />
      <div className="columns uneven">
        {(agent || saved.report) && (
          <div className="stack">
            {agent && (
              <section className="card stack">
                <h2>At a glance</h2>
                <AgentFacts agent={agent} />
              </section>
            )}
            <AgentSignIns agent={saved.name} />
            {saved.report && (
              <section className="card stack">
                <h2>Run alone</h2>
                <Preflight report={saved.report} />
              </section>
            )}
          </div>
        )}
        <section className="stack tight">
          <h2 className="mono">{saved.file}</h2>
          <AddedFrom name={saved.name} />
          <pre>{saved.text}</pre>
        </section>
      </div>
    </>
  );
}

function Agent({ name, tab }: { name: string; tab?: string }): ReactNode {
  const { isAdmin } = useMe();
  const query = useApi("GET /agents/{name}", { name });
  const agent = useCatalog().data?.agents.find(({ slug }) => slug === name);
  const home = path`/agents/${name}`;
  const isMissing = hasStatus(query.error, 404);
  const kept = useStore("agent")
    .list(name)
    .find(({ isDiscarded }) => !isDiscarded);
  const isNew = !query.data && kept?.base.version === null;
  if (tab !== "edit" && kept && isMissing) return <Redirect to={`${home}/edit`} replace />;
  if (tab !== undefined && tab !== "edit" && tab !== "a2a") return <Redirect to={home} replace />;

  const tabs = [
    { href: home, label: "Overview" },
    ...(isAdmin ? [{ href: `${home}/edit`, label: "Edit" }] : []),
    { href: `${home}/a2a`, label: "A2A" },
  ];
  const tryIt = isAdmin && query.data?.report && <ButtonLink icon={Play} label="Try it" href={path`/chat/${name}`} />;
  const actions = query.data && !isMissing && (
    <div className="row">
      <RemoveDefinition kind="agent" name={name} />
      {query.data.definition?.memory !== undefined && (
        <ButtonLink icon={Brain} label="Memories" href={path`/memories?agent=${name}`} />
      )}
      {tryIt}
    </div>
  );
  const edit = isAdmin ? <AgentForm name={name} /> : <Note tone="neutral">Only an admin can edit an agent.</Note>;
  const about = isNew ? "A new agent. Nothing is written until you save it." : agent?.description;
  return (
    <Page title={String((isNew ? kept.value.name : agent?.name) ?? name)} about={about} actions={actions}>
      {query.data && <Tabs label="Agent" tabs={tabs} />}
      {tab === "edit" ? (
        edit
      ) : (
        <Loaded query={query}>
          {(saved) => (tab === "a2a" ? <AccessPanel name={name} /> : <Overview saved={saved} agent={agent} />)}
        </Loaded>
      )}
    </Page>
  );
}

export default function AgentPage(): ReactNode {
  const { name, tab } = useParams<{ name: string; tab?: string }>();
  return <Agent key={name} name={name.normalize()} tab={tab} />;
}
