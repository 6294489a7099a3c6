import { findSlot } from "../../authoring/agent-secrets.ts";
import { DeptError, refuse } from "../../base/errors.ts";
import type { OwnedSlot } from "../../definitions/compile/slots.ts";
import { ADMINS, OPERATOR_ONLY, READERS } from "../principal.ts";
import { allow, type Scope, type View } from "../scopes/scope.ts";

export type { SignInStatus } from "../../engine/sign-in.ts";

const load = () => import("../../engine/sign-in.ts");

/** A sign-in chooses the account that an agent acts as in every run, so it takes an admin. */
export function bindSignIns<V extends View>(scope: Scope<V>) {
  const { worker, name } = scope;

  async function findOAuthSlot(agent: string, ref: string): Promise<OwnedSlot> {
    await worker.refresh();
    const slot = findSlot(worker.project, agent, ref);
    if (!slot.oauth)
      refuse(`The slot "${ref}" of ${agent} has no oauth.`, "Add it there, or store a key with `dept secret set`.");
    return slot;
  }

  return {
    list: allow(scope, READERS, async (agent?: string) => {
      await worker.refresh();
      const { readStatus } = await load();
      const slots = worker.project.slots.filter(({ oauth, owner }) => oauth && owner === (agent ?? owner));
      return Promise.all(slots.map((slot) => readStatus(worker, slot)));
    }),

    get: allow(scope, READERS, async (agent: string, ref: string) =>
      (await load()).readStatus(worker, await findOAuthSlot(agent, ref)),
    ),

    begin: allow(scope, ADMINS, async (agent: string, ref: string, redirectUri: string) =>
      (await load()).beginSignIn(worker, await findOAuthSlot(agent, ref), redirectUri, name),
    ),

    /** Only whoever began a sign-in can finish it. */
    finish: allow(scope, ADMINS, async (query: string) => {
      await worker.refresh();
      const { runs, ...status } = await (await load()).finishSignIn(worker, query, name, scope.via);
      return { ...status, runs: runs.map(scope.show.run) };
    }),

    tryClient: allow(scope, OPERATOR_ONLY, async (agent: string, ref: string) =>
      (await load()).tryClientCredentials(worker, await findOAuthSlot(agent, ref)),
    ),

    /** The slot need not be in the files any longer. */
    forget: allow(scope, ADMINS, async (agent: string, ref: string) => {
      if ((await worker.store.signIns.remove(agent.normalize(), ref)) > 0) return;
      throw new DeptError("not_found", `No tokens are stored for that slot of ${agent}.`, "See `dept secret list`.");
    }),
  };
}
