import { DeptError, refuse, refuseErrors } from "../base/errors.ts";
import { suggest } from "../base/suggest.ts";
import { getSignInKey } from "../definitions/compile/sign-in.ts";
import { findSlotSecret, getConnectCommand, getStoredName, type OwnedSlot } from "../definitions/compile/slots.ts";
import type { Project } from "../engine/project.ts";
import type { SignInStatus } from "../engine/sign-in.ts";
import { forgetSecrets, storeSecret } from "../engine/stored-secrets.ts";

export function listSlots(project: Project, signIns: SignInStatus[]) {
  const { env } = project.catalog;
  return project.slots.map((slot) => ({
    agent: slot.owner,
    slot: slot.ref,
    source:
      signIns.find((one) => one.agent === slot.owner && one.slot === slot.ref)?.status ??
      (env[getStoredName(slot)] ? "stored" : findSlotSecret(slot, env) ? "variable" : "missing"),
    env: slot.env,
    hosts: slot.allowed_hosts ?? [],
  }));
}

export function findSlot(project: Project, agent: string, ref: string): OwnedSlot {
  const { files, problems } = project.catalog;
  const listed = files.get(agent.normalize());
  if (!listed) throw new DeptError("not_found", `There is no agent "${agent}".`, suggest(agent, [...files.keys()]));
  const own = project.slots.filter(({ owner }) => owner === listed.slug);
  const slot = own.find((one) => one.ref === ref);
  if (slot) return slot;
  refuseErrors(problems.filter(({ file }) => file === listed.file));
  const refs = own.map((one) => one.ref).join(", ");
  const remedy = refs ? `Its slots: ${refs}.` : `Add one to credential_slots in ${listed.file}.`;
  // The name is not repeated, in case the secret was typed in its place.
  throw new DeptError("not_found", `${agent} has no such credential slot.`, remedy);
}

export function setSecret(project: Project, slot: OwnedSlot, value: string): void {
  if (slot.oauth)
    refuse(`The slot "${slot.ref}" gets its tokens by OAuth.`, `Run \`${getConnectCommand(getSignInKey(slot))}\`.`);
  if (!value.trim()) refuse("The secret is empty.", "Type it when asked, or pipe it in.");
  storeSecret(project.host.dir, project.seal, slot, value.trim());
}

export function removeSecret({ host }: Project, agent: string, ref: string): void {
  if (forgetSecrets(host.dir, agent.normalize(), ref) > 0) return;
  throw new DeptError("not_found", `No secret is stored for that slot of ${agent}.`, "See `dept secret list`.");
}
