import { Play } from "lucide-react";
import type { ReactNode } from "react";
import { api, path, useApi } from "../api.ts";
import { KeyRow } from "../keys/key-row.tsx";
import { SignInRow } from "../keys/sign-in-row.tsx";
import { Button, ButtonLink } from "../ui/buttons.tsx";
import { Dialog } from "../ui/dialog.tsx";
import { Loaded } from "../ui/states.tsx";

/** Whether any of them lacks a key or a sign-in. They have been added, so a failure to find out is no error. */
export async function needsAccess(slugs: string[]): Promise<boolean> {
  const asking = Promise.all([api("GET /keys", {}), api("GET /sign-ins", {})]);
  const [{ keys = [] } = {}, { sign_ins = [] } = {}] = await asking.catch(() => []);
  const missing = keys.filter(({ kind, source }) => kind === "agent" && !source);
  const lacking = [
    ...missing.flatMap(({ used_by }) => used_by.map(({ name }) => name)),
    ...sign_ins.flatMap(({ agent, status }) => (status === "needs_sign_in" ? agent : [])),
  ];
  return lacking.some((name) => slugs.includes(name));
}

/** What the agents that were just added need before they can run. */
export function AddedAgents({ title, slugs, onClose }: { title: string; slugs: string[]; onClose(): void }): ReactNode {
  const listing = useApi("GET /keys", {});
  const signIns = useApi("GET /sign-ins", {}).data?.sign_ins.filter(({ agent }) => slugs.includes(agent)) ?? [];
  const actions = (
    <>
      {slugs.length === 1 && <ButtonLink icon={Play} label="Try it" href={path`/chat/${slugs[0] ?? ""}`} />}
      <Button label="Done" className="primary" onClick={onClose} />
    </>
  );
  return (
    <Dialog title={title} onClose={onClose} actions={actions}>
      <p>
        {slugs.length === 1 ? `${slugs[0]} needs` : "They need"} these to run. You can also set them later, under Keys.
      </p>
      <Loaded query={listing}>
        {({ keys }) => (
          <ul className="plain outlined key-rows">
            {keys
              .filter(({ kind, used_by }) => kind === "agent" && used_by.some(({ name }) => slugs.includes(name)))
              .filter(({ name }) => !signIns.some(({ client_keys }) => client_keys.includes(name)))
              .map((key) => (
                <KeyRow key={key.name} listed={key} />
              ))}
            {signIns.map((one) => (
              <SignInRow key={`${one.agent} ${one.slot}`} signIn={one} namesAgent={slugs.length > 1} />
            ))}
          </ul>
        )}
      </Loaded>
    </Dialog>
  );
}
