import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { DeptError } from "../../base/errors.ts";
import { isRecord } from "../../base/input-limits.ts";
import type { Catalog } from "../../definitions/catalog.ts";
import { isFolder, listEntries } from "../../definitions/parse/discover.ts";
import { SCRIPTED } from "../../definitions/providers/providers.ts";
import { TESTS_FOLDER } from "../../definitions/schemas/test.ts";
import { type DataFile, readDataFiles, readIfReadable } from "../data-files.ts";
import { type DefinitionFile, type VersionedFile, writeDefinition } from "../definition-file.ts";
import type { Renaming } from "../rewrite/renames.ts";
import { type Rename, renameInTests, renameInTurns } from "./rename.ts";

/** A file, other than the department's own, that names an alias which is renamed or removed. */
export interface Mention {
  file: string;
  aliases: string[];
  is_mended: boolean;
  /** What is left for a person to do. */
  note?: string;
}

interface Found {
  mention: Mention;
  mending?: { onDisk: VersionedFile; text: string };
}

interface Change {
  catalog: Catalog;
  dir: string;
  slug: string;
  /** The department's aliases as it is saved now. */
  aliases: string[];
  /** What each that changes becomes. Null for one that is removed. */
  fates: Map<string, string | null>;
}

const DATASET = /\.(csv|tsv|jsonl|ndjson)$/i;
const MAX_DATASETS = 50;

function followRenamings(aliases: string[], renamed: Renaming[]): Change["fates"] {
  const follow = (now: string | null, { key, from, to }: Renaming) => (key === "alias" && from === now ? to : now);
  const fates = aliases.map((alias) => [alias, renamed.reduce(follow, alias)] as const);
  return new Map(fates.filter(([alias, fate]) => fate !== alias));
}

function listNamed({ fates }: Change, text: string): string[] {
  const words = new Set(text.normalize().split(/(?:\\n|[^\p{L}\p{M}\p{N}_-])+/u));
  return [...fates.keys()].filter((alias) => words.has(alias) || (alias.includes(".") && text.includes(alias)));
}

/** Gives a function that renames, and the set of the changed aliases that it has been given. */
function createRename({ fates }: Change): [Rename, Set<string>] {
  const met = new Set<string>();
  const rename: Rename = (alias) => {
    if (fates.has(alias)) met.add(alias);
    return fates.get(alias) ?? alias;
  };
  return [rename, met];
}

const tellOf = (file: string, aliases: string[], note: string): Found[] =>
  aliases.length > 0 ? [{ mention: { file, aliases, is_mended: false, note } }] : [];

/** `respelt` has the file's own structure, and `value` may have more. */
async function planMending(onDisk: DataFile, aliases: string[], respelt: object, value = respelt): Promise<Found[]> {
  const { file } = onDisk;
  const [{ respell }, { rewriteFile }] = await Promise.all([
    import("../rewrite/respell.ts"),
    import("../rewrite/text.ts"),
  ]);
  try {
    const start = /\.toml$/i.test(file) ? onDisk.text : respell(onDisk.text, respelt);
    const text = await rewriteFile(file, start, { ...value });
    return [{ mention: { file, aliases, is_mended: true }, mending: { onDisk, text } }];
  } catch (error) {
    if (!(error instanceof DeptError)) throw error;
    return tellOf(file, aliases, "The change cannot be written into it as it stands.");
  }
}

const withNote = (found: Found[], note: string | false): Found[] =>
  found.map((one) => (note ? { ...one, mention: { ...one.mention, note } } : one));

function describeRemoved({ fates }: Change, aliases: string[]): string | false {
  const removed = aliases.filter((alias) => fates.get(alias) === null);
  return removed.length > 0 && `It still expects ${removed.join(", ")}, which is removed.`;
}

async function findInTests(change: Change, read: DataFile): Promise<Found[]> {
  const { file, value } = read;
  const team = value.run ?? change.catalog.triggers.get(String(value.trigger))?.value.run;
  if (team !== change.slug) return [];
  const [rename, met] = createRename(change);
  const renamed = renameInTests(value, rename);
  const tests = [value.tests].flat().filter(isRecord);
  const recorded = listNamed(change, JSON.stringify(tests.map(({ recording }) => recording)));
  const computed = listNamed(change, JSON.stringify(tests.map(({ expect }) => isRecord(expect) && expect.cel)));
  const aliases = [...new Set([...met, ...recorded, ...computed])];
  const note =
    describeRemoved(change, aliases) ||
    (recorded.length > 0 && "Its recording holds the old name, and must be recorded again.") ||
    (computed.length > 0 && "A `cel` condition in it holds the old name.");
  if (isDeepStrictEqual(renamed, value)) return tellOf(file, aliases, note || "");
  return withNote(await planMending(read, aliases, renamed), note);
}

/** The aliases of each other team. An agent that runs alone goes by its slug. */
function listOtherTeams({ catalog, slug }: Change): string[][] {
  const departments = [...catalog.departments].filter(([other]) => other !== slug);
  return [
    ...departments.map(([, { value }]) => value.members.map(({ alias }) => alias)),
    ...[...catalog.agents.keys()].map((agent) => [agent]),
  ];
}

/** Every team reads the same scripts. So replies that another team may use are copied, and never moved or changed. */
async function findInScript(change: Change, read: DataFile): Promise<Found[]> {
  const { file, value } = read;
  if (!isRecord(value.replies)) return [];
  const others = listOtherTeams(change);
  const named = new Set<string>();
  const kept: [string, unknown][] = [];
  let isShared = false;
  const moved = Object.entries(value.replies).map(([alias, turns]): [string, unknown] => {
    if (!change.aliases.includes(alias)) return [alias, turns];
    const [rename, met] = createRename(change);
    const [to, renamed] = [rename(alias), renameInTurns(turns, rename)];
    for (const one of met) named.add(one);
    const sharing = others.filter((team) => team.includes(alias));
    if (to !== alias && sharing.length > 0) kept.push([alias, turns]);
    if (to === alias && sharing.some((team) => team.some((one) => met.has(one)))) isShared = true;
    return [to, renamed];
  });
  const aliases = [...named];
  const replies = Object.fromEntries([...moved, ...kept]);
  if (isShared || Object.keys(replies).length < moved.length + kept.length) {
    return tellOf(file, aliases, "Another team uses the same replies, so they are left as they are.");
  }
  const note = describeRemoved(change, aliases);
  if (isDeepStrictEqual(replies, value.replies)) return tellOf(file, aliases, note || "");
  const respelt = { ...value, replies: Object.fromEntries(moved) };
  return withNote(await planMending(read, aliases, respelt, { ...value, replies }), note);
}

function listDatasets(dir: string, folder = "", depth = 0): string[] {
  return listEntries(join(dir, folder)).flatMap((entry) => {
    if (DATASET.test(entry)) return folder + entry;
    const isWalked = depth < 2 && entry !== "node_modules" && isFolder(join(dir, folder, entry));
    return isWalked ? listDatasets(dir, `${folder}${entry}/`, depth + 1) : [];
  });
}

/** A dataset does not say which team it is for, so it is never changed. */
async function findInDatasets(change: Change): Promise<Found[]> {
  const found: Found[] = [];
  for (const file of listDatasets(change.dir).slice(0, MAX_DATASETS)) {
    const text = (await readIfReadable(change.dir, file))?.text ?? "";
    if (!/^[^\n]*\broute\b|"(route|called|not_called|member)"/i.test(text)) continue;
    found.push(...tellOf(file, listNamed(change, text), "If its cases are for this team, change their routes."));
  }
  return found;
}

function findInTriggers(change: Change): Found[] {
  return [...change.catalog.triggers.values()].flatMap(({ file, value: { run, prompt, input } }) => {
    const aliases = run === change.slug ? listNamed(change, JSON.stringify([prompt, input])) : [];
    return tellOf(file, aliases, "Its request has this word. Change it if it means the member.");
  });
}

/** The tests, scripts, datasets and triggers that name an alias which these renamings change. It writes nothing. */
export async function findMentions(
  catalog: Catalog,
  { kind, slug }: DefinitionFile,
  renamed: Renaming[] = [],
): Promise<Found[]> {
  const members = kind === "department" ? catalog.departments.get(slug)?.value.members : undefined;
  const aliases = members?.map(({ alias }) => alias) ?? [];
  const fates = followRenamings(aliases, renamed);
  const { dir } = catalog;
  if (fates.size === 0 || dir === undefined) return [];
  const change = { catalog, dir, slug, aliases, fates };
  const words = [...fates.keys()];
  const found: Found[] = [];
  for (const read of await readDataFiles(dir, TESTS_FOLDER, words)) found.push(...(await findInTests(change, read)));
  for (const read of await readDataFiles(dir, SCRIPTED, words)) found.push(...(await findInScript(change, read)));
  return [...found, ...(await findInDatasets(change)), ...findInTriggers(change)];
}

/** The department is saved by now, so a file that cannot be mended is reported and fails nothing. */
export function mendMention(dir: string, { mention, mending }: Found): Mention {
  try {
    if (mending) writeDefinition(dir, mending.onDisk, mending.text);
    return mention;
  } catch (error) {
    if (!(error instanceof DeptError)) throw error;
    return { ...mention, is_mended: false, note: error.summary };
  }
}
