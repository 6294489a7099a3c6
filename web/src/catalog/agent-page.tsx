import { AgentSignIns } from "../keys/agent-sign-ins.tsx";
import "./catalog.css";
import { Brain, Play } from "lucide-react";
import type { ReactNode } from "react";
import { Redirect, useParams } from "wouter";
import type { Examined } from "../../../src/authoring/drafts.ts";
import type { WrittenAgent } from "../../../src/kits/index.ts";
import { hasStatus, path, useApi, useCatalog } from "../api.ts";
import { Preflight } from "../editing/preflight.tsx";
import { loadDraft } from "../editing/use-draft.ts";
import { useMe } from "../session.ts";
import { ButtonLink } from "../ui/buttons.tsx";
import { Page, Tabs } from "../ui/page.tsx";
import { Problems } from "../ui/problems.tsx";
import { Loaded, Loading, Note } from "../ui/states.tsx";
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

function Edit({ name, saved }: { name: string; saved?: Examined }): ReactNode {
  if (!useMe().isAdmin) return <Note tone="neutral">Only an admin can edit an agent.</Note>;
  if (saved && !saved.definition) {
    return (
      <>
        <Note tone="neutral">The form cannot read {saved.file}. Mend it in a text editor first.</Note>
        <Problems problems={saved.problems} />
      </>
    );
  }
  const definition = (saved?.definition ?? {}) as WrittenAgent;
  return <AgentForm name={name} loaded={{ definition, version: saved?.version ?? null }} />;
}

function Agent({ name, tab }: { name: string; tab?: string }): ReactNode {
  const { isAdmin } = useMe();
  const query = useApi("GET /agents/{name}", { name });
  const agent = useCatalog().data?.agents.find(({ slug }) => slug === name);
  const home = path`/agents/${name}`;
  const isMissing = !query.data && hasStatus(query.error, 404);
  // A refetch clears the error for a moment, so a new agent's form does not depend on it.
  const kept = loadDraft<WrittenAgent>("agent", name);
  const isNew = !query.data && (kept?.base.version === null || (isMissing && kept !== undefined));
  if (tab !== "edit" && isNew && isMissing) return <Redirect to={`${home}/edit`} replace />;
  if (tab !== undefined && tab !== "edit" && tab !== "a2a") return <Redirect to={home} replace />;

  const tabs = [
    { href: home, label: "Overview" },
    ...(isAdmin ? [{ href: `${home}/edit`, label: "Edit" }] : []),
    { href: `${home}/a2a`, label: "A2A" },
  ];
  const tryIt = isAdmin && query.data?.report && <ButtonLink icon={Play} label="Try it" href={path`/chat/${name}`} />;
  const actions = (
    <>
      {query.data?.definition?.memory !== undefined && (
        <ButtonLink icon={Brain} label="Memories" href={path`/memories?agent=${name}`} />
      )}
      {tryIt}
    </>
  );
  const about = isNew ? "A new agent. Nothing is written until you save it." : agent?.description;
  return (
    <Page title={(isNew ? kept?.value.name : agent?.name) ?? name} about={about} actions={actions}>
      {query.data && <Tabs label="Agent" tabs={tabs} />}
      {tab === "edit" && (query.data || isNew) ? (
        // An edit must start from the file as it is now, and not as an earlier visit saw it.
        isNew || query.isFetchedAfterMount ? (
          <Edit name={name} saved={query.data} />
        ) : (
          <Loading />
        )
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
