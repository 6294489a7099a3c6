import { DeptError } from "../base/errors.ts";
import { suggest } from "../base/suggest.ts";
import { listTeamProblems } from "../definitions/compile/pin.ts";
import { listAgentSlugs } from "../definitions/compile/wiring.ts";
import type { Worker } from "../engine/worker.ts";
import { agentCaller, type Exposure, type Grant } from "../journal/access-store.ts";
import { type CallerLimits, issueToken, keepIdentity, type Principal, type TokenRequest } from "./tokens.ts";

/** An agent of this project, or someone outside it. */
export type Grantee = ({ agent: string } & CallerLimits) | ({ external: string } & Omit<TokenRequest, "name" | "role">);

export function requireListed({ project }: Worker, name: string): void {
  listTeamProblems(project.catalog, name);
}

function requireAgent({ project }: Worker, slug: string): void {
  const agents = listAgentSlugs(project.catalog);
  if (!agents.includes(slug)) throw new DeptError("not_found", `There is no agent "${slug}".`, suggest(slug, agents));
}

export async function expose(worker: Worker, exposure: Exposure): Promise<void> {
  await worker.refresh();
  requireListed(worker, exposure.name);
  await worker.store.access.expose(exposure);
  await worker.reconcile();
}

/** A name that is not exposed gets the very answer that an unknown one gets. */
export async function requireExposed({ project, store }: Worker, name: string): Promise<Exposure> {
  const exposure = await store.access.exposure(name);
  if (exposure && project.catalog.files.has(name)) return exposure;
  throw new DeptError("not_found", "There is no such agent.", "Check the name with whoever runs this server.");
}

/** Someone outside also gets a token, which opens this target alone. */
export async function addGrant(
  worker: Worker,
  target: string,
  grantee: Grantee,
): Promise<Grant & { token?: string; token_id?: string }> {
  const { store } = worker;
  await worker.refresh();
  requireListed(worker, target);
  if ("external" in grantee) {
    const { external: caller, ...terms } = grantee;
    const { token, id } = await issueToken(store, { ...terms, name: caller, role: "caller" }, target);
    await store.access.grant({ target, caller });
    await worker.reconcile();
    return { target, caller, token, token_id: id };
  }
  const { agent, ...limits } = grantee;
  requireAgent(worker, agent);
  if (agent === target) throw new DeptError("usage", `${agent} cannot be its own peer.`, "Name another agent.");
  const { name: caller } = await keepIdentity(store, { ...limits, name: agentCaller(agent), role: "caller" });
  await store.access.grant({ target, caller });
  await worker.reconcile();
  return { target, caller };
}

export async function revokeGrant({ store }: Worker, grant: Grant): Promise<void> {
  if (await store.access.revoke(grant)) return;
  const remedy = `List its callers with \`dept a2a callers list ${grant.target}\`.`;
  throw new DeptError("not_found", `${grant.caller} has no grant for ${grant.target}.`, remedy);
}

/** For whoever can read the project's folder, and acts in an agent's name. */
export async function principalOfAgent(worker: Worker, slug: string): Promise<Principal> {
  requireAgent(worker, slug);
  const name = agentCaller(slug);
  const known = await worker.store.access.identity(name);
  return { name, role: "caller", vars: {}, requests_per_minute: null, max_daily_usd: null, ...known, target: null };
}
