import { ContentTypeNotSupportedError } from "@a2a-js/sdk/errors";
import { normalizeMediaType } from "../../base/file-names.ts";
import type { Upload } from "../../engine/files.ts";
import type { Worker } from "../../engine/worker.ts";
import { agentCaller } from "../../journal/access-store.ts";
import { getFileKind, identifyFile, MEDIA_TYPES } from "../../tools/documents/formats.ts";

const TYPES = {
  text: ["text/*", ...Object.values(MEDIA_TYPES)],
  image: ["image/png", "image/jpeg", "image/gif", "image/webp"],
};

type Kind = keyof typeof TYPES;

/** Gives nothing for a target that can pass files on, since that takes any kind. */
async function kindsTakenBy({ project, store }: Worker, name: string): Promise<Kind[] | undefined> {
  const agent = project.catalog.agents.get(name)?.value;
  if (!agent || agent.remote || agent.sub_agents?.enabled) return undefined;
  const peers = await store.access.grants({ caller: agentCaller(name) });
  if (peers.length > 0) return undefined;
  return (agent.file_parts?.includes("image") ?? true) ? ["text", "image"] : ["text"];
}

export async function fileTypesOf(worker: Worker, name: string): Promise<string[]> {
  return (await kindsTakenBy(worker, name))?.flatMap((kind) => TYPES[kind]) ?? ["*/*"];
}

/** The run would only fail on such a file, and the protocol has an error for it. */
export async function requireTaken(worker: Worker, name: string, files: Upload[]): Promise<void> {
  const kinds = files.length > 0 ? await kindsTakenBy(worker, name) : undefined;
  if (!kinds) return;
  for (const { name: file, media_type: given = "", data } of files) {
    const media_type = normalizeMediaType(given);
    if (getFileKind({ media_type }) === "text") continue;
    const found = await identifyFile({ name: file, media_type }, data);
    if (found.format !== "unreadable" && (found.format !== "image" || kinds.includes("image"))) continue;
    const cause = `${name} cannot open ${JSON.stringify(file)}. The file ${"why" in found ? found.why : "is an image"}.`;
    const types = (await fileTypesOf(worker, name)).join(", ");
    throw new ContentTypeNotSupportedError(`${cause}\nGive each file one of ${types}.`);
  }
}
