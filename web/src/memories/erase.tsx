import { useMutation, useQuery } from "@tanstack/react-query";
import { type ReactNode, useState } from "react";
import { api, apiQuery, type Body, refresh } from "../api.ts";
import { closeToHeading } from "../ui/close-to.ts";
import { FormDialog } from "../ui/dialog.tsx";
import { Select } from "../ui/fields.tsx";
import { Loaded } from "../ui/states.tsx";
import { toast } from "../ui/toast.tsx";
import { type Memory, nameCaller, nameCustomer } from "./whose.ts";

export const countMemories = (count: number): string =>
  `${count.toLocaleString("en")} ${count === 1 ? "memory" : "memories"}`;

interface EraseProps {
  memory: Memory;
  onClose(): void;
}

interface ConfirmProps extends Pick<EraseProps, "onClose"> {
  title: string;
  filter: Body<"POST /memories/forget">;
  /** Unknown until the server has counted. */
  count?: number;
  children: ReactNode;
}

function Confirm({ title, filter, count, onClose, children }: ConfirmProps): ReactNode {
  const erase = useMutation({
    mutationFn: () => api("POST /memories/forget", { body: filter }),
    onSettled: () => void refresh("/memories"),
    onSuccess({ erased }) {
      toast(erased > 0 ? `Erased ${countMemories(erased)}.` : "Nothing was left to erase.");
      closeToHeading(onClose);
    },
  });
  return (
    <FormDialog
      title={title}
      confirm={count === undefined ? "Erase" : `Erase ${countMemories(count)}`}
      back="Cancel"
      isDanger
      isReady={count !== undefined}
      request={erase}
      onSubmit={erase.mutate}
      onClose={onClose}
    >
      {children}
      <p className="muted">This cannot be undone. What people and models said in past runs stays in those runs.</p>
    </FormDialog>
  );
}

export function EraseOne({ memory, onClose }: EraseProps): ReactNode {
  return (
    <Confirm title="Erase this memory?" filter={{ ids: [memory.id] }} count={1} onClose={onClose}>
      <p className="verbatim outlined quoted">{memory.text}</p>
    </Confirm>
  );
}

/** Two callers may use one id for different people, so the wider erasure is a choice, and both say whose go. */
export function EraseCustomer({ memory: { agent, caller, vars }, onClose }: EraseProps): ReactNode {
  const [reach, setReach] = useState<string>();
  const query = useQuery({ ...apiQuery("GET /memories/counts", { query: { vars: JSON.stringify(vars) } }), gcTime: 0 });
  const all = query.data?.counts ?? [];
  const here = all.filter((one) => one.agent === agent && one.caller === (caller ?? one.caller));
  const chosen = reach ? all : here;
  const sum = (counts: typeof all): number => counts.reduce((total, { count }) => total + count, 0);
  return (
    <Confirm
      title={`Erase the memories of ${nameCustomer(vars)}?`}
      filter={reach ? { vars } : { vars, agent, caller: caller ?? undefined }}
      count={query.data && sum(chosen)}
      onClose={onClose}
    >
      {all.length > here.length && (
        <Select
          label="Which"
          value={reach}
          onChange={setReach}
          options={[
            ["", `Only those of ${agent}${caller ? ` for ${nameCaller(caller)}` : ""} (${sum(here)})`],
            ["everywhere", `Those of every agent and caller (${sum(all)})`],
          ]}
        />
      )}
      <Loaded query={query}>
        {() => (
          <ul className="reasons">
            {chosen.map((one) => (
              <li key={`${one.agent} ${one.caller}`}>
                <strong>{countMemories(one.count)}</strong> of {one.agent}, from the runs of {nameCaller(one.caller)}
              </li>
            ))}
          </ul>
        )}
      </Loaded>
    </Confirm>
  );
}
