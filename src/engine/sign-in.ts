import { DeptError, refuse } from "../base/errors.ts";
import { sha256 } from "../base/hash.ts";
import { plural } from "../base/text.ts";
import { getSignInKey } from "../definitions/compile/sign-in.ts";
import { getOAuthSettings, listSlotVariables, needsPerson, type OwnedSlot } from "../definitions/compile/slots.ts";
import type { Decision, Via } from "../journal/events.ts";
import type { Pending } from "../journal/values.ts";
import { type Authorization, finishAuthorization, startAuthorization } from "../net/oauth/authorize.ts";
import { findSignInCause, getAccessToken } from "../net/oauth/tokens.ts";
import type { Grant } from "../net/oauth/vault.ts";
import { TokenFailure } from "../net/token-errors.ts";
import { wakeRun } from "./decide.ts";
import { findRun, type Run } from "./handle.ts";
import type { Worker } from "./worker.ts";

const STATE_LIFE_MS = 15 * 60_000;

/** A sign-in that a person has begun. Any process can finish it, once. */
interface Begun extends Authorization {
  id: string;
  by: string;
}

export interface SignInStatus {
  agent: string;
  slot: string;
  status: "signed_in" | "needs_sign_in" | "client_credentials";
  /** Why it needs a sign-in or will, or why a run still waits in spite of one. */
  note?: string;
  by?: string;
  signed_in_at?: string;
  scopes: string[];
  hosts: string[];
  /** The variables that hold its client's id and secret. */
  client_keys: string[];
  /** For `dept connect`. */
  redirect_uri?: string;
}

function toDeptError(error: unknown): never {
  if (!(error instanceof TokenFailure)) throw error;
  const remedy = error.isFinal ? "Check the slot's oauth settings and its client's secret." : "Try again.";
  throw new DeptError("unavailable", error.message, remedy);
}

function describeEnd({ refreshToken, expiresAt }: Grant): string | undefined {
  if (refreshToken || expiresAt === undefined) return undefined;
  return `The service gave no refresh token, so this ends at ${new Date(expiresAt).toISOString()}. It may want the scope offline_access, or access_type: offline in authorize_params.`;
}

/** A sign-in is made on the terms of the files, so it does not serve a run that began under others. */
function describeStranded(waiting: Pending[], id: string): string | undefined {
  const [run, ...others] = new Set(waiting.filter(({ sign_in }) => sign_in?.id !== id).map(({ run_id }) => run_id));
  if (!run) return undefined;
  const more =
    others.length > 0 ? ` The same holds for ${plural(others.length, "other run")}, which \`dept pending\` lists.` : "";
  return `${run} began before this slot changed, and still waits. Move it to today's files with \`dept resume ${run} --repin\`.${more}`;
}

/** Asks no service. With no worker there is no store, and so no sign-in. */
export async function readStatus(worker: Worker | undefined, owned: OwnedSlot): Promise<SignInStatus> {
  const { id, agent, slot } = getSignInKey(owned);
  const { scopes = [], redirect_uri } = getOAuthSettings(owned);
  const client_keys = listSlotVariables(owned).map(({ name }) => name);
  const terms = { agent, slot, scopes, hosts: owned.allowed_hosts ?? [], client_keys, redirect_uri };
  if (!needsPerson(owned)) return { ...terms, status: "client_credentials" };
  const row = await worker?.store.signIns.get(id);
  const grant = worker?.vault.open(row);
  const isLasting = grant && !grant.revoked && Date.now() < (grant.expiresAt ?? Number.POSITIVE_INFINITY);
  const pendings = (await worker?.store.pendings({})) ?? [];
  const waiting = pendings.filter(({ sign_in }) => sign_in?.agent === agent && sign_in.slot === slot);
  const awaited = waiting.find(({ sign_in }) => sign_in?.id === id);
  const cause = awaited?.rule ?? (isLasting ? undefined : findSignInCause(row, grant));
  if (cause || !grant?.signedIn) return { ...terms, status: "needs_sign_in", note: cause };
  const { at, by } = grant.signedIn;
  const granted = grant.scope?.split(/[ ,]+/).filter(Boolean) ?? scopes;
  return {
    ...terms,
    status: "signed_in",
    note: [describeEnd(grant), describeStranded(waiting, id)].filter(Boolean).join(" ") || undefined,
    by,
    signed_in_at: new Date(at).toISOString(),
    scopes: granted,
  };
}

/** Gives the page to send the person to, and the state that the service will send back to `redirectUri`. */
export async function beginSignIn({ project, store, vault }: Worker, slot: OwnedSlot, redirectUri: string, by: string) {
  if (!needsPerson(slot))
    refuse(`The slot "${slot.ref}" uses client credentials, so nobody signs in.`, "Set its client's variables.");
  const { url, state, authorization } = await startAuthorization(project.openAccount(vault, slot), redirectUri).catch(
    toDeptError,
  );
  const begun: Begun = { ...authorization, id: getSignInKey(slot).id, by };
  await store.signIns.addState(sha256(state), project.seal.encrypt(JSON.stringify(begun)), STATE_LIFE_MS);
  return { url, state };
}

/** A run that opens its pending after this has looked finds the sign-in by itself. */
async function wakeWaitingRuns(worker: Worker, id: string, who: Pick<Decision, "by" | "via">): Promise<Run[]> {
  const waiting = (await worker.store.pendings({})).filter(({ sign_in }) => sign_in?.id === id);
  for (const pending of waiting)
    await worker.store.decide(pending.id, { verdict: "signed_in", ...who, at: new Date().toISOString() });
  const runs: Run[] = [];
  for (const run of new Set(waiting.map(({ run_id }) => run_id)))
    runs.push(await wakeRun(worker, await findRun(worker, run)));
  return runs;
}

/** `query` is what the service sent the browser back with. Every run that waited for this sign-in goes on. */
export async function finishSignIn(worker: Worker, query: string, by: string, via: Via) {
  const { project, store, vault } = worker;
  const answer = new URLSearchParams(query);
  const sealed = await store.signIns.takeState(sha256(answer.get("state") ?? ""));
  const begun: Begun | undefined = JSON.parse((sealed && project.seal.decrypt(sealed)) || "null");
  if (begun?.by !== by) {
    throw new DeptError(
      "conflict",
      "This sign-in is over, or somebody else began it.",
      `Begin a new one, and finish it in ${STATE_LIFE_MS / 60_000} minutes.`,
    );
  }
  const slot = project.slots.find((one) => one.oauth && getSignInKey(one).id === begun.id);
  if (!slot) throw new DeptError("conflict", "The slot has changed since this sign-in began.", "Sign in again.");
  await finishAuthorization(project.openAccount(vault, slot), begun, answer, by).catch(toDeptError);
  const runs = await wakeWaitingRuns(worker, begun.id, { by, via });
  return { ...(await readStatus(worker, slot)), runs };
}

/** Gets a new token by the client's credentials, to show that they work. */
export async function tryClientCredentials({ project, vault }: Worker, slot: OwnedSlot): Promise<void> {
  const known = await vault.read(getSignInKey(slot).id);
  await getAccessToken(project.openAccount(vault, slot), new AbortController().signal, known?.accessToken).catch(
    toDeptError,
  );
}
