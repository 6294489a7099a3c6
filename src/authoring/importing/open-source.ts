import { existsSync, realpathSync, writeFileSync } from "node:fs";
import { basename, dirname, join, posix, relative, resolve, sep } from "node:path";
import { unescape as decode } from "node:querystring";
import { pathToFileURL } from "node:url";
import { DeptError, refuse } from "../../base/errors.ts";
import { allowPrivateRemedy, findAddressRefusal } from "../../base/hosts.ts";
import { MAX_DOCUMENT_BYTES } from "../../base/input-limits.ts";
import { isInside } from "../../base/paths.ts";
import { readTextFile } from "../../base/read-text.ts";
import { withScratchFolder } from "../../base/scratch.ts";
import { isFolder } from "../../definitions/parse/discover.ts";
import type { Project } from "../../engine/project.ts";
import { clone } from "./clone.ts";
import { fetchText } from "./documents.ts";
import { createOffer, findAgents } from "./find-agents.ts";
import { fromCard } from "./from-card.ts";
import { type Found, readDocument } from "./read-document.ts";
import { Tree } from "./tree.ts";
import { UPLOADED } from "./uploaded.ts";

/** A source, read whole into memory. What is added is what was read, however the source changes meanwhile. */
export interface OpenSource extends Found {
  /** A URL, or a folder's path from the project's. */
  source: string;
  ref?: string;
  commit?: string;
  /** Only the operator may add what changes dept.yaml. */
  isOperator?: boolean;
}

export interface SourceOptions {
  /** What a relative path starts from. */
  base: string;
  /** Of this machine's files, only those under `base` may be read. */
  isConfined?: boolean;
  isOperator?: boolean;
  /** What was pasted or piped in, in place of a path. */
  text?: string;
  /** The contents of a file from another computer. What is given is then its name. */
  upload?: string;
  signal: AbortSignal;
}

const REF = /^\w[\w./-]{0,199}$/;
const FORGES = ["github.com", "gitlab.com", "bitbucket.org", "codeberg.org"];
const GITHUB_PAGE = /^(\/[^/]+\/[^/]+)\/(?:tree|blob)\/([^/]+)\/?(.*)$/;

const PASTED = "pasted text";
const DOCUMENT = /\.(json|ya?ml)$/i;

/** A file that is named may be an API's description or a list of servers, which are not looked for in a folder. */
async function searchTree(project: Project, tree: Tree, start: string, signal: AbortSignal): Promise<Found> {
  if (tree.stat(start)?.isFile() && !/\.(md|toml)$/i.test(start)) {
    const text = await readTextFile(join(tree.root, start), start, MAX_DOCUMENT_BYTES);
    if (!text.trim()) refuse(`${start} is empty.`, "Check that it was saved, or downloaded whole.");
    const found = await readDocument({ project, signal, tree }, text, start);
    if (found) return found;
  }
  return findAgents(tree, start, project.host.settings);
}

async function openText(project: Project, text: string, signal: AbortSignal): Promise<OpenSource> {
  const found = await readDocument({ project, signal }, text, "");
  if (found) return { source: PASTED, ...found };
  refuse(
    "The text is neither a list of MCP servers nor an OpenAPI description.",
    "Save an agent as a file, and add that.",
  );
}

async function openDocument(project: Project, source: string, signal: AbortSignal): Promise<OpenSource> {
  const text = await fetchText(project, source, signal);
  const found = await readDocument({ project, signal }, text, source);
  return { source, ...(found ?? { offers: [createOffer(fromCard(source, text))], skipped: [] }) };
}

/** `url#ref:path`, where both are optional, or the address of a folder's or a file's page on GitHub. */
async function openGit(project: Project, given: URL, signal: AbortSignal): Promise<OpenSource> {
  const url = new URL(given);
  const page = url.host === "github.com" ? GITHUB_PAGE.exec(url.pathname) : null;
  const [ref, path] = (page ? page.slice(2) : url.hash.slice(1).split(":")).map((part) => decode(part));
  url.hash = "";
  url.pathname = (page?.[1] ?? url.pathname).replace(/\/$/, "");
  // Some would redirect to this, and no redirect is followed.
  if (FORGES.includes(url.host) && !url.pathname.endsWith(".git")) url.pathname += ".git";
  if (ref && !REF.test(ref)) refuse("That is not a ref.", "Name a branch, a tag or a whole commit.");
  return withScratchFolder("dept-add-", async (scratch) => {
    const name = decode(posix.basename(url.pathname)).replace(/\.git$/, "");
    const { root, commit } = await clone(url, ref || "HEAD", scratch, project.host, signal);
    const tree = new Tree(root, name);
    const start = posix.normalize(path || ".").replace(/\/$/, "");
    if (!tree.stat(start)) refuse(`The repository has no ${start}.`, "Check the path.");
    const found = await searchTree(project, tree, start, signal);
    return { source: url.href, ref: ref || undefined, commit, ...found };
  });
}

async function openUrl(project: Project, url: URL, signal: AbortSignal): Promise<OpenSource> {
  if (url.username || url.password || url.search) {
    const remedy =
      "Leave them out: the URL is written into the project. Add a clone of a private repository, or a download of a file.";
    refuse("The URL holds a user, a password or a query.", remedy);
  }
  const refusal = findAddressRefusal(url, project.host.settings.network?.allow_private ?? []);
  if (refusal) refuse(refusal, allowPrivateRemedy(url.host));
  // A forge serves its own description, and raw files, beside its repositories.
  const isRepository = FORGES.includes(url.host) && !/^\/[^/]+\.json$|\/raw\/.*\.(json|ya?ml)$/.test(url.pathname);
  if (isRepository || url.hash || /\.git\/?$/.test(url.pathname)) return openGit(project, url, signal);
  if (DOCUMENT.test(url.pathname)) return openDocument(project, url.href, signal);
  try {
    return await openDocument(project, `${url.href.replace(/\/$/, "")}/.well-known/agent-card.json`, signal);
  } catch (error) {
    if (!(error instanceof DeptError)) throw error;
    // A description's URL often has no extension, as in /v3/api-docs.
    const text = await fetchText(project, url.href, signal).catch(() => "");
    const isPage = /^\s*</.test(text);
    const found = await readDocument({ project, signal }, isPage ? "" : text, url.href);
    if (found) return { source: url.href, ...found };
    const cause = isPage
      ? `${url.href} is a web page. An API's page often links to its description, in JSON or YAML.`
      : error.summary;
    refuse(cause, "Give the card's or the description's own URL, or end a repository's URL with .git.");
  }
}

function isWithin(folder: string, path: string): boolean {
  return isInside(folder, path) && !relative(folder, path).split(sep).includes(".dept");
}

async function openPath(project: Project, given: string, options: SourceOptions): Promise<OpenSource> {
  const { base, isConfined, signal } = options;
  const written = resolve(base, given);
  const path = existsSync(written) ? realpathSync(written) : undefined;
  if (isConfined && !(path && isWithin(realpathSync(base), path))) {
    refuse("There is no such file within the project's folder.", "Give a URL, or use `dept add`.");
  }
  if (!path) refuse(`There is no file or folder ${given}.`, "Give a path, or a URL that starts with https://.");
  const isBare = existsSync(join(path, "HEAD")) && isFolder(join(path, "objects"));
  if (isBare) return openGit(project, pathToFileURL(path), signal);
  const root = isFolder(path) ? path : dirname(path);
  const start = root === path ? "." : basename(path);
  const tree = new Tree(root, basename(root));
  if (!tree.stat(start)?.isFile() && start !== ".") {
    refuse(`${given} is not a plain file.`, "Save it as one, and add that.");
  }
  const source = relative(realpathSync(project.host.dir), root).split(sep).join("/") || ".";
  return { source, ...(await searchTree(project, tree, start, signal)) };
}

/** It is read alone in a folder, so it can refer to no other file. */
function openUpload(project: Project, given: string, text: string, signal: AbortSignal): Promise<OpenSource> {
  // A browser numbers a second download, which is still the same source.
  const name =
    given
      .replace(/ ?\(\d+\)(?=\.\w+$)/, "")
      .replaceAll(/[^\p{L}\p{N}_.-]+/gu, "-")
      .replace(/^[._-]+/, "")
      .slice(-60) || "file";
  return withScratchFolder("dept-add-", async (scratch) => {
    writeFileSync(join(scratch, name), text);
    return {
      source: UPLOADED,
      ...(await searchTree(project, new Tree(scratch, posix.parse(name).name), name, signal)),
    };
  });
}

function openAny(project: Project, given: string, options: SourceOptions): Promise<OpenSource> {
  if (options.upload !== undefined) return openUpload(project, given, options.upload, options.signal);
  if (options.text !== undefined || /^\{\s*"/.test(given))
    return openText(project, options.text ?? given, options.signal);
  if (!/^([a-z][\w+.-]*:\/\/|[\w.-]+@[\w.-]+:)/i.test(given)) return openPath(project, given, options);
  const url = URL.parse(given);
  if (url?.protocol === "https:" || url?.protocol === "http:") return openUrl(project, url, options.signal);
  if (url?.protocol === "file:" && !options.isConfined) return openGit(project, url, options.signal);
  refuse("Dept cannot read that kind of URL.", "Use https, or clone it yourself and add the folder.");
}

/** Reads a folder, a file, a git repository, an API's description or an A2A card, and runs nothing from it. */
export async function openSource(project: Project, given: string, options: SourceOptions): Promise<OpenSource> {
  if (!given.trim()) refuse("The source is empty.", "Give a folder, a file or a URL.");
  const opened = await openAny(project, given.trim(), options);
  if (opened.api || opened.offers.length + opened.skipped.length > 0)
    return { ...opened, isOperator: options.isOperator };
  const remedy =
    "Dept reads its own manifests, Agent Plugins packages, OpenAPI, mcpServers JSON, and Markdown with a name and a description on top.";
  refuse(`No agent was found in ${opened.source === PASTED ? "the text" : given}.`, remedy);
}
