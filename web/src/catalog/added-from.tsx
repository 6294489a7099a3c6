import { type ReactNode, useState } from "react";
import { UPLOADED } from "../../../src/authoring/importing/uploaded.ts";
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
  const file = pin.path?.replace(/#[^#/]*$/, "");
  // A description is read only when its own file is named.
  const description = pin.commit
    ? `${pin.source}#${pin.ref ?? ""}:${file}`
    : [pin.source, file].filter(Boolean).join("/");
  const given = pin.api ? { source: description, as: pin.api.slug } : { source, as: name, path: pin.path };
  const isUploaded = pin.source === UPLOADED;
  const canUpdate = isAdmin && pin.format !== "mcp" && !(pin.api && !file && !pin.source.includes("://"));
  const update = canUpdate && <Button label="Update" onClick={() => setUpdating(true)} />;
  return (
    <>
      <Note tone="neutral" action={update}>
        Added from {isUploaded && "the uploaded file "}
        <code>{isUploaded ? file : source}</code>, pinned at <code>{(pin.commit ?? pin.sha256).slice(0, 12)}</code>.
      </Note>
      {isUpdating && (
        <AddAgents given={isUploaded ? { source: "", as: given.as } : given} onClose={() => setUpdating(false)} />
      )}
    </>
  );
}
