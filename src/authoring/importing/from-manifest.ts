import { posix } from "node:path";
import { refuse } from "../../base/errors.ts";
import { isRecord } from "../../base/input-limits.ts";
import { parseSource } from "../../definitions/parse/read-source.ts";
import { agentSchema, KITS } from "../../kits/index.ts";
import type { Kit } from "../../kits/kit.ts";
import type { Contents, Files } from "./candidate.ts";
import type { Tree } from "./tree.ts";

export const FOLDER_KEYS = KITS.flatMap((kit: Kit) => kit.folderKeys ?? []);

/** Other tools use these keys too, in their own way. */
const SHARED_KEYS = ["name", "description", "kind", "model", "temperature", "tools", "skills"];

/** Whether the front matter of a Markdown file was written for Dept. */
export function isOwnMarkdown(tree: Tree, path: string, data: Record<string, unknown>): boolean {
  const { tools, skills, model } = data;
  if (Array.isArray(tools) && tools.some((tool) => isRecord(tool) && "action" in tool)) return true;
  if (typeof tools === "string" || (Array.isArray(tools) && typeof tools[0] === "string")) return false;
  const own = Object.keys(data).filter((key) => Object.hasOwn(agentSchema.shape, key));
  if (own.some((key) => !SHARED_KEYS.includes(key))) return true;
  if (own.length < Object.keys(data).length || tools !== undefined) return false;
  if (typeof skills === "string") return tree.stat(posix.join(posix.dirname(path), skills))?.isDirectory() === true;
  return typeof model === "string" && model.includes("/");
}

function getFolder(tree: Tree, path: string, key: string, written: string): string {
  const folder = posix.join(posix.dirname(path), written.replaceAll("\\", "/")).replace(/\/$/, "");
  const isHidden = /(^|\/)\./.test(posix.relative(posix.dirname(path), folder).replace(/^(\.\.(\/|$))+/, ""));
  if (!/^([/\\]|\w:)/.test(written) && folder !== "." && !isHidden && tree.stat(folder)?.isDirectory()) return folder;
  const remedy = "Add a folder that holds both the manifest and that one. Links and hidden folders are not followed.";
  refuse(`Its ${key}, ${written.slice(0, 200)}, is not a folder within the source.`, remedy);
}

/** A manifest written for Dept. Its text and comments are kept, and only the paths of its folders change. */
export async function fromManifest(tree: Tree, path: string, text: string): Promise<Contents> {
  const manifest = `agent${posix.extname(path).toLowerCase()}`;
  const { value } = await parseSource(manifest, text);
  const definition = isRecord(value) ? { ...value } : {};
  const leftOut: string[] = [];
  const folders: string[] = [];
  const files: Files = new Map();
  for (const key of FOLDER_KEYS) {
    const written = definition[key];
    if (typeof written !== "string") continue;
    const folder = getFolder(tree, path, key, written);
    const copied = tree.copy(folder, key, leftOut);
    for (const [file, bytes] of copied) files.set(file, bytes);
    folders.push(folder);
    if (copied.size === 0) leftOut.push(`Its ${key}: the folder ${folder} holds no file.`);
    definition[key] = copied.size > 0 ? key : undefined;
  }
  const { rewriteFile } = await import("../rewrite/text.ts");
  const moved = folders.length > 0 ? await rewriteFile(manifest, text, JSON.parse(JSON.stringify(definition))) : text;
  return { manifest, files: new Map([[manifest, Buffer.from(moved)], ...files]), leftOut, folders };
}
