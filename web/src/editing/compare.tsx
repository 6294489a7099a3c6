import { type ReactNode, useState } from "react";
import { nameItem } from "../../../src/authoring/rewrite/renames.ts";
import { Button } from "../ui/buttons.tsx";
import { Note } from "../ui/states.tsx";
import { readTypo } from "../ui/typos.ts";
import { DiscardButton } from "./discard.tsx";
import { labelPath } from "./labels.ts";
import { type Difference, mergeDefinitions } from "./model/merge.ts";
import type { Base, Definition } from "./model/store.ts";
import { type Path, valueAt } from "./paths.ts";
import type { Session } from "./use-draft.ts";

type Place = Difference["place"];

function locate(place: Place, definition: Definition): Path {
  const path: Path = [];
  for (const key of place) {
    const list = [valueAt(definition, path)].flat();
    path.push(typeof key === "string" ? key : list.findIndex((item) => nameItem(item) === key.item));
  }
  return path;
}

function Shown({ value }: { value: unknown }): ReactNode {
  if (value === undefined) return <p className="muted">Not set</p>;
  return (
    <p className="verbatim mono">{typeof value === "string" ? (readTypo(value) ?? value) : JSON.stringify(value)}</p>
  );
}

/** The body and the buttons of the review while the file has changed on disk. */
export function useComparison(draft: Session): { body: ReactNode; actions: ReactNode } | undefined {
  const { model, state, label } = draft;
  const [taken, setTaken] = useState<Record<string, boolean>>({});
  if (state.conflict !== "changed") return undefined;
  const seen = state.disk as Base;
  const { base, value } = state.step;
  const { differences } = mergeDefinitions({ base: base.definition, mine: value, theirs: seen.definition });
  // A choice holds only for the version that it was made on.
  const getKey = (place: Place): string => JSON.stringify([seen.version, place]);
  const name = ({ place, theirs }: Difference): string => {
    const holder =
      theirs === undefined ? (locate(place, value).includes(-1) ? base.definition : value) : seen.definition;
    return labelPath(locate(place, holder), holder, label);
  };
  const clashes = differences.filter(({ isClash }) => isClash);
  const others = differences.filter(({ isClash }) => !isClash);
  const body = (
    <>
      <Note tone="warning">
        <strong>The file has changed on disk since you began.</strong> Your edits are not saved yet.{" "}
        {clashes.length === 0
          ? "Those changes do not clash with yours."
          : "Choose where those changes clash with yours."}
      </Note>
      {clashes.map((clash) => {
        const key = getKey(clash.place);
        return (
          <fieldset key={key} className="clash">
            <legend>{name(clash)}</legend>
            <div className="columns">
              {[false, true].map((isTheirs) => (
                <label key={String(isTheirs)} className="outlined">
                  <input
                    type="radio"
                    name={key}
                    checked={taken[key] === isTheirs}
                    onChange={() => setTaken({ ...taken, [key]: isTheirs })}
                  />
                  <div className="grow">
                    <strong>{isTheirs ? "On disk" : "Yours"}</strong>
                    <Shown value={isTheirs ? clash.theirs : clash.mine} />
                  </div>
                </label>
              ))}
            </div>
          </fieldset>
        );
      })}
      {others.length > 0 && (
        <section className="stack tight">
          <h3>Changed on disk, and kept</h3>
          <ul className="plain stack tight">
            {others.map((one) => (
              <li key={getKey(one.place)}>
                {name(one)}
                <Shown value={one.theirs} />
              </li>
            ))}
          </ul>
        </section>
      )}
    </>
  );
  const actions = (
    <>
      <DiscardButton draft={draft} label="Load the version on disk" />
      <Button
        label="Keep both"
        className="primary"
        disabled={clashes.some(({ place }) => taken[getKey(place)] === undefined)}
        onClick={() => model.merge(seen, (place) => taken[getKey(place)] === true)}
      />
    </>
  );
  return { body, actions };
}
