import type { Command } from "commander";
import { type Invocation, withService } from "../../invocation.ts";
import { formatCost, print, printJson, usd } from "../../output.ts";
import { printTable, table } from "../../table.ts";

function about({ service }: Invocation, name: string): { name: string; kind: string; description: string | null } {
  const { kind, description = null } = service.describeTeam(name);
  return { name, kind, description };
}

async function showPeers(invocation: Invocation, agent: string): Promise<void> {
  const { service, operator, json } = invocation;
  const caller = await operator.access.findAgentCaller(agent);
  const peers = (await service.as(caller).catalog.listCallable()).map((name) => about(invocation, name));
  const { max_daily_usd, used_today_usd, assumed_today_usd } = await operator.usage.getQuota(caller);
  const quota = { max_daily_usd, used_usd: used_today_usd, assumed_usd: assumed_today_usd };
  if (json) return printJson({ agent, peers, quota });
  if (peers.length === 0) {
    const remedy = `Expose one, and grant it with \`dept a2a callers add <name> --caller-agent ${agent}\`.`;
    return print(`${agent} can call no peer.\n${remedy}`);
  }
  const rows = peers.map(({ name, kind, description }) => [name, kind, description ?? ""]);
  print(await table(["PEER", "KIND", "DESCRIPTION"], rows));
  print(`${agent} has used ${formatCost(used_today_usd, assumed_today_usd)} of its ${usd(max_daily_usd)} for today.`);
}

async function showOverview(invocation: Invocation): Promise<void> {
  const { operator, json } = invocation;
  const grants = await operator.access.listGrants();
  const teams = await operator.catalog.listCallable();
  const exposed = (await operator.access.listExposures())
    .filter(({ name }) => teams.includes(name))
    .map(({ name }) => ({
      ...about(invocation, name),
      callers: grants.filter(({ target }) => target === name).map(({ caller }) => caller),
    }));
  const { agents } = await operator.catalog.search("");
  const remote = agents.flatMap(({ slug: name, remote: card_url }) => (card_url ? [{ name, card_url }] : []));
  if (json) return printJson({ exposed, remote });
  const rows = exposed.map(({ name, kind, callers }) => [name, kind, callers.join(", ") || "nobody"]);
  await printTable(["EXPOSED", "KIND", "CALLERS"], rows, "Nothing is exposed.");
  const remoteRows = remote.map(({ name, card_url }) => [name, card_url]);
  if (remote.length > 0) print(`\n${await table(["REMOTE", "CARD"], remoteRows)}`);
}

export function addStatus(a2a: Command): void {
  a2a
    .command("status")
    .description("say who can call whom")
    .option("--as <agent>", "only the peers that this agent can call")
    .action(({ as }: { as?: string }, command: Command) =>
      withService(command, (invocation) =>
        as === undefined ? showOverview(invocation) : showPeers(invocation, as.normalize()),
      ),
    );
}
