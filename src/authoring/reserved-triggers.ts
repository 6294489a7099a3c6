import { isDeepStrictEqual } from "node:util";
import { DeptError } from "../base/errors.ts";
import type { Catalog } from "../definitions/catalog.ts";
import { type Draft, loadCatalog } from "../definitions/load.ts";
import { findLikelyPerson, listNamedPeople } from "../definitions/people.ts";
import { listDeciders } from "./reserved.ts";

// Nobody decides a run that they started, but a trigger's runs count as nobody's. Someone who is named in a `by` could
// write a request into a trigger, or sign a delivery, and then approve it. Any team may be given a member or a peer
// later, so this holds for every trigger. Other admins gain nothing by it: they can start the same run themselves.

/** These start no run, and change no request. */
const FREE_KEYS = ["$schema", "description", "max_daily_usd"];

/** `editors` are those who would count as having started a run of their own. */
function findConflict(now: Catalog, editors: string[]): string | undefined {
  const { people } = now.project.value;
  for (const person of editors.flatMap((editor) => findLikelyPerson(people, editor) ?? [])) {
    for (const [slug, { file }] of now.files) {
      if (!now.agents.has(slug) && !now.departments.has(slug)) {
        return `${file} has errors, so it is not known whether it names ${person} to decide.`;
      }
      if (listDeciders(now, slug).some(({ by, self }) => !self && listNamedPeople(people, by).includes(person))) {
        return `${file} names ${person} to decide, and so ${person} could approve a run of their own making.`;
      }
    }
  }
  return undefined;
}

function readBoundKeys({ triggers }: Catalog, slug: string): object | undefined {
  const value = triggers.get(slug)?.value;
  return value && Object.fromEntries(Object.entries(value).filter(([key]) => !FREE_KEYS.includes(key)));
}

export async function refuseReservedTrigger(now: Catalog, draft: Draft, editors: string[]): Promise<void> {
  const conflict = findConflict(now, editors);
  if (!conflict) return;
  const then = await loadCatalog({ dir: now.dir, env: now.env, kits: now.kits }, draft);
  const before = readBoundKeys(now, draft.slug);
  if (before && isDeepStrictEqual(before, readBoundKeys(then, draft.slug))) return;
  const remedy = "Leave it to an admin who is not named. You can change only a trigger's description and its quota.";
  throw new DeptError("forbidden", `This trigger cannot be saved with your token. ${conflict}`, remedy);
}

/** Whoever chooses a webhook's secret can start its runs. */
export function refuseReservedSecret(now: Catalog, name: string, editors: string[]): void {
  const signs = [...now.triggers.values()].some(({ value }) => [value.webhook?.secret_env].flat().includes(name));
  const conflict = signs && findConflict(now, editors);
  if (!conflict) return;
  const cause = `A webhook's secret cannot be stored with your token. ${conflict}`;
  throw new DeptError("forbidden", cause, "Leave it to an admin who is not named.");
}
