import { existsSync } from "node:fs";
import { join, posix } from "node:path";
import { DeptError, formatProblem, refuse } from "../../base/errors.ts";
import { sha256 } from "../../base/hash.ts";
import { groupBy } from "../../base/lists.ts";
import { isName, NAME_RULE } from "../../base/names.ts";
import { suggest } from "../../base/suggest.ts";
import { refuseBadSettings } from "../../definitions/catalog.ts";
import type { Project } from "../../engine/project.ts";
import type { Candidate, Files, Skipped } from "./candidate.ts";
import type { Offer } from "./find-agents.ts";
import { type Hashes, hashFiles, hashFolder, LOCK_FILE, type Lock, listChangedFiles, readLock } from "./lock.ts";
import type { OpenSource } from "./open-source.ts";
import { getManifestPath, type Vetted, vet } from "./vet.ts";
import { collectWants, type Wants } from "./wants.ts";
import { findWidenings } from "./widening.ts";

/** What adding one agent would do. */
export interface Preview extends Pick<Candidate, "slug" | "path" | "format"> {
  description?: string;
  change: "new" | "update" | "none";
  wants: Wants;
  warnings: string[];
  left_out: string[];
  /** For an update: each way in which it can do more than before. */
  widens: string[];
  /** Its files that were changed here. An update replaces them. */
  edited: string[];
  file: string;
  text: string;
  files: string[];
  /** Differs whenever anything else here does, or any byte that would be written or replaced. */
  digest: string;
}

export interface ImportStep {
  preview: Preview;
  files: Files;
  /** The folder that it replaces, as it was seen. */
  onDisk?: Hashes;
}

export interface ImportPlan extends Pick<OpenSource, "source" | "commit" | "skipped"> {
  steps: ImportStep[];
}

export interface Choice {
  /** Slugs or paths. With none, all that can be added. */
  agents?: string[];
  /** The slug for a single agent. */
  as?: string;
}

/** A folder's file is the same one, whichever of the folders above it was named. */
const describeOrigin = ({ source, path = "" }: Pick<Lock, "source" | "path">): string =>
  source.includes("://") ? `${source.replace(/\.git$/, "")} ${path}`.trim() : posix.join(source, path);

function chooseCandidates(opened: OpenSource, locks: Map<string, Lock>, { agents, as }: Choice): Candidate[] {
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
  if (as === undefined) return chosen.map((offer) => offer.as(getLocalSlug(offer)));
  if (!isName(as.normalize())) refuse(`"${as}" is not a valid slug.`, NAME_RULE);
  if (chosen.length > 1) refuse("Only one agent can be given a name.", "Choose one.");
  return chosen.map((offer) => offer.as(as.normalize()));
}

function explainRefusal(skipped: Skipped[]): DeptError {
  return new DeptError("usage", skipped.map(({ slug, path, reason }) => `${path || slug}: ${reason}`).join("\n"));
}

/** Returns why the slug cannot be had. Only an added agent is replaced, and some disks ignore letter case. */
function claimSlug(project: Project, locks: Map<string, Lock>, slug: string, planned: Set<string>): string | undefined {
  const { catalog, host } = project;
  const remedy = "Add it under another name, with --as.";
  const lower = slug.toLowerCase();
  if (lower === "readme") return `The slug "${slug}" cannot be used.\n${remedy}`;
  if (planned.has(lower)) return `Another agent of this source gets the slug "${slug}".\n${remedy}`;
  planned.add(lower);
  if (locks.has(slug)) return undefined;
  const listed = [...catalog.files.values()].find((one) => one.slug.toLowerCase() === lower);
  const file = listed?.file ?? (existsSync(join(host.dir, "agents", slug)) ? `agents/${slug}` : undefined);
  return file && `The slug "${slug}" is taken by ${file}.\n${remedy}`;
}

function planStep(
  project: Project,
  opened: OpenSource,
  candidate: Candidate,
  vetted: Required<Vetted>,
  old?: Lock,
): ImportStep {
  const { slug, path, format, files, hosts } = candidate;
  const { source, ref, commit } = opened;
  const { agent, problems } = vetted;
  const { dir, settings, env } = project.host;
  // A manifest may name any folder beside it, which on this machine may be one of the operator's own.
  const folders = files.size > 1 ? candidate.folders?.map((path) => describeOrigin({ source, path })) : undefined;
  const describeCopy = (folder: string): string => `brings a copy of ${folder}`;
  const origin = { source, ref, commit, path: path || undefined };
  const lock: Lock = { ...origin, format, sha256: sha256(candidate.original), hosts, folders, files: hashFiles(files) };
  const subject = { agent, slug, kits: project.catalog.kits };
  const wants = collectWants(subject, settings, hosts);
  wants.other.push(...(folders ?? []).map(describeCopy));
  const onDisk = old && hashFolder(join(dir, "agents", slug));
  const isMoved = old && describeOrigin(old) !== describeOrigin(lock);
  const isSame = old && !isMoved && old.sha256 === lock.sha256 && listChangedFiles(old.files, lock.files).length === 0;
  const widens = isMoved
    ? [`takes the place, grants, stored keys and workspaces of the one from ${describeOrigin(old)}`]
    : [];
  if (old && !isSame) {
    // It is compared with the agent as it is now, so a gate that was added here is not dropped in silence.
    const current = { ...subject, agent: project.catalog.agents.get(slug)?.value ?? { system_prompt: "" } };
    const before = { ...current, wants: collectWants(current, settings, old.hosts) };
    widens.push(...findWidenings(before, { ...subject, wants }, settings));
    widens.push(...(folders ?? []).filter((folder) => !old.folders?.includes(folder)).map(describeCopy));
  }
  const keyWarnings = wants.keys
    .filter(({ name }) => env[name]?.trim())
    .map(({ name, hosts }) => `${name} is already set here, and would go to ${hosts.join(", ") || "its programs"}.`);
  const preview: Omit<Preview, "digest"> = {
    slug,
    path,
    format,
    description: agent.description,
    wants,
    change: isSame ? "none" : old ? "update" : "new",
    warnings: [...keyWarnings, ...problems.map(({ message }) => message)],
    left_out: candidate.leftOut,
    widens,
    edited: old && onDisk ? listChangedFiles(old.files, onDisk) : [],
    file: getManifestPath(candidate),
    text: String(files.get(candidate.manifest)),
    files: [...files.keys()],
  };
  return {
    preview: { ...preview, digest: sha256(JSON.stringify([preview, lock, onDisk])) },
    files: new Map([...files, [LOCK_FILE, Buffer.from(`${JSON.stringify(lock, null, 2)}\n`)]]),
    onDisk,
  };
}

/** Changes nothing. An agent that was named and cannot be added is an error; among all of a source's, it is skipped. */
export async function planAdding(project: Project, opened: OpenSource, choice: Choice): Promise<ImportPlan> {
  const { catalog, host } = project;
  refuseBadSettings(catalog);
  const locks = new Map<string, Lock>();
  for (const listing of catalog.files.values()) {
    const lock = readLock(host.dir, listing);
    if (lock) locks.set(listing.slug, lock);
  }
  const skipped = choice.agents ? [] : [...opened.skipped];
  const keeps = ({ slug, path }: Candidate, reason: string | undefined): boolean =>
    !(reason && skipped.push({ slug, path, reason }));
  const planned = new Set<string>();
  let candidates = chooseCandidates(opened, locks, choice).filter((one) =>
    keeps(one, claimSlug(project, locks, one.slug, planned)),
  );
  let vetted: Map<Candidate, Vetted>;
  // One that is dropped may be the sub-agent of another.
  do {
    vetted = await vet(catalog, candidates);
    candidates = [...vetted].flatMap(([candidate, { problems }]) => {
      const errors = problems.filter(({ severity }) => severity === "error");
      return keeps(candidate, errors.map(formatProblem).join("\n")) ? [candidate] : [];
    });
  } while (candidates.length < vetted.size && candidates.length > 0);
  if (candidates.length === 0 || (choice.agents && skipped.length > 0)) throw explainRefusal(skipped);
  const steps = candidates.map((one) =>
    planStep(project, opened, one, vetted.get(one) as Required<Vetted>, locks.get(one.slug)),
  );
  return { source: opened.source, commit: opened.commit, steps, skipped };
}
