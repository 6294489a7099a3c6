import { join } from "node:path";
import { DeptError } from "../../base/errors.ts";
import { MAX_DOCUMENT_BYTES, MAX_FILE_BYTES } from "../../base/input-limits.ts";
import { readTextFile } from "../../base/read-text.ts";
import type { Project } from "../../engine/project.ts";
import type { Offer, Skipped } from "./candidate.ts";
import { fetchText, parseDocument } from "./documents.ts";
import { describeForeignFormat } from "./foreign-formats.ts";
import { findServerEntries, offerServers } from "./from-mcp.ts";
import { type Description, isDescription, readDescription } from "./openapi/description.ts";
import { isUrl } from "./openapi/references.ts";
import type { Tree } from "./tree.ts";

/** What a source holds. An API's agents are made only once its operations are chosen. */
export interface Found {
  offers: Offer[];
  skipped: Skipped[];
  api?: Description;
}

export interface Reader {
  project: Project;
  signal: AbortSignal;
  /** Absent for a document that was fetched or pasted, which can refer to no file. */
  tree?: Tree;
}

const REFERENCES_TIMEOUT_MS = 120_000;
const MARKS = /^["']?(openapi|swagger)["']?\s*:|"(openapi|swagger|mcpServers|servers)"\s*:/m;

/** A `$ref` reaches what a tool could, and the source's own JSON and YAML that is not hidden. */
async function readReferred({ project, signal, tree }: Reader, address: string): Promise<string> {
  if (isUrl(address)) {
    const url = URL.parse(address);
    if (!url || !/^https?:$/.test(url.protocol) || url.username || url.password)
      throw new DeptError("usage", "It is not a plain http or https URL.");
    return fetchText(project, url.href, signal);
  }
  if (!tree || /^\/|(^|\/)\./.test(address) || !/\.(json|ya?ml)$/i.test(address) || !tree.stat(address)?.isFile()) {
    throw new DeptError("usage", "It is not a JSON or YAML file within the source's folder.");
  }
  return readTextFile(join(tree.root, address), "It", MAX_DOCUMENT_BYTES);
}

/** An API's description or a list of MCP servers. Gives nothing for any other text, but names a format that Dept does not take. */
export async function readDocument(reader: Reader, text: string, address: string): Promise<Found | undefined> {
  const label = address || "The text";
  const document = await parseDocument(text, label).catch((error) => {
    if (MARKS.test(text) || text.length > MAX_FILE_BYTES) throw error;
  });
  if (isDescription(document)) {
    const signal = AbortSignal.any([reader.signal, AbortSignal.timeout(REFERENCES_TIMEOUT_MS)]);
    const api = await readDescription(document, text, address, (other) => readReferred({ ...reader, signal }, other));
    return { offers: [], skipped: [], api };
  }
  const servers = findServerEntries(document);
  if (servers) return offerServers(servers, isUrl(address) ? "" : address);
  const foreign = describeForeignFormat(document);
  if (foreign) throw new DeptError("usage", `${label}: ${foreign}`);
  return undefined;
}

/** For a folder with no agent: says what its files are, where Dept knows. */
export async function nameDocuments(tree: Tree, files: string[]): Promise<Skipped[]> {
  const named: Skipped[] = [];
  for (const path of files) {
    const document = await tree
      .text(path)
      .then((text) => parseDocument(text, path))
      .catch(() => undefined);
    const kind = isDescription(document)
      ? "an OpenAPI description"
      : findServerEntries(document) && "a list of MCP servers";
    const reason = kind ? `It is ${kind}.\nName the file itself.` : describeForeignFormat(document);
    if (reason) named.push({ slug: path, path, reason });
  }
  return named;
}
