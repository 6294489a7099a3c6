import { DeptError } from "../../base/errors.ts";
import type { Team } from "../../definitions/compile/team.ts";
import { findFile, saveFile, type Upload } from "../../engine/files.ts";
import { EVERY_ROLE, STARTERS } from "../principal.ts";
import { allow, type Scope } from "../scopes/scope.ts";

/** A caller whose grants have all gone can neither store files nor read them. */
async function findOwner(scope: Scope): Promise<{ caller?: string; names?: string[] }> {
  const owner = await scope.narrow({});
  if (owner.names?.length !== 0) return owner;
  throw new DeptError("forbidden", `${scope.name} has no grant.`, "Ask whoever runs this server for one.");
}

async function admitTeam(scope: Scope, name: string): Promise<Team> {
  await scope.admit(name);
  return (await scope.loadTeam(name)).team;
}

export function bindFiles(scope: Scope) {
  const { worker } = scope;
  return {
    /**
     * `read` is called only once the upload is allowed. What the input rails of `team` redact is never stored, and a
     * caller that can call only one team need not name it.
     */
    upload: allow(scope, STARTERS, async (read: () => Promise<Upload>, team?: string) => {
      const { caller, names } = await findOwner(scope);
      const name = team ?? (names?.length === 1 ? names[0] : undefined);
      const reader = name === undefined ? undefined : await admitTeam(scope, name);
      return saveFile(worker, await read(), caller, reader);
    }),

    /** A file that a run was given or handed back. */
    read: allow(scope, EVERY_ROLE, async (id: string) => {
      const file = await findFile(worker.store, id, (await findOwner(scope)).caller);
      return { ...file, data: await worker.store.readFile(id) };
    }),
  };
}
