import { DeptError, refuse } from "../../base/errors.ts";
import { refuseBadSettings } from "../../definitions/catalog.ts";
import type { Project } from "../../engine/project.ts";
import { forgetSecrets, storeSecret } from "../../engine/stored-secrets.ts";
import type { Worker } from "../../engine/worker.ts";
import { findKeyWarning } from "../agent-secrets.ts";
import { refuseReservedSecret } from "../reserved-triggers.ts";
import { type KeyStatus, listKeys, type ProjectKey } from "./listing.ts";
import { type KeyForm, readPastedKey } from "./pasted.ts";

const findKey = (project: Project, name: string): ProjectKey | undefined =>
  listKeys(project).find(({ status }) => status.name === name);

/** The name is not repeated, in case the key was given in its place. */
function requireKey(project: Project, name: string): ProjectKey {
  const key = findKey(project, name);
  if (key) return key;
  throw new DeptError("not_found", "No saved file names a key so.", "Save the agent that uses it first.");
}

function describeForm(project: Project, { status: { name, kind, hosts, form }, readers }: ProjectKey): KeyForm {
  return {
    name,
    others: project.neededKeys.map((other) => other.name),
    keepsScheme: form === "header" || readers.some(({ auth_scheme, oauth }) => auth_scheme === "header" && !oauth),
    isFreeText: form === "login" || kind === "trigger" || (kind === "agent" && hosts.length === 0),
  };
}

/** Gives how the key stands once this process has taken it up. The others find it in the store. */
export async function storeKey(
  worker: Worker,
  name: string,
  pasted: string,
  editors: string[],
): Promise<KeyStatus & { warning?: string }> {
  await worker.refresh();
  const { project, store } = worker;
  // Settings that cannot be read may lock the key, or send it elsewhere.
  refuseBadSettings(project.catalog);
  const key = requireKey(project, name);
  if (key.status.locked) {
    const remedy = "Whoever runs the server can set it in the environment or in .env.";
    throw new DeptError("forbidden", `${name} cannot be stored. ${key.status.locked}`, remedy);
  }
  refuseReservedSecret(project.catalog, name, editors);
  const value = readPastedKey(pasted, describeForm(project, key));
  if (key.status.form === "login" && !value.includes(":"))
    refuse(
      "This service takes a user and a password.",
      "Write user:password. If it gave you only a key, put a colon after that.",
    );
  await storeSecret(project.host.dir, store.secrets, project.seal, key.slot, value);
  await worker.refresh();
  return { ...requireKey(worker.project, name).status, warning: findKeyWarning(project, await store.secrets.list()) };
}

/** Gives how the key stands afterwards, or null if it is no longer listed. */
export async function removeKey(worker: Worker, name: string): Promise<KeyStatus | null> {
  await worker.refresh();
  const { owner = "", ref } = requireKey(worker.project, name).slot;
  if ((await forgetSecrets(worker.project.host.dir, worker.store.secrets, owner, ref)) === 0) {
    const remedy = "A value in the environment or in .env is changed there.";
    throw new DeptError("not_found", `Nothing is stored for ${name}.`, remedy);
  }
  await worker.refresh();
  return findKey(worker.project, name)?.status ?? null;
}
