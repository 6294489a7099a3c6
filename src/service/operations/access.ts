import { DeptError, refuse } from "../../base/errors.ts";
import { suggest } from "../../base/suggest.ts";
import { listTeamProblems } from "../../definitions/compile/pin.ts";
import { listAgentSlugs } from "../../definitions/compile/wiring.ts";
import type { Worker } from "../../engine/worker.ts";
import { agentCaller, type Exposure, type Grant, type Identity } from "../../journal/access-store.ts";
import { listGrantHolders } from "../grant-holders.ts";
import { ADMINS, type Caller, OPERATOR_ONLY, READERS } from "../principal.ts";
import { allow, type Scope } from "../scopes/scope.ts";
import { type CallerLimits, issueToken, saveIdentity, type TokenRequest } from "../tokens.ts";

/** An agent of this project, or someone outside it. */
export type Grantee = ({ agent: string } & CallerLimits) | ({ external: string } & Omit<TokenRequest, "name" | "role">);
type NewCaller = { caller: string; token?: string; token_id?: string };

function requireTeam({ project }: Worker, name: string): void {
  listTeamProblems(project.catalog, name);
}

function requireAgent({ project }: Worker, slug: string): void {
  const agents = listAgentSlugs(project.catalog);
  if (!agents.includes(slug)) throw new DeptError("not_found", `There is no agent "${slug}".`, suggest(slug, agents));
}

/** Someone outside also gets a token, which opens this target alone. */
async function createCaller(scope: Scope, target: string, grantee: Grantee): Promise<NewCaller> {
  const { worker } = scope;
  if ("external" in grantee) {
    const { external: caller, ...terms } = grantee;
    const { token, id } = await issueToken(scope, { ...terms, name: caller, role: "caller" }, target);
    return { caller, token, token_id: id };
  }
  const { agent, ...limits } = grantee;
  requireAgent(worker, agent);
  if (agent === target) refuse(`${agent} cannot be its own peer.`, "Name another agent.");
  return { caller: (await saveIdentity(worker.store, { ...limits, name: agentCaller(agent), role: "caller" })).name };
}

export function bindAccess(scope: Scope) {
  const { worker } = scope;
  const { access } = worker.store;
  return {
    listExposures: allow(scope, READERS, () => access.exposures()),

    /** A team that has left the files may still be exposed. Any other unknown name is refused. */
    findExposure: allow(scope, READERS, async (name: string) => {
      const exposure = await access.exposure(name);
      if (!exposure) requireTeam(worker, name);
      return exposure;
    }),

    expose: allow(scope, ADMINS, async (exposure: Exposure) => {
      await worker.refresh();
      requireTeam(worker, exposure.name);
      await access.expose(exposure);
      await worker.reconcile();
      return exposure;
    }),

    /** Its grants are kept. */
    hide: allow(scope, ADMINS, (name: string) => access.hide(name)),

    listGrants: allow(scope, READERS, (filter: Partial<Grant> = {}) => access.grants(filter)),

    listHolders: allow(scope, READERS, async (target: string) => ({
      callers: await listGrantHolders(worker, target),
      default_daily_usd: worker.project.getQuota(undefined).value,
    })),

    /** A name has one quota for all its targets, so the answer says what that is, and what it was if the name is known. */
    addGrant: allow(scope, ADMINS, async (target: string, grantee: Grantee) => {
      await worker.refresh();
      requireTeam(worker, target);
      const known = await access.identity("agent" in grantee ? agentCaller(grantee.agent) : grantee.external);
      const created = await createCaller(scope, target, grantee);
      await access.grant({ target, caller: created.caller });
      await worker.reconcile();
      const max_daily_usd = worker.project.getQuota(await access.identity(created.caller)).value;
      return { target, ...created, max_daily_usd, earlier_daily_usd: known && worker.project.getQuota(known).value };
    }),

    /** Also revokes the tokens that were made with it. */
    revokeGrant: allow(scope, ADMINS, async (grant: Grant) => {
      if (await access.revoke(grant)) return;
      const remedy = `List its callers with \`dept a2a callers list ${grant.target}\`.`;
      throw new DeptError("not_found", `${grant.caller} has no grant for ${grant.target}.`, remedy);
    }),

    listTokens: allow(scope, ADMINS, async () => {
      const identities = new Map((await access.identities()).map((identity) => [identity.name, identity]));
      return (await access.tokens()).map((token) => {
        const { role, vars } = identities.get(token.name) as Identity;
        return { ...token, role, vars };
      });
    }),

    createToken: allow(scope, ADMINS, (request: TokenRequest) => issueToken(scope, request)),

    revokeToken: allow(scope, ADMINS, async (id: string) => {
      if (await access.revokeToken(id)) return;
      throw new DeptError("not_found", "There is no token with that id.", "List them with `dept tokens list`.");
    }),

    /** Signs every browser out. Gives how many sessions that ended. */
    endSessions: allow(scope, ADMINS, () => access.closeSessions()),

    /** Everyone who has a token or a grant. */
    listCallers: allow(scope, ADMINS, () => access.identities()),

    setLimits: allow(scope, ADMINS, async (name: string, limits: CallerLimits) => {
      const known = await access.identity(name);
      if (!known) throw new DeptError("not_found", `There is no caller "${name}".`, "List them with `dept limits`.");
      return saveIdentity(worker.store, { ...limits, name, role: known.role });
    }),

    /** The principal with which to act in an agent's name, under its own grants and quota. */
    findAgentCaller: allow(scope, OPERATOR_ONLY, async (slug: string): Promise<Caller> => {
      requireAgent(worker, slug);
      const name = agentCaller(slug);
      const unknown: Identity = { name, role: "caller", vars: {}, requests_per_minute: null, max_daily_usd: null };
      return { ...((await access.identity(name)) ?? unknown), kind: "caller", target: null };
    }),
  };
}
