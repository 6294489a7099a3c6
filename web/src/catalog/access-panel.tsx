import "./access-panel.css";
import { useMutation } from "@tanstack/react-query";
import type { ReactNode } from "react";
import type { Exposure } from "../../../src/journal/access-store.ts";
import { api, path, refresh, useApi } from "../api.ts";
import { useMe } from "../session.ts";
import { Button } from "../ui/buttons.tsx";
import { Check } from "../ui/fields.tsx";
import { Badge, ErrorNote, Loaded, Note } from "../ui/states.tsx";
import { Callers } from "./callers.tsx";
import { Copyable } from "./copyable.tsx";

function ExposureCard({ name, exposure, base }: { name: string; exposure?: Exposure; base: string }): ReactNode {
  const { isAdmin } = useMe();
  const change = useMutation({
    mutationFn: (body: Omit<Exposure, "name"> | undefined) =>
      api(`${body ? "PUT" : "DELETE"} /exposure/{name}`, { name, body }),
    onSuccess: () => refresh("/exposure"),
  });
  const directReplies = (change.isPending && change.variables ? change.variables : exposure)?.direct_replies;
  return (
    <section className="card stack">
      <div className="row">
        <h2>Exposure</h2>
        <div className="grow" role="status">
          <Badge tone={exposure ? "good" : "neutral"}>{exposure ? "Exposed" : "Not exposed"}</Badge>
        </div>
        {isAdmin && (
          <Button
            label={exposure ? "Stop exposing" : "Expose"}
            className={exposure ? undefined : "primary"}
            onClick={() => change.mutate(exposure ? undefined : { direct_replies: false })}
          />
        )}
      </div>
      <p className="muted">
        {exposure
          ? "The callers below can reach it. Its card, with its name and its job, is public."
          : "No caller can reach it, not even one that is listed below."}
      </p>
      <ErrorNote error={change.error} />
      {exposure && (
        <>
          <Copyable label="Agent card" text={base + path`/a2a/${name}/.well-known/agent-card.json`} />
          <Copyable label="A2A" text={base + path`/a2a/${name}`} />
          <Copyable label="MCP" text={base + path`/mcp/${name}`} />
          <Copyable label={`Chat completions, with the model ${name}`} text={`${base}/v1`} />
          <Check
            label="Over A2A, give a simple reply as a message and not as a task"
            checked={directReplies === true}
            disabled={!isAdmin}
            onChange={(direct_replies) => change.mutate({ direct_replies })}
          />
        </>
      )}
    </section>
  );
}

/** Who may call an agent or a department from outside. It is kept in the store, and holds at once. */
export function AccessPanel({ name }: { name: string }): ReactNode {
  const exposures = useApi("GET /exposure", {});
  return (
    <div className="stack access">
      {!useMe().isAdmin && <Note tone="neutral">Only an admin can change who may call it.</Note>}
      <Loaded query={exposures}>
        {({ exposed, base_url }) => (
          <>
            <ExposureCard name={name} exposure={exposed.find((one) => one.name === name)} base={base_url} />
            <Callers name={name} />
          </>
        )}
      </Loaded>
    </div>
  );
}
