import { sha256 } from "../base/hash.ts";
import type { Catalog } from "../definitions/catalog.ts";
import { findEntry } from "../definitions/compile/wiring.ts";
import type { NameListing } from "../journal/access-store.ts";

// Tells an edited team from another one under its name. A digest is a list of hashes: first that of the agent which
// starts the team, then a department's agents, or the texts that say what an agent is.

const hash = (text = ""): string => sha256(text).slice(0, 16);

/** Gives nothing while the team's file has errors, since it may be half written. */
export function digestTeam({ agents, departments, files, problems }: Catalog, name: string): string | undefined {
  if (problems.some(({ severity, file }) => severity === "error" && file === files.get(name)?.file)) return undefined;
  const agent = agents.get(name)?.value;
  const department = departments.get(name)?.value;
  if (department) {
    const entry = findEntry(department);
    const starter = department.members.find(({ alias }) => alias === entry)?.agent;
    return [starter, ...department.members.map((member) => member.agent)].map(hash).join(" ");
  }
  const texts = [agent?.description, agent?.system_prompt, agent?.remote?.card_url].filter(Boolean);
  return agent && [name, ...texts].map(hash).join(" ");
}

/** Less of a difference is enough for a name that has been seen missing. */
export function isAnotherTeam(known: NameListing, digest: string): boolean {
  const [oldStarter, ...oldParts] = known.digest?.split(" ") ?? [];
  const [starter, ...parts] = digest.split(" ");
  if (known.digest === digest) return false;
  if (oldParts.length === 0) return known.is_missing;
  const kept = oldParts.filter((part) => parts.includes(part));
  if (kept.length === 0) return known.is_missing || known.kind === "department";
  return known.is_missing && starter !== oldStarter && kept.length < oldParts.length;
}
