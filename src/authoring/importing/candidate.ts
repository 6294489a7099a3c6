import { posix } from "node:path";
import { Document, isScalar, visit } from "yaml";
import { isName } from "../../base/names.ts";
import type { WrittenProject } from "../../kits/index.ts";

export type Format = "dept" | "plugin" | "markdown" | "a2a" | "openapi" | "mcp";

/** What a person chooses of an API. */
export interface ApiChoice {
  /** Operations' ids or tags. Default: all. */
  only?: string[];
  base_url?: string;
  /** The description's own schemes, or bearer, basic, header:<name>, query:<name> or none. */
  auth?: string[];
  /** Makes the slot one where a person signs in by OAuth. */
  issuer?: string;
  scopes?: string[];
}

/** How agents were made from an API's description. All that were made together share the slug. */
export type ApiTerms = ApiChoice & { slug: string; revision: number };

export type ServerDeclaration = NonNullable<WrittenProject["mcp_servers"]>[string];

/** By path, with forward slashes. */
export type Files = Map<string, Buffer>;

/** An agent as a source offers it, turned into the files of its folder. */
export interface Candidate {
  slug: string;
  /** Of its file within the source. Empty for a URL. Where one file gives several agents, `#` and a name follow. */
  path: string;
  format: Format;
  /** Which of `files` is the manifest. */
  manifest: string;
  files: Files;
  /** What it was made from, beside the files that it brings. */
  original: string;
  /** What could not be carried over, and why. */
  leftOut: string[];
  /** Those that it will reach though its manifest does not name them. */
  hosts?: string[];
  /** The source's folders that it brings, in which nothing else is an agent. */
  folders?: string[];
  warnings?: string[];
  api?: ApiTerms;
  /** The MCP server that dept.yaml must declare for it, under its slug. */
  server?: ServerDeclaration;
}

/** An agent that a source offers. A Markdown agent's access depends on the slug that it is given. */
export interface Offer extends Pick<Candidate, "slug" | "path" | "folders"> {
  description?: string;
  as(slug: string, choice?: ApiChoice): Candidate;
}

/** The part of a candidate that depends on its format. */
export type Contents = Pick<Candidate, "manifest" | "files" | "leftOut" | "folders">;

/** Something that was meant as an agent, and cannot be added. */
export interface Skipped {
  slug: string;
  path: string;
  /** The cause, then the remedy on the next line. */
  reason: string;
  /** Another slug would let it be added. */
  is_taken?: boolean;
}

export const asText = (value: unknown): string | undefined => (typeof value === "string" && value.trim()) || undefined;

export function toSlug(name: string | undefined, fallback: string): string {
  const slug = (name ?? "")
    .normalize()
    .toLowerCase()
    .slice(0, 64)
    .replaceAll(/[^\p{L}\p{M}\p{N}_.-]+/gu, "-")
    .replaceAll(/^[_.-]+|[_.-]+$/g, "");
  return isName(slug) ? slug : fallback;
}

/** A file called agent or manifest is known by its folder. */
export function deriveSlug(path: string, rootName: string): string {
  const stem = posix.parse(path).name.replace(/\.agent$/i, "");
  const folder = posix.basename(posix.dirname(path)).replace(/^\.$/, () => rootName);
  const name = (/^(agent|manifest|plugin)$/i.test(stem) ? folder : stem).normalize();
  return isName(name) ? name : toSlug(name, "agent");
}

/** A short list of words stays on one line. */
export function writeYaml(value: object): string {
  const document = new Document(value, { aliasDuplicateObjects: false });
  visit(document, {
    Seq(_, list) {
      list.flow = list.items.every((item) => isScalar(item) && !/\s/.test(String(item.value)));
    },
  });
  return document.toString({ lineWidth: 0, flowCollectionPadding: false });
}

export function buildManifest(definition: object, more: Files = new Map()): Pick<Candidate, "manifest" | "files"> {
  const text = writeYaml(definition);
  return { manifest: "agent.yaml", files: new Map([["agent.yaml", Buffer.from(text)], ...more]) };
}

export function describeUnusedKeys(owner: string, keys: string[]): string[] {
  return keys.length > 0 ? [`${owner} ${keys.join(", ")}: Dept has no such setting.`] : [];
}
