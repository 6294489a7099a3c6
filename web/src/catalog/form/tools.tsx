import { ChevronDown, ChevronRight } from "lucide-react";
import { useState } from "react";
import { problemsUnder } from "../../editing/paths.ts";
import { Choices } from "../../ui/fields.tsx";
import {
  AddButton,
  bindList,
  listIn,
  OtherProblems,
  orNone,
  ProblemCount,
  RemoveButton,
  type Section,
  toolNamesIn,
} from "./parts.tsx";
import { Tool } from "./tool.tsx";

type Written = { name?: unknown; description?: unknown; action?: object } | null;

export const tools: Section = {
  title: "Tools",
  about: "All that it can do beside answering.",
  keys: ["tools", "must_call"],
  runs: ["here"],
  isBasic: true,
  Fields({ draft }) {
    const { value, onChange } = draft.bind<Written[]>("tools");
    const all = listIn(value);
    const [open, setOpen] = useState<number>();
    const add = (): void => {
      onChange([...all, { name: `tool_${all.length + 1}`, action: { type: "http" } }]);
      setOpen(all.length);
    };
    const remove = (index: number): void => {
      onChange(orNone(all.toSpliced(index, 1)));
      setOpen(undefined);
    };
    const names = toolNamesIn(draft);
    const mustCall = bindList(draft, "must_call");
    return (
      <>
        {all.map((tool, index) => {
          const name = String(tool?.name ?? "unnamed");
          const isOpen = open === index;
          return (
            <fieldset key={index} className="item tool" aria-label={`Tool ${index + 1}`}>
              <div className="row">
                <button
                  type="button"
                  className="grow"
                  aria-expanded={isOpen}
                  onClick={() => setOpen(isOpen ? undefined : index)}
                >
                  {isOpen ? <ChevronDown /> : <ChevronRight />}
                  <code>{name}</code>
                  <span className="grow muted">{String(tool?.description ?? "")}</span>
                  <ProblemCount problems={problemsUnder(draft.problems, ["tools", index])} />
                </button>
                <RemoveButton label={`Remove the tool ${name}`} onClick={() => remove(index)} />
              </div>
              {isOpen && <Tool draft={draft} at={["tools", index]} />}
            </fieldset>
          );
        })}
        <OtherProblems draft={draft} at={["tools"]} shown={Object.keys(all)} />
        <AddButton label="Add a tool" onClick={add} />
        {(names.length > 0 || mustCall.problems.length > 0) && (
          <Choices label="An answer counts only after a successful call of" options={names} {...mustCall} />
        )}
      </>
    );
  },
};
