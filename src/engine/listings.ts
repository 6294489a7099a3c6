import type { Catalog } from "../definitions/catalog.ts";
import { findNamed } from "../definitions/parse/discover.ts";
import { agentCaller } from "../journal/access-store.ts";
import type { AccessStore } from "../store/access.ts";
import { digestTeam, isAnotherTeam } from "./team-identity.ts";

// Access is given by name, and a name can pass to another team. So the store keeps what each name with access last
// stood for, and whether it has been seen missing since. Nothing is taken away while a name is only missing: the
// same team may come back, as after a look at another branch.

export interface ForgottenAccess {
  exposure: boolean;
  /** Those to it, with their tokens, and those that it held. */
  grants: number;
}

/** Takes away all the access that a later team of this name would otherwise inherit. */
export async function removeAccess(access: AccessStore, name: string): Promise<ForgottenAccess> {
  const exposure = (await access.exposure(name)) !== undefined;
  if (exposure) await access.hide(name);
  const grants = [...(await access.grants({ target: name })), ...(await access.grants({ caller: agentCaller(name) }))];
  for (const grant of grants) await access.revoke(grant);
  const identity = await access.identity(agentCaller(name));
  if (identity) await access.saveIdentity({ ...identity, requests_per_minute: null, max_daily_usd: null });
  await access.deleteListing(name);
  return { exposure, grants: grants.length };
}

export const describeReuse = (name: string): string =>
  `Another team has the name "${name}", so its exposure and grants are gone.\nIf it is meant to have them, expose and grant it again.`;

export const warnOfReuse = (name: string): void => process.emitWarning(describeReuse(name), "DeptAccess");

/**
 * Call before `catalog` is used. `missed` are the names whose files were gone for a while before it was read.
 * Gives the names that have passed to another team, and have lost their access.
 */
export async function reconcileListings(
  access: AccessStore,
  catalog: Catalog,
  missed = new Set<string>(),
): Promise<string[]> {
  // Definitions given as objects, or a folder that is no project, say nothing of what the project holds.
  const { dir, files } = catalog;
  if (dir === undefined || (files.size === 0 && findNamed(dir, ["dept"]).length === 0)) return [];
  const reused: string[] = [];
  for (const stored of await access.listings()) {
    const { name } = stored;
    const kind = files.get(name)?.kind;
    const known = { ...stored, is_missing: stored.is_missing || !kind || missed.has(name) };
    const digest = digestTeam(catalog, name);
    if (kind && ((known.kind ?? kind) !== kind || (digest && isAnotherTeam(known, digest)))) {
      const { exposure, grants } = await removeAccess(access, name);
      if (exposure || grants > 0) reused.push(name);
    } else if (kind && digest) {
      if (stored.is_missing || digest !== stored.digest)
        await access.saveListing({ name, kind, digest, is_missing: false });
    } else if (known.is_missing !== stored.is_missing) {
      await access.saveListing(known);
    }
  }
  return reused;
}
