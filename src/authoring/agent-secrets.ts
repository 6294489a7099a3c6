import { DeptError, refuse, refuseErrors } from "../base/errors.ts";
import { suggest } from "../base/suggest.ts";
import { findSlotSecret, getStoredName, type OwnedSlot } from "../definitions/compile/slots.ts";
import type { Project } from "../engine/project.ts";
import { forgetSecrets, storeSecret } from "../engine/stored-secrets.ts";

/** A department has slots too, for its own rails. */
function listOwnedSlots({ catalog: { agents, departments } }: Project): (OwnedSlot & { owner: string })[] {
  return [...agents, ...departments].flatMap(([owner, { value }]) =>
    (value.credential_slots ?? []).map((slot) => ({ ...slot, owner })),
  );
}

export function listSlots(project: Project) {
  const { env } = project.catalog;
  return listOwnedSlots(project).map((slot) => ({
    agent: slot.owner,
    slot: slot.ref,
    source: env[getStoredName(slot)] ? "stored" : findSlotSecret(slot, env) ? "variable" : "missing",
    env: slot.env,
    hosts: slot.allowed_hosts ?? [],
  }));
}

export function findSlot(project: Project, agent: string, ref: string): OwnedSlot {
  const { files, problems } = project.catalog;
  const listed = files.get(agent.normalize());
  if (!listed) throw new DeptError("not_found", `There is no agent "${agent}".`, suggest(agent, [...files.keys()]));
  const own = listOwnedSlots(project).filter(({ owner }) => owner === listed.slug);
  const slot = own.find((one) => one.ref === ref);
  if (slot) return slot;
  refuseErrors(problems.filter(({ file }) => file === listed.file));
  const refs = own.map((one) => one.ref).join(", ");
  const remedy = refs ? `Its slots: ${refs}.` : `Add one to credential_slots in ${listed.file}.`;
  // The name is not repeated, in case the secret was typed in its place.
  throw new DeptError("not_found", `${agent} has no such credential slot.`, remedy);
}

export function setSecret(project: Project, slot: OwnedSlot, value: string): void {
  if (!value.trim()) refuse("The secret is empty.", "Type it when asked, or pipe it in.");
  storeSecret(project.host.dir, project.seal, slot, value.trim());
}

export function removeSecret({ host }: Project, agent: string, ref: string): void {
  if (forgetSecrets(host.dir, agent.normalize(), ref) > 0) return;
  throw new DeptError("not_found", `No secret is stored for that slot of ${agent}.`, "See `dept secret list`.");
}
