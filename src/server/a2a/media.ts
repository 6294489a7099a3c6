import { ContentTypeNotSupportedError } from "@a2a-js/sdk/errors";
import { normalizeMediaType } from "../../base/file-names.ts";
import type { Upload } from "../../engine/files.ts";
import type { Service } from "../../service/service.ts";
import { getFileKind, identifyFile, MEDIA_TYPES } from "../../tools/documents/formats.ts";

const TYPES = {
  text: ["text/*", ...Object.values(MEDIA_TYPES)],
  image: ["image/png", "image/jpeg", "image/gif", "image/webp"],
};

export async function listFileTypes(service: Service, name: string): Promise<string[]> {
  return (await service.listFileKinds(name))?.flatMap((kind) => TYPES[kind]) ?? ["*/*"];
}

/** The run would only fail on such a file, and the protocol has an error for it. */
export async function requireReadable(service: Service, name: string, files: Upload[]): Promise<void> {
  const kinds = files.length > 0 ? await service.listFileKinds(name) : undefined;
  if (!kinds) return;
  for (const { name: file, media_type: given = "", data } of files) {
    const media_type = normalizeMediaType(given);
    if (getFileKind({ media_type }) === "text") continue;
    const found = await identifyFile({ name: file, media_type }, data);
    if (found.format !== "unreadable" && (found.format !== "image" || kinds.includes("image"))) continue;
    const cause = `${name} cannot open ${JSON.stringify(file)}. The file ${"why" in found ? found.why : "is an image"}.`;
    const types = (await listFileTypes(service, name)).join(", ");
    throw new ContentTypeNotSupportedError(`${cause}\nGive each file one of ${types}.`);
  }
}
