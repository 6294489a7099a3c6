import { useMutation } from "@tanstack/react-query";
import { Play } from "lucide-react";
import { type ReactNode, useState } from "react";
import { useLocation } from "wouter";
import { TEMPLATE_REQUESTS } from "../../../src/authoring/start/templates.ts";
import { api, path, refresh } from "../api.ts";
import { Button, ButtonLink } from "../ui/buttons.tsx";
import { Form, TextField } from "../ui/fields.tsx";
import { ErrorNote } from "../ui/states.tsx";

const REQUESTS = new Map(Object.entries(TEMPLATE_REQUESTS));

export function TryStep({ team }: { team: string }): ReactNode {
  const [, navigate] = useLocation();
  const [input, setInput] = useState<string | undefined>(REQUESTS.get(team) ?? "Hello! What can you do?");
  const starting = useMutation({
    mutationFn: () => api("POST /runs", { body: { name: team, input: input ?? "" } }),
    onSuccess({ context_id }) {
      void refresh("/runs", "/overview");
      navigate(path`/chat/${team}/${context_id}`);
    },
  });
  return (
    <Form className="stack" onSubmit={starting.mutate}>
      <TextField label={`Your request to ${team}`} required value={input} onChange={setInput} />
      <ErrorNote error={starting.error} />
      <div className="row">
        <Button icon={Play} label="Run it" type="submit" className="primary" aria-disabled={starting.isPending} />
        {starting.error && <ButtonLink label="Open its chat" href={path`/chat/${team}`} />}
      </div>
    </Form>
  );
}
