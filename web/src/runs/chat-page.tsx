import { describeKeys, KeyButtons } from "../obstacles/obstacle-notes.tsx";
import { isError } from "../ui/problems.tsx";
import "./runs.css";
import { Compass, MessagesSquare, Plus } from "lucide-react";
import { type ReactNode, useState } from "react";
import { Link, useLocation, useParams } from "wouter";
import type { Examined } from "../../../src/authoring/drafts.ts";
import type { DepartmentDefinition } from "../../../src/definitions/schemas/department.ts";
import { path, refresh, useApi, useCatalog } from "../api.ts";
import { useMe } from "../session.ts";
import { ButtonLink } from "../ui/buttons.tsx";
import { Diagram } from "../ui/diagram.tsx";
import { ProblemLines } from "../ui/fields.tsx";
import { Page } from "../ui/page.tsx";
import { Empty, Loaded, Note } from "../ui/states.tsx";
import { Composer } from "./composer.tsx";
import { Vars } from "./content.tsx";
import { Conversation } from "./conversation.tsx";
import { drawTeam } from "./picture.ts";

/** The router decodes all of a path but the characters that are reserved in one. */
const decoded = (segment: string): string =>
  segment.replaceAll(/%(2[346BCF]|3[ABDF]|40)/gi, (one) => decodeURIComponent(one));

function Obstacles({ team: { report, problems }, editor }: { team: Examined; editor: string }): ReactNode {
  if (!report) {
    return (
      <Note tone="bad" action={<Link href={editor}>Mend it</Link>}>
        It cannot run while its files have errors.
        <ProblemLines problems={problems.filter(isError)} />
      </Note>
    );
  }
  const keys = report.missing_keys;
  return (
    keys.length > 0 && (
      <Note tone="warning">
        It needs {describeKeys(keys)}.
        <KeyButtons keys={keys} onSaved={() => refresh("/agents", "/departments", "/runs")} />
      </Note>
    )
  );
}

function Chat({ team, editor, context }: { team: Examined; editor: string; context?: string }): ReactNode {
  const { name, report } = team;
  const definition = (team.definition ?? {}) as Partial<DepartmentDefinition>;
  const [, navigate] = useLocation();
  const { isAdmin } = useMe();
  const [begun, setBegun] = useState<string>();
  const title = typeof definition.name === "string" ? definition.name : name;
  const actions = (
    <div className="row">
      <ButtonLink label={isAdmin ? "Edit" : "Definition"} href={editor} />
      <ButtonLink label="Its runs" className="wide-only" href={path`/runs?name=${name}`} />
      {context && isAdmin && <ButtonLink icon={Plus} label="New chat" href={path`/chat/${name}`} />}
    </div>
  );
  const opening = (
    <Empty icon={MessagesSquare} title="Send a request, and watch it work">
      {typeof definition.description === "string" && definition.description}
    </Empty>
  );
  const wiring = report && (
    <div className="team-view">
      <Diagram label="The team" {...drawTeam(report)} />
    </div>
  );
  const composer = (known: Record<string, string> | undefined): ReactNode => (
    <div className="stack tight">
      <Obstacles team={team} editor={editor} />
      <Vars vars={known ?? {}} />
      {isAdmin ? (
        <Composer
          key={context}
          hasFocus={context !== undefined && context === begun}
          name={name}
          context={context}
          vars={known ? (report?.vars ?? []).filter((one) => !Object.hasOwn(known, one)) : []}
          schema={report ? definition.orchestration?.input_schema : undefined}
          onStarted={({ context_id }) => {
            setBegun(context_id);
            navigate(path`/chat/${name}/${context_id}`, { replace: context !== undefined });
          }}
        />
      ) : (
        <Note tone="neutral">Only an admin may start a run.</Note>
      )}
    </div>
  );
  return (
    <Page title={`Chat with ${title}`} fill actions={actions}>
      <Conversation name={name} context={context} opening={opening} composer={composer} wiring={wiring} />
    </Page>
  );
}

function Found({ kind, name, context }: { kind: "agents" | "departments"; name: string; context?: string }): ReactNode {
  return (
    <Loaded query={useApi(`GET /${kind}/{name}`, { name }, 10_000)}>
      {(team) => <Chat team={team} context={context} editor={path`/${kind}/${name}`} />}
    </Loaded>
  );
}

export default function ChatPage(): ReactNode {
  const { name, context } = useParams<{ name: string; context?: string }>();
  return (
    <Loaded query={useCatalog()}>
      {(catalog) => {
        const kind = (["departments", "agents"] as const).find((key) => catalog[key].some(({ slug }) => slug === name));
        if (kind) return <Found key={name} kind={kind} name={name} context={context && decoded(context)} />;
        return (
          <Page title="Chat">
            <Empty
              icon={Compass}
              title={`Nothing is called ${name}`}
              action={<Link href="/catalog">See the agents</Link>}
            >
              It may have been renamed, or its file may have errors.
            </Empty>
          </Page>
        );
      }}
    </Loaded>
  );
}
