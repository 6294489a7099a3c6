import "./builder.css";
import { type ReactNode, useState } from "react";
import { useParams } from "wouter";
import type { Examined } from "../../../src/authoring/drafts.ts";
import { isRecord } from "../../../src/base/input-limits.ts";
import { useApi, useCatalog } from "../api.ts";
import { type Base, loadDraft } from "../editing/use-draft.ts";
import { Page } from "../ui/page.tsx";
import { Loaded, Note } from "../ui/states.tsx";
import { Builder } from "./builder.tsx";
import type { Department } from "./team-edits.ts";

const isText = (value: unknown): boolean => typeof value === "string";

function isListOf(value: unknown, isItem: (item: unknown) => boolean): boolean {
  return value === undefined || (Array.isArray(value) && value.every(isItem));
}

function isStep(step: unknown): boolean {
  return isRecord(step) && isText(step.id) && isListOf(step.depends_on, isText) && isListOf(step.steps, isStep);
}

/** Other errors can be mended on the canvas. */
function isDrawable(definition: Examined["definition"]): definition is Department {
  const { members = null, topology, orchestration } = (definition ?? {}) as Partial<Department>;
  return (
    isListOf(members, (member) => isRecord(member) && isText(member.alias) && isText(member.agent)) &&
    isListOf(topology?.edges, (edge) => isListOf(edge, isText)) &&
    isListOf(orchestration?.steps, isStep)
  );
}

function WithCatalog({ name, loaded }: { name: string; loaded: Base<Department> }): ReactNode {
  return <Loaded query={useCatalog()}>{(catalog) => <Builder name={name} loaded={loaded} catalog={catalog} />}</Loaded>;
}

function Saved({ name }: { name: string }): ReactNode {
  const query = useApi("GET /departments/{name}", { name });
  const { definition = null, version = null } = query.data ?? {};
  if (isDrawable(definition)) return <WithCatalog name={name} loaded={{ definition, version }} />;
  return (
    <Page title={name}>
      <Loaded query={query}>
        {({ file, text, problems }) => (
          <>
            <p>
              This department cannot be drawn. Mend <code>{file}</code> in an editor, then come back.
            </p>
            {problems.map(({ line, message, remedy }) => (
              <Note key={`${line} ${message}`} tone="bad">{`Line ${line}: ${message} ${remedy}`}</Note>
            ))}
            <pre>{text}</pre>
          </>
        )}
      </Loaded>
    </Page>
  );
}

function Opened({ name }: { name: string }): ReactNode {
  const [kept] = useState(() => loadDraft<Department>("department", name)?.base);
  return kept?.version === null ? <WithCatalog name={name} loaded={kept} /> : <Saved name={name} />;
}

export default function BuilderPage(): ReactNode {
  const { name } = useParams<{ name: string }>();
  return <Opened key={name} name={name} />;
}
