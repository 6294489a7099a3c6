import { join } from "node:path";
import type { Catalog } from "../../definitions/catalog.ts";
import { listResources } from "../../definitions/compile/programs.ts";
import { TESTS_FOLDER } from "../../definitions/schemas/test.ts";
import { nameTriggerCaller } from "../../definitions/schemas/trigger.ts";
import type { Worker } from "../../engine/worker.ts";
import { agentCaller } from "../../journal/access-store.ts";
import { readDataFiles } from "../data-files.ts";
import type { DefinitionFile } from "../definition-file.ts";
import { findUsers, mentions } from "../importing/remove.ts";
import type { Use } from "./use.ts";

const MAX_RUNS = 20;

const asUses = (kind: Use["kind"], effect: Use["effect"], names: string[]): Use[] =>
  names.map((name) => ({ kind, name, effect }));

function findInDefinitions(catalog: Catalog, dir: string, slug: string): Use[] {
  const { files, triggers, triggerFiles, project, kits } = catalog;
  const users = findUsers(catalog, dir, slug);
  const starting = [...triggerFiles].filter(([trigger, file]) =>
    triggers.has(trigger) ? triggers.get(trigger)?.value.run === slug : mentions(join(dir, file), slug),
  );
  // A later agent of this name would get what dept.yaml gives it.
  const keys = listResources(project.value, kits).grants.flatMap((grant) => (grant.slug === slug ? grant.key : []));
  return [
    ...[...files.values()].flatMap((one) => asUses(one.kind, "blocks", users.includes(one.file) ? [one.slug] : [])),
    ...asUses(
      "trigger",
      "blocks",
      starting.map(([trigger]) => trigger),
    ),
    ...asUses("setting", "blocks", keys),
  ];
}

async function findAccess({ store: { access } }: Worker, { files }: Catalog, slug: string): Promise<Use[]> {
  const callers = (await access.grants({ target: slug })).map(({ caller }) => caller);
  const peers = [...files.keys()].filter((other) => callers.includes(agentCaller(other)));
  return [
    ...asUses(
      "peer",
      "blocks",
      peers.filter((peer) => peer !== slug),
    ),
    ...asUses("exposure", "stops", (await access.exposure(slug)) ? [slug] : []),
    ...asUses(
      "grant",
      "stops",
      callers.filter((caller) => !caller.startsWith(agentCaller(""))),
    ),
  ];
}

/** A test file that names nothing stops every other test, so it goes with what it tests. */
async function findTests(dir: string, key: "run" | "trigger", slug: string): Promise<Use[]> {
  const files = await readDataFiles(dir, TESTS_FOLDER, [slug]);
  return asUses(
    "test",
    "goes",
    files.flatMap(({ file, value }) => (value[key] === slug ? file : [])),
  );
}

export async function findUses(worker: Worker, dir: string, { kind, slug }: DefinitionFile): Promise<Use[]> {
  const { catalog } = worker.project;
  const whose = kind === "trigger" ? { caller: nameTriggerCaller(slug) } : { names: [slug] };
  const runs = await worker.store.runs({ ...whose, status: ["working", "waiting"], limit: MAX_RUNS });
  const ids = runs.map(({ run_id }) => run_id);
  if (kind === "trigger") return [...asUses("run", "continues", ids), ...(await findTests(dir, "trigger", slug))];
  return [
    ...findInDefinitions(catalog, dir, slug),
    ...asUses("run", "blocks", ids),
    ...(await findAccess(worker, catalog, slug)),
    ...(await findTests(dir, "run", slug)),
  ];
}
