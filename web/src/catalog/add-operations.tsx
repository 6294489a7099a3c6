import { type ReactNode, useMemo, useState } from "react";
import type { ApiListing } from "../../../src/authoring/importing/openapi/listing.ts";
import { groupByTag, matchesSearch, toSearchText } from "../../../src/authoring/importing/operation-search.ts";
import { plural } from "../format.ts";
import { Button } from "../ui/buttons.tsx";
import { Check, Select, TextField } from "../ui/fields.tsx";
import { Badge } from "../ui/states.tsx";

const ROWS_AT_ONCE = 100;

interface OperationListProps {
  operations: ApiListing["operations"];
  chosen: string[];
  onChange(ids: string[]): void;
}

export function OperationList({ operations, chosen, onChange }: OperationListProps): ReactNode {
  const [search, setSearch] = useState<string>();
  const [tag, setTag] = useState<string>();
  const [isOnlyChosen, setOnlyChosen] = useState(false);
  const [rows, setRows] = useState(ROWS_AT_ONCE);
  const tags = useMemo(() => groupByTag(operations), [operations]);
  const ids = new Set(chosen);
  const found = operations.filter(
    (one) =>
      (!tag || one.tags.includes(tag)) &&
      (!isOnlyChosen || ids.has(one.id)) &&
      matchesSearch(toSearchText(one), search ?? ""),
  );
  const choose = (some: typeof operations, isOn: boolean): void => {
    for (const { id } of some) isOn ? ids.add(id) : ids.delete(id);
    onChange([...ids]);
  };
  return (
    <>
      <div className="api-fields">
        <TextField
          label="Search"
          type="search"
          placeholder="Such as: issue comment"
          value={search}
          onChange={setSearch}
        />
        <Select
          label="Tag"
          value={tag}
          options={[["", "Every tag"], ...tags.map(([name, { length }]) => [name, `${name} (${length})`] as const)]}
          onChange={setTag}
        />
      </div>
      <div className="row">
        <div className="grow">
          <Check
            label={`All ${plural(found.length, "operation")}${found.length < operations.length ? " found" : ""}`}
            checked={found.length > 0 && found.every(({ id }) => ids.has(id))}
            disabled={found.length === 0}
            onChange={(isOn) => choose(found, isOn)}
          />
        </div>
        <Check label="Only chosen" checked={isOnlyChosen} onChange={setOnlyChosen} />
      </div>
      <fieldset className="operations" aria-label="Operations">
        {found.slice(0, rows).map((one) => (
          <Check
            key={one.id}
            checked={ids.has(one.id)}
            onChange={(isOn) => choose([one], isOn)}
            label={
              <>
                <span className="grow">
                  {one.summary || one.id}
                  <span className="mono small muted">{one.summary ? `${one.id} · ${one.path}` : one.path}</span>
                </span>
                <Badge tone={one.method === "GET" || one.method === "HEAD" ? "neutral" : "warning"}>{one.method}</Badge>
              </>
            }
          />
        ))}
        {found.length === 0 && <p className="muted">No operation matches.</p>}
        {found.length > rows && <Button label="Show more" onClick={() => setRows(rows + ROWS_AT_ONCE)} />}
      </fieldset>
    </>
  );
}
