import { type ReactNode, useState } from "react";
import { useApi } from "../api.ts";
import { useMe } from "../session.ts";
import { Button } from "../ui/buttons.tsx";
import { Note } from "../ui/states.tsx";
import { AddAgents } from "./add-agents.tsx";

/** Shows nothing for an agent that was written here. */
export function AddedFrom({ name }: { name: string }): ReactNode {
  const pin = useApi("GET /agents/{name}/source", { name }).data?.pin;
  const [isUpdating, setUpdating] = useState(false);
  const { isAdmin } = useMe();
  if (!pin) return null;
  const source = pin.ref ? `${pin.source}#${pin.ref}` : pin.source;
  const update = isAdmin && <Button label="Update" onClick={() => setUpdating(true)} />;
  return (
    <>
      <Note tone="neutral" action={update}>
        Added from <code>{source}</code>, pinned at <code>{(pin.commit ?? pin.sha256).slice(0, 12)}</code>.
      </Note>
      {isUpdating && <AddAgents given={{ source, as: name, path: pin.path }} onClose={() => setUpdating(false)} />}
    </>
  );
}
