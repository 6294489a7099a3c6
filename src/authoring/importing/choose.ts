import { DeptError, refuse } from "../../base/errors.ts";
import { getOwn } from "../../base/input-limits.ts";
import { groupBy } from "../../base/lists.ts";
import { isName, NAME_RULE } from "../../base/names.ts";
import { suggest } from "../../base/suggest.ts";
import type { Project } from "../../engine/project.ts";
import { type ApiChoice, type Candidate, type Offer, type Skipped, toSlug } from "./candidate.ts";
import { describeOrigin, type Lock, readLocks } from "./lock.ts";
import type { OpenSource } from "./open-source.ts";
import { buildApiAgents } from "./openapi/agents.ts";
import type { Description } from "./openapi/description.ts";
import { type ApiListing, listApi } from "./openapi/listing.ts";

export interface Choice extends ApiChoice {
  /** Slugs or paths. With none, all that can be added. */
  agents?: string[];
  /** The slug for a single agent, or for an API. */
  as?: string;
  /** Other slugs for some agents, by their paths. */
  slugs?: Record<string, string>;
  /** A plan is given even with no agent, if another slug would let one be added. */
  showsTaken?: boolean;
}

type Locks = Map<string, Lock>;

export function explainRefusal(skipped: Skipped[]): DeptError {
  return new DeptError("usage", skipped.map(({ slug, path, reason }) => `${path || slug}: ${reason}`).join("\n"));
}

function chooseOffers(opened: Omit<OpenSource, "api">, locks: Locks, choice: Choice): Candidate[] {
  const { agents, as } = choice;
  const earlier = groupBy(locks, ([, lock]) => describeOrigin(lock));
  // One that was added under another name keeps it.
  const getLocalSlug = ({ slug, path }: Offer): string => {
    const slugs = earlier.get(describeOrigin({ source: opened.source, path }))?.map(([added]) => added) ?? [];
    return slugs.includes(slug) ? slug : (slugs[0] ?? slug);
  };
  const named = agents?.map((given) => {
    const isGiven = ({ slug, path }: Pick<Offer, "slug" | "path">): boolean => [slug, path].includes(given.normalize());
    const offer = opened.offers.find((one) => getLocalSlug(one) === given) ?? opened.offers.find(isGiven);
    if (offer) return offer;
    const skipped = opened.skipped.find(isGiven);
    if (skipped) throw explainRefusal([skipped]);
    const remedy = suggest(given, opened.offers.map(getLocalSlug));
    throw new DeptError("not_found", `The source has no agent "${given}".`, remedy);
  });
  const chosen = [...new Set(named ?? opened.offers)];
  if (as !== undefined && chosen.length > 1) refuse("Only one agent can be given a name.", "Choose one.");
  return chosen.map((offer) =>
    offer.as(getOwn(choice.slugs, offer.path)?.normalize() ?? as ?? getLocalSlug(offer), choice),
  );
}

/** The agents that were made from this description under one slug, the latest first. */
function findEarlier({ source }: OpenSource, { path, title }: Description, locks: Locks, as?: string) {
  const all = [...locks].flatMap(([agent, { api, ...lock }]) => {
    const isSame =
      describeOrigin({ ...lock, path: lock.path?.replace(/#[^#/]*$/, "") }) === describeOrigin({ source, path });
    return api && isSame ? { agent, ...api } : [];
  });
  const own = toSlug(title, "api");
  const slugs = new Set(all.map(({ slug }) => slug));
  const slug = as ?? (slugs.has(own) ? own : ([...slugs][0] ?? own));
  return { slug, agents: all.filter((one) => one.slug === slug).sort((a, b) => b.revision - a.revision) };
}

/** What is not said again stays as it was. An empty value goes back to the description's own. */
function mergeChoices(earlier: ApiChoice = {}, given: ApiChoice = {}): ApiChoice {
  const { auth, issuer, scopes } = (given.auth ?? given.issuer) === undefined ? earlier : given;
  const split = (list: string[] | undefined) => (list?.length ? list.flatMap((one) => one.split(/, */)) : undefined);
  return {
    only: given.only ?? earlier.only,
    base_url: (given.base_url ?? earlier.base_url) || undefined,
    auth: split(auth),
    issuer: issuer || undefined,
    scopes: split(given.scopes ?? scopes),
  };
}

export function listOperations({ host, catalog }: Project, opened: OpenSource, as?: string): ApiListing | undefined {
  if (!opened.api) return undefined;
  const {
    slug: own,
    agents: [latest],
  } = findEarlier(opened, opened.api, readLocks(host.dir, catalog.files.values()), as);
  let slug = own;
  for (let count = 2; !latest && !as && catalog.files.has(slug); count++) slug = `${own}-${count}`;
  return { ...listApi(opened.api, latest && mergeChoices(latest)), slug };
}

/** `notes` are about the whole, and not one agent. */
export function chooseCandidates({ host }: Project, opened: OpenSource, locks: Locks, given: Choice) {
  const choice = { ...given, as: given.as?.normalize() };
  for (const slug of [choice.as, ...Object.values(choice.slugs ?? {})])
    if (slug !== undefined && !isName(slug.normalize())) refuse(`"${slug}" is not a valid slug.`, NAME_RULE);
  const { api } = opened;
  if (!api) {
    const candidates = chooseOffers(opened, locks, choice);
    const { only, base_url, auth, issuer, scopes } = choice;
    const isOAuthForServers = String(auth) === "oauth" && candidates.every(({ server }) => server?.url);
    if (only ?? base_url ?? issuer ?? scopes ?? (auth && !isOAuthForServers)) {
      const remedy = "Choose among agents or servers with --agent. A hosted MCP server takes --auth oauth.";
      refuse("--only, --base-url, --auth, --issuer and --scope are for an OpenAPI description.", remedy);
    }
    return { candidates, notes: [] };
  }
  const { slug, agents: earlier } = findEarlier(opened, api, locks, choice.as);
  const [latest] = earlier;
  const terms = { ...mergeChoices(latest, choice), slug, revision: (latest?.revision ?? 0) + 1 };
  const { candidates: all, notes } = buildApiAgents(api, terms, choice.only === undefined, host.settings);
  const stale = earlier.flatMap(({ agent }) => (all.some((one) => one.slug === agent) ? [] : agent));
  if (stale.length > 0)
    notes.push(`These are left from an earlier choice, until you \`dept remove\` them: ${stale.join(", ")}.`);
  const offers = all.map((candidate): Offer => ({ ...candidate, as: () => candidate }));
  return { candidates: chooseOffers({ ...opened, offers }, new Map(), { agents: choice.agents }), notes };
}
