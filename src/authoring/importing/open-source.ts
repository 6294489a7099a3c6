import { existsSync, realpathSync } from "node:fs";
import { basename, dirname, join, posix, relative, resolve, sep } from "node:path";
import { unescape as decode } from "node:querystring";
import { pathToFileURL } from "node:url";
import { DeptError, refuse } from "../../base/errors.ts";
import { allowPrivateRemedy, findAddressRefusal } from "../../base/hosts.ts";
import { isInside } from "../../base/paths.ts";
import { withScratchFolder } from "../../base/scratch.ts";
import { isFolder } from "../../definitions/parse/discover.ts";
import type { Project } from "../../engine/project.ts";
import type { Skipped } from "./candidate.ts";
import { clone } from "./clone.ts";
import { createOffer, findAgents, type Offer } from "./find-agents.ts";
import { fromCard } from "./from-card.ts";
import { Tree } from "./tree.ts";

/** A source, read whole into memory. What is added is what was read, however the source changes meanwhile. */
export interface OpenSource {
  /** A URL, or a folder's path from the project's. */
  source: string;
  ref?: string;
  commit?: string;
  offers: Offer[];
  skipped: Skipped[];
}

export interface SourceOptions {
  /** What a relative path starts from. */
  base: string;
  /** Of this machine's files, only those under `base` may be read. */
  isConfined?: boolean;
  signal: AbortSignal;
}

const REF = /^\w[\w./-]{0,199}$/;
const FORGES = ["github.com", "gitlab.com", "bitbucket.org", "codeberg.org"];
const GITHUB_PAGE = /^(\/[^/]+\/[^/]+)\/(?:tree|blob)\/([^/]+)\/?(.*)$/;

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
    const found = await findAgents(tree, start, project.host.settings);
    return { source: url.href, ref: ref || undefined, commit, ...found };
  });
}

async function openUrl(project: Project, url: URL, signal: AbortSignal): Promise<OpenSource> {
  if (url.username || url.password || url.search) {
    const remedy = "Leave them out: the URL is written into the project. For a private repository, add a clone of it.";
    refuse("The URL holds a user, a password or a query.", remedy);
  }
  const refusal = findAddressRefusal(url, project.host.settings.network?.allow_private ?? []);
  if (refusal) refuse(refusal, allowPrivateRemedy(url.host));
  if (FORGES.includes(url.host) || url.hash || /\.git\/?$/.test(url.pathname)) return openGit(project, url, signal);
  const isCard = url.pathname.endsWith(".json");
  const cardUrl = isCard ? url.href : `${url.href.replace(/\/$/, "")}/.well-known/agent-card.json`;
  try {
    return { source: cardUrl, offers: [createOffer(await fromCard(project, cardUrl, signal))], skipped: [] };
  } catch (error) {
    if (isCard || !(error instanceof DeptError)) throw error;
    refuse(error.summary, "Give the card's own URL, or end a repository's URL with .git.");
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
  return { source, ...(await findAgents(tree, start, project.host.settings)) };
}

function openAny(project: Project, given: string, options: SourceOptions): Promise<OpenSource> {
  if (!/^([a-z][\w+.-]*:\/\/|[\w.-]+@[\w.-]+:)/i.test(given)) return openPath(project, given, options);
  const url = URL.parse(given);
  if (url?.protocol === "https:" || url?.protocol === "http:") return openUrl(project, url, options.signal);
  if (url?.protocol === "file:" && !options.isConfined) return openGit(project, url, options.signal);
  refuse("Dept cannot read that kind of URL.", "Use https, or clone it yourself and add the folder.");
}

/** Reads a folder, a file, a git repository or an A2A card, and runs nothing from it. */
export async function openSource(project: Project, given: string, options: SourceOptions): Promise<OpenSource> {
  if (!given.trim()) refuse("The source is empty.", "Give a folder, a file or a URL.");
  const opened = await openAny(project, given.trim(), options);
  if (opened.offers.length + opened.skipped.length > 0) return opened;
  const remedy =
    "Dept reads its own manifests, Agent Plugins packages, and Markdown with a name and a description on top.";
  refuse(`No agent was found in ${given}.`, remedy);
}
