import { ContentTypeNotSupportedError } from "@a2a-js/sdk/errors";
import { essenceOf } from "../../definitions/file-names.ts";
import { agentCaller } from "../../journal/access-store.ts";
import { kindOf } from "../../members/files.ts";
import type { Upload } from "../../runtime/files.ts";
import type { Worker } from "../../runtime/worker.ts";

const TYPES = {
  text: ["text/*"],
  image: ["image/png", "image/jpeg", "image/gif", "image/webp"],
  pdf: ["application/pdf"],
};

type Kind = keyof typeof TYPES;

/** Gives nothing for a target that can pass files on, since that takes any kind. */
async function kindsTakenBy({ project, store }: Worker, name: string): Promise<Kind[] | undefined> {
  const agent = project.catalog.agents.get(name)?.value;
  if (!agent || agent.remote || agent.sub_agents?.enabled) return undefined;
  const peers = await store.access.grants({ caller: agentCaller(name) });
  return peers.length > 0 ? undefined : ["text", ...(agent.file_parts ?? (["image", "pdf"] as const))];
}

export async function fileTypesOf(worker: Worker, name: string): Promise<string[]> {
  return (await kindsTakenBy(worker, name))?.flatMap((kind) => TYPES[kind]) ?? ["*/*"];
}

/** The run would only fail on such a file, and the protocol has an error for it. */
export async function requireTaken(worker: Worker, name: string, files: Upload[]): Promise<void> {
  const kinds = files.length > 0 ? await kindsTakenBy(worker, name) : undefined;
  const isTaken = ({ media_type = "" }: Upload): boolean =>
    kinds?.some((kind) => kind === kindOf({ media_type: essenceOf(media_type) })) ?? true;
  if (files.every(isTaken)) return;
  const types = (await fileTypesOf(worker, name)).join(", ");
  throw new ContentTypeNotSupportedError(`${name} cannot open a file of that type.\nGive each file one of ${types}.`);
}
