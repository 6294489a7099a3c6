import type { ReactNode } from "react";
import type { Step } from "../../../src/definitions/schemas/orchestration.ts";
import { withValue } from "../editing/paths.ts";
import { Select, TextField } from "../ui/fields.tsx";
import type { Editor } from "./editor.ts";
import type { Place } from "./step-edits.ts";

type Props = Editor & { place: Place };

function findAgent({ team, catalog, place }: Props) {
  const slug = team.members.find(({ alias }) => alias === place.step.member)?.agent;
  return catalog.agents.find((agent) => agent.slug === slug);
}

export function findArguments(props: Props, tool = "") {
  return Object.entries(findAgent(props)?.tool_arguments ?? {}).find(([name]) => name === tool)?.[1];
}

export function describeToolInput(props: Props): string {
  const { known, required = [] } = findArguments(props, props.place.step.tool) ?? {};
  if (!known) return "A named value for each of the tool's arguments.";
  const names = known.map((name) => (required.includes(name) ? `${name} (required)` : name));
  return names.length > 0 ? `The tool takes: ${names.join(", ")}.` : "The tool takes none.";
}

/** Whether a member's step asks its model, or calls one of its tools. */
export function ToolChoice(props: Props): ReactNode {
  const { draft, team, place } = props;
  const { step, path } = place;
  const agent = findAgent(props);
  const names = agent && !agent.remote && !agent.coding_agent ? agent.tools : [];
  if (names.length === 0 && step.tool === undefined) return null;

  const choose = (name: string | undefined): void => {
    const { tool: _tool, prompt: _prompt, files: _files, ...kept } = step;
    const required = findArguments(props, name)?.required ?? [];
    const blanks = required.length > 0 && { input: Object.fromEntries(required.map((one) => [one, ""])) };
    const next: Step = name ? { ...kept, tool: name.replace("*", ""), ...(step.input === undefined && blanks) } : kept;
    draft.set(withValue(team, path, next));
  };
  // Only an MCP server knows its tools, so one of a server that is listed whole is typed.
  const pattern = names.find((name) => name.endsWith("*") && step.tool?.startsWith(name.slice(0, -1)));
  const prefix = pattern?.slice(0, -1) ?? "";
  const { problems, onChange } = draft.bind<string>(...path, "tool");
  return (
    <>
      <Select
        label="Does"
        path={[...path, "tool"]}
        hint={step.tool !== undefined && "No model is asked. The tool's result is the step's output."}
        options={[["", "Ask its model"], ...names.map((name) => [name, `Call ${name.replace("*", "…")}`] as const)]}
        value={pattern ?? step.tool}
        problems={pattern ? undefined : problems}
        onChange={choose}
      />
      {pattern && (
        <TextField
          label="Tool"
          hint="Its name on the server."
          value={step.tool?.slice(prefix.length)}
          problems={problems}
          onChange={(name = "") => onChange(prefix + name)}
        />
      )}
    </>
  );
}
