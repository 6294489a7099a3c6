import type { ReactNode } from "react";
import { DECIDERS_HINT, NO_PEOPLE } from "../editing/deciders.ts";
import { type Path, withValue } from "../editing/paths.ts";
import { Check, Choices, ProblemLines } from "../ui/fields.tsx";
import type { Editor } from "./editor.ts";

/** Who may settle the step at a path, from the people and groups of dept.yaml. */
export function Deciders({ draft, team, catalog, at }: Editor & { at: Path }): ReactNode {
  const { people = [] } = catalog.declared;
  const by = draft.bind<string[]>(...at, "by");
  const self = draft.bind<boolean>(...at, "self");
  const choose = (chosen?: string[]): void =>
    chosen ? by.onChange(chosen) : draft.set(withValue(withValue(team, by.path, undefined), self.path, undefined));
  return (
    <div className="stack tight">
      <Choices
        label="Who may decide"
        hint={people.length > 0 ? DECIDERS_HINT : NO_PEOPLE}
        options={people}
        {...by}
        onChange={choose}
      />
      {(by.value ?? self.value) !== undefined && (
        <Check
          label="They may decide their own runs"
          checked={self.value === true}
          onChange={(isOn) => self.onChange(isOn || undefined)}
        />
      )}
      <ProblemLines problems={self.problems} />
    </div>
  );
}
