import type { ReactNode } from "react";
import { type Path, problemsUnder, valueAt, withValue } from "../../editing/paths.ts";
import type { Draft } from "../../editing/use-draft.ts";
import { Select, TextField } from "../../ui/fields.tsx";
import { DeclaredSelect } from "./declared.tsx";
import { Approval } from "./gates.tsx";
import {
  AddButton,
  Flag,
  listIn,
  type Manifest,
  OtherProblems,
  orNone,
  type PartProps,
  RemoveButton,
  type Section,
  SlotSelect,
} from "./parts.tsx";

/** A bare name at `at` is short for {name}. Fields see the long form, and the file keeps the short one while it can. */
function longhand(draft: Draft<Manifest>, at: Path): Draft<Manifest> {
  return {
    ...draft,
    bind<Value>(...path: Path) {
      const whole = draft.bind<unknown>(...at);
      const long = typeof whole.value === "string" ? { name: whole.value } : whole.value;
      const within = path.slice(at.length);
      const onChange = (value: Value | undefined): void => {
        const { name = "", ...rest } = withValue(long, within, value) as { name?: string };
        whole.onChange(Object.keys(rest).length > 0 ? { name, ...rest } : name);
      };
      return {
        value: valueAt(long, within) as Value | undefined,
        onChange,
        problems: problemsUnder(draft.problems, path),
      };
    },
  };
}

interface ListProps extends PartProps {
  noun: string;
  Item(props: PartProps): ReactNode;
}

function NamedList({ draft, at, noun, Item }: ListProps): ReactNode {
  const { value, onChange } = draft.bind<unknown[]>(...at);
  const items = listIn(value);
  return (
    <div className="stack">
      {items.map((_item, index) => (
        <fieldset key={index} className="item slot" aria-label={`${noun} ${index + 1}`}>
          <div className="stack grow">
            <Item draft={longhand(draft, [...at, index])} at={[...at, index]} />
          </div>
          <RemoveButton
            label={`Remove ${noun} ${index + 1}`}
            onClick={() => onChange(orNone(items.toSpliced(index, 1)))}
          />
        </fieldset>
      ))}
      <OtherProblems draft={draft} at={at} shown={Object.keys(items)} />
      <AddButton label={`Add an ${noun}`} onClick={() => onChange([...items, ""])} />
    </div>
  );
}

function McpTool({ draft, at }: PartProps): ReactNode {
  return (
    <>
      <TextField label="Its name on the server" spellCheck={false} {...draft.bind<string>(...at, "name")} />
      <Flag draft={draft} at={[...at, "read_only"]} label="It changes nothing, so it is retried freely" />
      <Approval draft={draft} at={[...at, "approval"]} unset="As for its server" />
      <OtherProblems draft={draft} at={at} shown={["name", "read_only", "approval"]} />
    </>
  );
}

function McpServer({ draft, at }: PartProps): ReactNode {
  const approvals = { "": "The default", human: "Always", none: "Never" };
  return (
    <>
      <div className="fields">
        <DeclaredSelect kind="mcp_servers" label="Server" none="Choose" {...draft.bind<string>(...at, "name")} />
        <Select
          label="Its calls need approval"
          options={Object.entries(approvals)}
          {...draft.bind<string>(...at, "approval")}
        />
        <SlotSelect draft={draft} at={[...at, "auth_ref"]} />
      </div>
      <p className="small muted">With no tool listed, it gets all that the server offers.</p>
      <NamedList draft={draft} at={[...at, "tools"]} noun="allowed tool" Item={McpTool} />
      <OtherProblems draft={draft} at={at} shown={["name", "approval", "auth_ref", "tools"]} />
    </>
  );
}

export const mcp: Section = {
  title: "MCP servers",
  about: "Tools from servers that dept.yaml declares.",
  keys: ["mcp_servers"],
  runs: ["here"],
  Fields: ({ draft }) => <NamedList draft={draft} at={["mcp_servers"]} noun="MCP server" Item={McpServer} />,
};
