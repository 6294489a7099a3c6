import { posix } from "node:path";
import { DeptError } from "../../base/errors.ts";
import { findExcess, isRecord, MAX_FILE_BYTES } from "../../base/input-limits.ts";
import { listGroups } from "../../base/lists.ts";
import { parseFrontMatter } from "../../definitions/parse/front-matter.ts";
import { DATA_EXTENSIONS, parseSource } from "../../definitions/parse/read-source.ts";
import { SyntaxProblem } from "../../definitions/parse/source.ts";
import type { ProjectDefinition } from "../../definitions/schemas/project.ts";
import { asText, type Candidate, deriveSlug, type Offer, type Skipped, toSlug } from "./candidate.ts";
import { fromManifest, isOwnMarkdown } from "./from-manifest.ts";
import { fromMarkdown } from "./from-markdown.ts";
import { fromPlugin, isPlugin } from "./from-plugin.ts";
import { nameDocuments } from "./read-document.ts";
import type { Tree } from "./tree.ts";

const MAX_AGENTS = 2000;
const MAX_NAMED_DOCUMENTS = 200;
const NOT_AGENTS = /(^|\/)(readme|skill|claude|agents|contributing|changelog)\.md$|(^|\/)_[^/]*$/i;
const IN_AGENTS = /(^|\/)(sub)?agents?\/([^/]+|[^/]+\/(agent|manifest)\.\w+)$|\.agent\.md$/i;
const IN_OTHER_PARTS = /(^|\/)(skills|commands|templates|issue_template)\//i;
const MANIFEST_KEYS = /\b(system_prompt|card_url|coding_agent)\b/;

export const createOffer = (candidate: Candidate, description?: string): Offer => ({
  ...candidate,
  description,
  as: (slug) => ({ ...candidate, slug }),
});

/** `isMeant` says that the file was named, or lies where agents do. Any other is an agent only if it looks like one. */
async function findOffer(tree: Tree, path: string, isMeant: boolean, settings: ProjectDefinition) {
  const original = await tree.text(path);
  const base = { path, original, slug: deriveSlug(path, tree.name) };
  const own = async (description: unknown): Promise<Offer> =>
    createOffer({ ...base, format: "dept", ...(await fromManifest(tree, path, original)) }, asText(description));

  if (/\.md$/i.test(path)) {
    const matter = parseFrontMatter(original);
    if (!matter) {
      if (!isMeant) return undefined;
      throw new SyntaxProblem(1, "The file has no front matter.", "Put its name between two lines of --- at the top.");
    }
    const { data } = matter;
    if (isOwnMarkdown(tree, path, data)) return own(data.description);
    const isCommand = "allowed-tools" in data || "argument-hint" in data;
    if (!isMeant && (isCommand || !asText(data.name) || !asText(data.description))) return undefined;
    const format = "markdown";
    const as = (slug: string): Candidate => ({ ...base, slug, format, ...fromMarkdown(matter, slug, settings) });
    return { ...createOffer(as(toSlug(asText(data.name), base.slug)), asText(data.description)), as };
  }
  const isPackage = posix.basename(path) === "plugin.json";
  if (!isMeant && !isPackage && !MANIFEST_KEYS.test(original)) return undefined;
  const { value } = await parseSource(path, original);
  if (!isRecord(value) || findExcess(value)) return undefined;
  if (isPlugin(value)) {
    const slug = toSlug(asText(value.name), base.slug);
    const contents = await fromPlugin(tree, path, value);
    return createOffer({ ...base, slug, format: "plugin", ...contents }, asText(value.description));
  }
  const isAgent =
    "system_prompt" in value || "coding_agent" in value || (isRecord(value.remote) && "card_url" in value.remote);
  return isAgent ? own(value.description) : undefined;
}

/** Those that share a slug are told apart by the first folder in which their paths differ, or else by a number. */
function makeSlugsUnique(offers: Offer[]): Offer[] {
  const taken = new Set(offers.map(({ slug }) => slug.toLowerCase()));
  return listGroups(offers, ({ slug }) => slug.toLowerCase()).flatMap(([first, ...others]) => [
    first,
    ...others.map((offer) => {
      const steps = first.path.split("/");
      const own = offer.path.split("/").find((step, index) => step !== steps[index]) ?? "";
      let slug = toSlug(`${offer.slug}-${own.replace(/\.\w+$/, "")}`, offer.slug);
      for (let count = 2; taken.has(slug); count++) slug = `${offer.slug.slice(0, 58).toLowerCase()}-${count}`;
      taken.add(slug);
      return { ...offer, slug };
    }),
  ]);
}

/** The agents in one file of a tree, or in all under one of its folders. */
export async function findAgents(tree: Tree, start: string, settings: ProjectDefinition) {
  const isFile = tree.stat(start)?.isFile() === true;
  const { files, links } = isFile ? { files: [start], links: [] } : tree.list(start);
  const isMeant = (path: string): boolean => isFile || IN_AGENTS.test(`${tree.name}/${path}`);
  const mayBeAgent = (path: string): boolean =>
    [...DATA_EXTENSIONS, ".md"].includes(posix.extname(path).toLowerCase()) &&
    (isFile || !(NOT_AGENTS.test(path) || IN_OTHER_PARTS.test(posix.relative(start, path))));
  const offers: Offer[] = [];
  const skipped: Skipped[] = [];
  const skip = (path: string, reason: string) => skipped.push({ slug: deriveSlug(path, tree.name), path, reason });
  for (const link of links.filter(mayBeAgent).filter(isMeant))
    skip(link, "It is a link, and links are not followed.\nAdd the file itself.");
  // A large file elsewhere, such as a lock file, is skipped silently.
  const isSmall = (path: string): boolean => (tree.stat(path)?.size ?? 0) <= MAX_FILE_BYTES;
  for (const path of files.filter((file) => mayBeAgent(file) && (isMeant(file) || isSmall(file)))) {
    try {
      const offer = await findOffer(tree, path, isMeant(path), settings);
      if (offer) offers.push(offer);
    } catch (error) {
      if (error instanceof SyntaxProblem) skip(path, `Line ${error.line}: ${error.message}\n${error.remedy}`);
      else if (error instanceof DeptError && error.code !== "too_large") skip(path, error.message);
      else throw error;
    }
    if (offers.length > MAX_AGENTS) {
      throw new DeptError("too_large", `The source has more than ${MAX_AGENTS} agents.`, "Name a folder within it.");
    }
  }
  if (offers.length === 0 && !isFile) {
    const documents = files.filter((file) => /\.(json|ya?ml)$/i.test(file)).slice(0, MAX_NAMED_DOCUMENTS);
    skipped.push(
      ...(await nameDocuments(
        tree,
        documents.filter((file) => !skipped.some(({ path }) => path === file)),
      )),
    );
  }
  const brought = offers.flatMap((offer) => (offer.folders ?? []).map((folder) => ({ folder, by: offer.path })));
  const standsAlone = ({ path }: { path: string }): boolean =>
    !brought.some(({ folder, by }) => by !== path && path.startsWith(`${folder}/`));
  return { offers: makeSlugsUnique(offers.filter(standsAlone)), skipped: skipped.filter(standsAlone) };
}
