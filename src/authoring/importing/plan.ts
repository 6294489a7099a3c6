import { existsSync } from "node:fs";
import { join } from "node:path";
import { formatProblem } from "../../base/errors.ts";
import { sha256 } from "../../base/hash.ts";
import { refuseBadSettings } from "../../definitions/catalog.ts";
import { getStoredName, getVariableSlot } from "../../definitions/compile/slots.ts";
import type { Project } from "../../engine/project.ts";
import type { Candidate, Files } from "./candidate.ts";
import { type Choice, chooseCandidates, explainRefusal } from "./choose.ts";
import {
  describeOrigin,
  type Hashes,
  hashFiles,
  hashFolder,
  LOCK_FILE,
  type Lock,
  listChangedFiles,
  readLocks,
} from "./lock.ts";
import type { OpenSource } from "./open-source.ts";
import { changeServers, hashDeclared, hashServer } from "./settings-file.ts";
import { getManifestPath, type Vetted, vet } from "./vet.ts";
import { collectWants, type Wants } from "./wants.ts";
import { findWidenings } from "./widening.ts";

/** What adding one agent would do. */
export interface Preview extends Pick<Candidate, "slug" | "path" | "format" | "server"> {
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
  /** About the whole, and not one agent. */
  notes: string[];
}

/** Returns why the slug cannot be had. Only an added agent is replaced, and some disks ignore letter case. */
function claimSlug(project: Project, locks: Map<string, Lock>, slug: string, planned: Set<string>): string | undefined {
  const { catalog, host } = project;
  const lower = slug.toLowerCase();
  if (lower === "readme") return `The slug "${slug}" cannot be used.`;
  if (planned.has(lower)) return `Another agent of this source gets the slug "${slug}".`;
  planned.add(lower);
  if (locks.has(slug)) return undefined;
  const listed = [...catalog.files.values()].find((one) => one.slug.toLowerCase() === lower);
  const file = listed?.file ?? (existsSync(join(host.dir, "agents", slug)) ? `agents/${slug}` : undefined);
  return file && `The slug "${slug}" is taken by ${file}.`;
}

/** A server that the operator declared by hand is never replaced. */
function claimServer(
  { catalog, host }: Project,
  opened: OpenSource,
  { slug, server }: Candidate,
  old?: Lock,
): string | undefined {
  if (!server) return undefined;
  const { file } = catalog.project;
  if (!opened.isOperator)
    return `An MCP server is declared in ${file}, which only the operator can change.\nRun \`dept add\` in the project's folder.`;
  const declared = hashDeclared(host.settings, slug);
  const isFree = declared === undefined || declared === hashServer(server) || old?.server !== undefined;
  return isFree
    ? undefined
    : `${file} already declares another MCP server "${slug}".\nAdd it under another name, with --as.`;
}

/** What adding does to the agent's server in dept.yaml. */
function planServer({ host }: Project, { source }: OpenSource, { slug, server }: Candidate, old?: Lock) {
  const declared = hashDeclared(host.settings, slug);
  const hash = server && hashServer(server);
  const isChanged = hash !== undefined && declared !== undefined && declared !== hash;
  // The operator has not seen what a URL holds today, so --yes alone never lets it name a program.
  const isFetchedProgram = server?.command !== undefined && declared === undefined && source.includes("://");
  return {
    hash: declared === undefined || old?.server !== undefined ? hash : undefined,
    isMissing: hash !== undefined && declared === undefined,
    isEdited: isChanged && declared !== old?.server,
    widens: [
      ...(isChanged ? [`changes the MCP server ${slug}, for every agent that uses it`] : []),
      ...(isFetchedProgram ? ["runs a program that this URL chose"] : []),
    ],
  };
}

function planStep(
  project: Project,
  opened: OpenSource,
  candidate: Candidate,
  vetted: Required<Vetted>,
  old?: Lock,
): ImportStep {
  const { slug, path, format, files, hosts, api, server } = candidate;
  const { source, ref, commit } = opened;
  const { agent, problems } = vetted;
  const { dir, settings, env } = project.host;
  // A manifest may name any folder beside it, which on this machine may be one of the operator's own.
  const folders = files.size > 1 ? candidate.folders?.map((path) => describeOrigin({ source, path })) : undefined;
  const describeCopy = (folder: string): string => `brings a copy of ${folder}`;
  const origin = { source, ref, commit, path: path || undefined };
  const declaring = planServer(project, opened, candidate, old);
  const lock: Lock = {
    ...origin,
    format,
    sha256: sha256(candidate.original),
    hosts,
    folders,
    api,
    server: declaring.hash,
    files: hashFiles(files),
  };
  const subject = { agent, slug, kits: project.catalog.kits };
  const wants = collectWants(subject, server ? changeServers(settings, new Map([[slug, server]])) : settings, hosts);
  wants.other.push(...(folders ?? []).map(describeCopy));
  const onDisk = old && hashFolder(join(dir, "agents", slug));
  const isMoved = old && describeOrigin(old) !== describeOrigin(lock);
  const isSame =
    old &&
    !isMoved &&
    !declaring.isMissing &&
    old.sha256 === lock.sha256 &&
    listChangedFiles(old.files, lock.files).length === 0;
  const widens = isMoved
    ? [`takes the place, grants, stored keys and workspaces of the one from ${describeOrigin(old)}`]
    : [];
  if (!isSame) widens.push(...declaring.widens);
  if (old && !isSame) {
    // It is compared with the agent as it is now, so a gate that was added here is not dropped in silence.
    const current = { ...subject, agent: project.catalog.agents.get(slug)?.value ?? { system_prompt: "" } };
    const before = { ...current, wants: collectWants(current, settings, old.hosts) };
    widens.push(...findWidenings(before, { ...subject, wants }, settings));
    widens.push(...(folders ?? []).filter((folder) => !old.folders?.includes(folder)).map(describeCopy));
  }
  const keyWarnings = wants.keys
    .filter(({ name, hosts }) => env[name]?.trim() || env[getStoredName(getVariableSlot(name, hosts))])
    .map(({ name, hosts }) => `${name} is already set here, and would go to ${hosts.join(", ") || "its programs"}.`);
  const preview: Omit<Preview, "digest"> = {
    slug,
    path,
    format,
    server,
    description: agent.description,
    wants,
    change: isSame ? "none" : old ? "update" : "new",
    warnings: [...keyWarnings, ...(candidate.warnings ?? []), ...problems.map(({ message }) => message)],
    left_out: candidate.leftOut,
    widens,
    edited: [
      ...(old && onDisk ? listChangedFiles(old.files, onDisk) : []),
      ...(declaring.isEdited ? [project.catalog.project.file] : []),
    ],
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
  const locks = readLocks(host.dir, catalog.files.values());
  const skipped = choice.agents ? [] : [...opened.skipped];
  const keeps = ({ slug, path }: Candidate, reason: string | undefined): boolean =>
    !(reason && skipped.push({ slug, path, reason }));
  const planned = new Set<string>();
  const remedy = opened.isOperator ? "Add it under another name, with --as." : "Give it another slug.";
  const getsSlug = ({ slug, path }: Candidate): boolean => {
    const cause = claimSlug(project, locks, slug, planned);
    return !(cause && skipped.push({ slug, path, reason: `${cause}\n${remedy}`, is_taken: true }));
  };
  const chosen = chooseCandidates(project, opened, locks, choice);
  let candidates = chosen.candidates.filter(
    (one) => keeps(one, claimServer(project, opened, one, locks.get(one.slug))) && getsSlug(one),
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
  const isShown = choice.showsTaken && skipped.some(({ is_taken }) => is_taken);
  if (!isShown && (candidates.length === 0 || (choice.agents && skipped.length > 0))) throw explainRefusal(skipped);
  const steps = candidates.map((one) =>
    planStep(project, opened, one, vetted.get(one) as Required<Vetted>, locks.get(one.slug)),
  );
  const source = describeOrigin({ source: opened.source, path: opened.api?.path });
  return { source: opened.api ? source : opened.source, commit: opened.commit, steps, skipped, notes: chosen.notes };
}
