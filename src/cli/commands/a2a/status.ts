import type { Command } from "commander";
import type { Worker } from "../../../engine/worker.ts";
import { withWorker } from "../../invocation.ts";
import { formatCost, print, printJson, usd } from "../../output.ts";
import { table } from "../../table.ts";

function about({ project }: Worker, name: string): { name: string; kind: string; description: string | null } {
  const department = project.catalog.departments.get(name);
  const { description = null } = (department ?? project.catalog.agents.get(name))?.value ?? {};
  return { name, kind: department ? "department" : "agent", description };
}

async function showPeers(worker: Worker, agent: string, json?: boolean): Promise<void> {
  const [{ Caller }, { principalOfAgent }, { dailyPool }] = await Promise.all([
    import("../../../service/caller.ts"),
    import("../../../service/grants.ts"),
    import("../../../journal/store.ts"),
  ]);
  const caller = new Caller(worker, await principalOfAgent(worker, agent));
  const peers = (await caller.targets()).map((name) => about(worker, name));
  const pool = dailyPool(Date.now(), caller.name);
  const [used_usd, assumed_usd] = await Promise.all([worker.store.drawn(pool), worker.store.assumed(pool)]);
  const quota = { max_daily_usd: worker.project.getQuota(caller.principal).value, used_usd, assumed_usd };
  if (json) return printJson({ agent, peers, quota });
  if (peers.length === 0) {
    const remedy = `Expose one, and grant it with \`dept a2a callers add <name> --caller-agent ${agent}\`.`;
    return print(`${agent} can call no peer.\n${remedy}`);
  }
  const rows = peers.map(({ name, kind, description }) => [name, kind, description ?? ""]);
  print(await table(["PEER", "KIND", "DESCRIPTION"], rows));
  print(`${agent} has used ${formatCost(used_usd, assumed_usd)} of its ${usd(quota.max_daily_usd)} for today.`);
}

async function showOverview(worker: Worker, json?: boolean): Promise<void> {
  const { access } = worker.store;
  const { files, agents } = worker.project.catalog;
  const grants = await access.grants({});
  const exposed = (await access.exposures())
    .filter(({ name }) => files.has(name))
    .map(({ name }) => ({
      ...about(worker, name),
      callers: grants.filter(({ target }) => target === name).map(({ caller }) => caller),
    }));
  const remote = [...agents].flatMap(([name, { value }]) =>
    value.remote ? [{ name, card_url: value.remote.card_url }] : [],
  );
  if (json) return printJson({ exposed, remote });
  const rows = exposed.map(({ name, kind, callers }) => [name, kind, callers.join(", ") || "nobody"]);
  print(rows.length > 0 ? await table(["EXPOSED", "KIND", "CALLERS"], rows) : "Nothing is exposed.");
  if (remote.length > 0)
    print(
      `\n${await table(
        ["REMOTE", "CARD"],
        remote.map(({ name, card_url }) => [name, card_url]),
      )}`,
    );
}

export function addStatus(a2a: Command): void {
  a2a
    .command("status")
    .description("say who can call whom")
    .option("--as <agent>", "only the peers that this agent can call")
    .action(({ as }: { as?: string }, command: Command) =>
      withWorker(command, (worker, { json }) =>
        as === undefined ? showOverview(worker, json) : showPeers(worker, as.normalize(), json),
      ),
    );
}
