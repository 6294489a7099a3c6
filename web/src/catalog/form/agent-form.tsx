import "./agent-form.css";
import { useQuery } from "@tanstack/react-query";
import { type ReactNode, useState } from "react";
import schemaUrl from "../../../../schemas/agent.json?url";
import type { WrittenAgent } from "../../../../src/kits/index.ts";
import { DraftEditor } from "../../editing/draft-editor.tsx";
import { valueAt } from "../../editing/paths.ts";
import { ProblemCount } from "../../editing/problem-count.tsx";
import { ProblemText } from "../../editing/problem-text.tsx";
import { revealField } from "../../editing/reveal.ts";
import { SaveBar } from "../../editing/save-bar.tsx";
import type { Draft } from "../../editing/use-draft.ts";
import { chooseTone } from "../../ui/problems.tsx";
import { Loaded, Note } from "../../ui/states.tsx";
import { type Binding, listOtherProblems } from "./binding.ts";
import { FormContext } from "./context.ts";
import { createLabeller } from "./labels.ts";
import { allowsKey, findPlace, isMark } from "./places.ts";
import type { Schema } from "./schema.ts";
import { bindProperty, SchemaField } from "./schema-field.tsx";
import { listSections, type Section } from "./sections.ts";
import { WIDGETS } from "./widgets.tsx";

async function fetchSchema(): Promise<Schema> {
  const response = await fetch(schemaUrl);
  if (!response.ok) throw new Error("The form could not be loaded.\nReload the page.");
  return response.json();
}

function Fold({ section, root }: { section: Section; root: Binding & { schema: Schema } }): ReactNode {
  const { title, about, keys, isBasic } = section;
  const fields = keys.map((key) => bindProperty(root, key));
  const [startsOpen] = useState(isBasic || fields.some(({ value }) => value !== undefined));
  return (
    <details className="card form-section" open={startsOpen}>
      <summary>
        <h2>{title}</h2>
        <span className="grow small muted">{about}</span>
        <ProblemCount problems={fields.flatMap(({ problems }) => problems)} />
      </summary>
      <div className="form-fields">
        {fields.map((field) => (
          <SchemaField key={field.path.join()} {...field} isBare={field.label === title} />
        ))}
      </div>
    </details>
  );
}

/** The keys that apply where the agent runs, and any other that its file has. */
function Sections({ draft, schema }: { draft: Draft<WrittenAgent>; schema: Schema }): ReactNode {
  const { value, problems, set } = draft;
  const place = findPlace(value);
  // A remote agent's approval is offered under `remote`.
  const isOffered = (key: string): boolean => allowsKey(place, key) && !(place === "elsewhere" && key === "approval");
  const isShown = (key: string): boolean => isOffered(key) || valueAt(value, [key]) !== undefined;
  const sections = listSections(schema).map((section) => ({ ...section, keys: section.keys.filter(isShown) }));
  const shown = sections.flatMap(({ keys }) => keys);
  // The key that says where the agent runs must outlast its field being emptied.
  const required = shown.filter((key) => isMark(key) && isOffered(key));
  const root = { path: [], value, problems, onChange: set, schema: { ...schema, required } };
  return (
    <>
      {listOtherProblems(root, shown).map((problem) => (
        <Note key={`${problem.path} ${problem.message}`} tone={chooseTone(problem)}>
          <ProblemText draft={draft} problem={problem} onShow={revealField} />
        </Note>
      ))}
      {sections.map((section) => section.keys.length > 0 && <Fold key={section.title} section={section} root={root} />)}
    </>
  );
}

export function AgentForm({ name }: { name: string }): ReactNode {
  const query = useQuery({ queryKey: [schemaUrl], queryFn: fetchSchema, staleTime: Number.POSITIVE_INFINITY });
  return (
    <Loaded query={query}>
      {(schema) => (
        <DraftEditor<WrittenAgent> kind="agent" name={name} label={createLabeller(schema)}>
          {(draft) => (
            <div className="stack agent-form">
              <FormContext value={{ draft, slug: name, widgets: WIDGETS }}>
                <Sections draft={draft} schema={schema} />
              </FormContext>
              <SaveBar draft={draft} />
            </div>
          )}
        </DraftEditor>
      )}
    </Loaded>
  );
}
