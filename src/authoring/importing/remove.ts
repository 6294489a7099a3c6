import { readFileSync } from "node:fs";
import { join, posix } from "node:path";
import { DeptError, refuse } from "../../base/errors.ts";
import { suggest } from "../../base/suggest.ts";
import { type Catalog, refuseBadSettings } from "../../definitions/catalog.ts";
import { listResources } from "../../definitions/compile/programs.ts";
import { listAgentSlugs } from "../../definitions/compile/wiring.ts";
import type { Project } from "../../engine/project.ts";
import type { Worker } from "../../engine/worker.ts";
import type { WrittenAgent } from "../../kits/index.ts";
import { forgetAgents } from "./forget.ts";
import { findAgentFolder, hashFolder, listChangedFiles, readLock } from "./lock.ts";
import { hashDeclared, prepareSettings } from "./settings-file.ts";
import { replaceEntries } from "./write.ts";

export interface Removal {
  slug: string;
  /** Its file or its folder. */
  path: string;
  /** It was written or edited here, so adding it again would not bring it back. */
  isOnlyCopy: boolean;
  /** The MCP server that was declared for it, which goes too unless it was edited or another agent may use it. */
  server?: string;
}

/** A file with errors may have lost the very line that names the agent, so its text is searched. */
export function mentions(path: string, slug: string): boolean {
  try {
    const text = readFileSync(path, "utf8").normalize();
    return text.split(/[^\p{L}\p{M}\p{N}_.-]+/u).includes(slug);
  } catch {
    return true;
  }
}

/** The files of the departments and agents that need this agent. */
export function findUsers({ files, agents, departments, problems }: Catalog, dir: string, slug: string): string[] {
  const faulty = new Set(problems.flatMap(({ severity, file }) => (severity === "error" ? file : [])));
  const uses = (other: string, file: string): boolean =>
    departments.get(other)?.value.members.some(({ agent }) => agent === slug) ||
    agents.get(other)?.value.sub_agents?.allowed_agents?.includes(slug) ||
    (faulty.has(file) && !agents.has(other) && mentions(join(dir, file), slug));
  return [...files.values()].flatMap(({ slug: other, file }) => (other !== slug && uses(other, file) ? file : []));
}

function isServerShared({ files, agents }: Catalog, dir: string, slug: string): boolean {
  return [...files.values()].some(({ slug: other, kind, file }) => {
    if (other === slug || kind !== "agent") return false;
    const agent: Partial<WrittenAgent> | undefined = agents.get(other)?.value;
    if (!agent) return mentions(join(dir, file), slug);
    return agent.mcp_servers?.some((use) => (typeof use === "string" ? use : use.name) === slug);
  });
}

/** Changes nothing, and throws when the agent cannot be removed. */
export function planRemoval({ catalog, host }: Project, given: string): Removal {
  refuseBadSettings(catalog);
  const slug = given.normalize();
  const listing = catalog.files.get(slug);
  if (listing?.kind === "department") refuse(`${slug} is a department.`, `To remove it, delete ${listing.file}.`);
  if (!listing)
    throw new DeptError("not_found", `There is no agent "${slug}".`, suggest(slug, listAgentSlugs(catalog)));
  const users = findUsers(catalog, host.dir, slug);
  if (users.length > 0)
    throw new DeptError("conflict", `${slug} is used by ${users.join(", ")}.`, "Take it out there first.");
  const grant = listResources(host.settings, catalog.kits).grants.find((one) => one.slug === slug);
  if (grant) {
    const cause = `${catalog.project.file} gives ${slug} ${grant.what}, which a later agent of that name would get.`;
    throw new DeptError("conflict", cause, `Take it out of ${grant.key} first.`);
  }
  const path = findAgentFolder(listing) ?? listing.file;
  const lock = readLock(host.dir, listing);
  const isOnlyCopy = !lock || listChangedFiles(lock.files, hashFolder(join(host.dir, path))).length > 0;
  const isDeclared = lock?.server !== undefined && lock.server === hashDeclared(host.settings, slug);
  return { slug, path, isOnlyCopy, server: isDeclared && !isServerShared(catalog, host.dir, slug) ? slug : undefined };
}

/** Access goes first, so that a failure in between leaves less of it and not more. */
export async function removeAgent(
  { host, catalog }: Project,
  worker: Worker | undefined,
  { slug, path, server }: Removal,
) {
  const withSettings = await prepareSettings(catalog, host.dir, new Map(server ? [[server, undefined]] : []));
  const forgotten = await forgetAgents(host, worker, [slug]);
  withSettings(() => replaceEntries(host.dir, new Map([[posix.basename(path), undefined]])));
  return forgotten;
}
