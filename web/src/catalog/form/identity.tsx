import { Select, TextField } from "../../ui/fields.tsx";
import { toast } from "../../ui/toast.tsx";
import type { Manifest, Section } from "./parts.tsx";

/** All that a remote agent's manifest may hold. Whoever runs it decides the rest. */
const REMOTE_KEYS = ["$schema", "kind", "name", "description", "credential_slots", "guardrails", "output_schema"];

function moved({ remote, ...rest }: Manifest): Manifest {
  if (remote) return rest;
  const lost = Object.keys(rest).filter((key) => !REMOTE_KEYS.includes(key));
  if (lost.length > 0) toast(`A remote agent has no ${lost.join(", ")}. Undo brings that back.`);
  const kept = Object.entries(rest).filter(([key]) => !lost.includes(key));
  return { ...Object.fromEntries(kept), remote: { card_url: "" } };
}

export const identity: Section = {
  title: "Agent",
  about: "What it is called, and its one job.",
  keys: ["name", "description"],
  isBasic: true,
  Fields: ({ draft, name }) => (
    <>
      <div className="fields">
        <TextField label="Name" placeholder={name} {...draft.bind<string>("name")} />
        <Select
          label="Runs"
          options={[
            ["", "Here"],
            ["elsewhere", "Elsewhere, over A2A"],
          ]}
          value={draft.value.remote ? "elsewhere" : undefined}
          onChange={() => draft.set(moved(draft.value))}
        />
      </div>
      <TextField label="Job" hint="It is the default role in a department." {...draft.bind<string>("description")} />
    </>
  ),
};
