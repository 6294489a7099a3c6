import { join } from "node:path";
import type { Problem } from "../../base/errors.ts";
import { MAX_FILE_BYTES } from "../../base/input-limits.ts";
import { withScratchFolder } from "../../base/scratch.ts";
import type { Catalog } from "../../definitions/catalog.ts";
import { listDepartmentsWith } from "../../definitions/catalog.ts";
import { loadCatalog } from "../../definitions/load.ts";
import type { AgentDefinition } from "../../definitions/schemas/agent.ts";
import type { Candidate } from "./candidate.ts";
import { FOLDER_KEYS } from "./from-manifest.ts";
import { changeServers } from "./settings-file.ts";
import { writeFiles } from "./write.ts";

export interface Vetted {
  /** Absent when its manifest cannot be read. */
  agent?: AgentDefinition;
  problems: Problem[];
}

export const getManifestPath = ({ slug, manifest }: Candidate): string => `agents/${slug}/${manifest}`;

const isAboutFolder = ({ path }: Problem): boolean => FOLDER_KEYS.some((key) => key === path?.[0]);

/** The checks of an agent's folders read the disk, so those are tried in a project of their own. */
async function checkFolders({ kits }: Catalog, withFolders: Candidate[]): Promise<Problem[]> {
  if (withFolders.length === 0) return [];
  return withScratchFolder("dept-add-", async (dir) => {
    for (const { slug, files } of withFolders) writeFiles(join(dir, "agents", slug), files);
    return (await loadCatalog({ dir, env: {}, kits })).problems.filter(isAboutFolder);
  });
}

function checkSize(candidate: Candidate): Problem[] {
  if ((candidate.files.get(candidate.manifest)?.length ?? 0) <= MAX_FILE_BYTES) return [];
  const message = `Its manifest would be larger than ${MAX_FILE_BYTES / 1024} KiB.`;
  return [{ severity: "error", file: getManifestPath(candidate), line: 1, message, remedy: "Shorten it." }];
}

/** What `dept check` would say of each, were they all added, with the errors that it gives a department or another agent. */
export async function vet(now: Catalog, candidates: Candidate[]): Promise<Map<Candidate, Vetted>> {
  const drafts = candidates.map((candidate) => ({
    slug: candidate.slug,
    kind: "agent" as const,
    file: getManifestPath(candidate),
    replaces: now.files.get(candidate.slug)?.file,
    text: String(candidate.files.get(candidate.manifest)),
  }));
  const servers = new Map(candidates.flatMap(({ slug, server }) => (server ? [[slug, server] as const] : [])));
  const project = servers.size > 0 ? changeServers(now.project.value, servers) : undefined;
  const then = await loadCatalog({ dir: now.dir, env: now.env, kits: now.kits, project }, ...drafts);
  const withFolders = candidates.filter(({ files }) => files.size > 1);
  const triedApart = new Set(withFolders.map(getManifestPath));
  const all = [
    ...then.problems.filter((one) => !(triedApart.has(one.file) && isAboutFolder(one))),
    ...(await checkFolders(now, withFolders)),
  ];
  const known = new Set(now.problems.map(({ file, message }) => `${file} ${message}`));
  const drafted = new Set(drafts.map(({ file }) => file));
  const fresh = all.filter(
    ({ severity, file, message }) => severity === "error" && !drafted.has(file) && !known.has(`${file} ${message}`),
  );
  return new Map(
    candidates.map((candidate) => {
      const { slug } = candidate;
      const own = `agents/${slug}/`;
      const teams = listDepartmentsWith(then, slug);
      const problems = [
        ...checkSize(candidate),
        ...all.filter(({ file }) => file.startsWith(own)),
        ...all.filter(({ file, path = [] }) => file === then.project.file && servers.has(slug) && path[1] === slug),
        ...fresh.filter(({ file, message }) => teams.some((team) => team.file === file) || message.includes(own)),
      ];
      return [candidate, { agent: then.agents.get(slug)?.value, problems }];
    }),
  );
}
