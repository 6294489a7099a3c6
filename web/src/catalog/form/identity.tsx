import { Select, TextField } from "../../ui/fields.tsx";
import { toast } from "../../ui/toast.tsx";
import { type Manifest, type Place, placeOf, type Section } from "./parts.tsx";

const PLACES = { here: "Here", elsewhere: "Elsewhere, over A2A", program: "As a coding agent" };
const ANYWHERE = ["$schema", "kind", "name", "description", "credential_slots", "guardrails", "output_schema"];
/** All that such a manifest may hold. Whoever runs the agent decides the rest. */
const KEPT = { elsewhere: ANYWHERE, program: [...ANYWHERE, "system_prompt", "workspace", "output_optional"] };
const FIRST = { elsewhere: { remote: { card_url: "" } }, program: { coding_agent: "" } };

function moved({ remote: _remote, coding_agent: _program, ...rest }: Manifest, to: Place): Manifest {
  if (to === "here") return rest;
  const lost = Object.keys(rest).filter((key) => !KEPT[to].includes(key));
  if (lost.length > 0) toast(`Such an agent has no ${lost.join(", ")}. Undo brings that back.`);
  const kept = Object.entries(rest).filter(([key]) => !lost.includes(key));
  return { ...Object.fromEntries(kept), ...FIRST[to] };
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
          options={Object.entries(PLACES)}
          value={placeOf(draft.value)}
          onChange={(to) => draft.set(moved(draft.value, to as Place))}
        />
      </div>
      <TextField label="Job" hint="It is the default role in a department." {...draft.bind<string>("description")} />
    </>
  ),
};
