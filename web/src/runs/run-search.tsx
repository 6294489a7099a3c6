import { LoaderCircle, Search, SlidersHorizontal, X } from "lucide-react";
import { type ReactNode, useEffect, useId, useState } from "react";
import { useApi, useCatalog } from "../api.ts";
import { Button } from "../ui/buttons.tsx";
import { Check, Form, Select, TextField } from "../ui/fields.tsx";
import { describeCaller } from "./owner.ts";
import { countFilters, type Filters, toDay } from "./run-filters.ts";
import { LOOKS } from "./status.tsx";

const TYPING_MS = 250;
const MAX_SEARCH_LENGTH = 500;
const LAST_DAY = "9999-12-31";
const STATUSES = ["working", "waiting", "completed", "degraded", "stopped", "failed", "canceled"] as const;

interface SearchProps {
  filters: Filters;
  isBusy: boolean;
  onChange(changes: Filters): void;
}

/** What is typed takes hold at a pause, or on Enter. */
function SearchBox({ filters, isBusy, onChange }: SearchProps): ReactNode {
  const [typed, setTyped] = useState<string>();
  const commit = (): void => {
    if (typed !== undefined) onChange({ search: typed });
    setTyped(undefined);
  };
  useEffect(() => {
    if (typed === undefined) return;
    const timer = setTimeout(commit, TYPING_MS);
    return () => clearTimeout(timer);
  });
  return (
    <Form className="search-box grow" onSubmit={commit}>
      {isBusy ? <LoaderCircle className="spin" /> : <Search />}
      <TextField
        label="Search runs"
        isBare
        type="search"
        placeholder="Search by name, order, email, id or any words"
        maxLength={MAX_SEARCH_LENGTH}
        spellCheck={false}
        autoCapitalize="none"
        value={typed ?? filters.search}
        onChange={(text = "") => setTyped(text)}
      />
    </Form>
  );
}

export function RunSearch(props: SearchProps): ReactNode {
  const { filters, onChange } = props;
  const id = useId();
  const count = countFilters(filters);
  const [isOpen, setOpen] = useState(false);
  const { departments = [], agents = [] } = useCatalog().data ?? {};
  const { callers = [] } = useApi("GET /run-callers", {}).data ?? {};
  const others = callers.filter((caller) => caller !== "operator");
  const edit = (key: keyof Filters) => ({
    value: filters[key],
    onChange: (value?: string) => onChange({ [key]: value }),
  });
  return (
    <search className="stack run-search">
      <div className="row">
        <SearchBox {...props} />
        <Button
          icon={SlidersHorizontal}
          label={count > 0 ? `Filters (${count})` : "Filters"}
          className="filters-button"
          aria-expanded={isOpen}
          aria-controls={id}
          onClick={() => setOpen(!isOpen)}
        />
      </div>
      <div id={id} className="stack run-filters" data-open={isOpen}>
        <div className="fields">
          <Select
            label="Team"
            {...edit("name")}
            options={[["", "Any"], ...[...departments, ...agents].map(({ slug }) => slug)]}
          />
          <Select
            label="Status"
            {...edit("status")}
            options={[["", "Any"], ...STATUSES.map((status) => [status, LOOKS[status].label] as const)]}
          />
          <Select
            label="Caller"
            {...edit("caller")}
            options={[
              ["", "Any"],
              ["operator", "Operator"],
              ...others.map((one) => [one, describeCaller(one)] as const),
            ]}
          />
          <TextField label="Since" type="date" max={LAST_DAY} {...edit("since")} value={toDay(filters.since)} />
          <TextField label="Until" type="date" max={LAST_DAY} {...edit("until")} value={toDay(filters.until)} />
        </div>
        <div className="row">
          <Check
            label="Include tests and evaluations"
            checked={filters.trials === "true"}
            onChange={(isOn) => onChange({ trials: isOn ? "true" : undefined })}
          />
          {filters.context && (
            <Button icon={X} label="Only one conversation" onClick={() => onChange({ context: undefined })} />
          )}
        </div>
      </div>
    </search>
  );
}
