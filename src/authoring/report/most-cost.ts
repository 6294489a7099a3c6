import { roundUsd } from "../../base/money.ts";
import type { Team } from "../../definitions/compile/team.ts";
import { needsModel } from "../../definitions/compile/team.ts";
import type { Project } from "../../engine/project.ts";
import { findHighestRates } from "../../models/prices.ts";
import type { Limits } from "../../policy/limits.ts";
import { listNamedModels } from "./access.ts";

/**
 * The most that a run can cost, and what sets that figure. Only limits that are enforced by reservation count, so it is
 * a bound and not an estimate. `usd` is null for a team with a coding agent, for which nothing can be reserved.
 */
export async function findMostCost({ models }: Project, team: Team, limits: Limits) {
  let membersUsd = 0;
  for (const member of team.members.values()) {
    if (!needsModel(member)) continue;
    const names = listNamedModels(team, member);
    let isFree = names.length > 0;
    for (const name of names) {
      const { price } = await models.resolve(name);
      const { inputRate, outputRate } = findHighestRates(price, Number.POSITIVE_INFINITY);
      isFree &&= inputRate + outputRate === 0;
    }
    if (!isFree) membersUsd += limits.ofMember(member, "max_budget_usd")?.value ?? Number.POSITIVE_INFINITY;
  }
  const isToolsAlone = [...team.members.values()].every(({ stepTools }) => stepTools);
  const whyFree = isToolsAlone ? "it calls no model" : "its models cost nothing";
  const bounds = [
    { usd: limits.ofRun("max_budget_usd").value, because: "max_budget_usd" },
    { usd: limits.daily?.value ?? Number.POSITIVE_INFINITY, because: "max_daily_usd, within one day" },
    {
      usd: roundUsd(membersUsd),
      because: membersUsd === 0 ? whyFree : "its members' budgets together",
    },
  ];
  const { usd, because } = bounds.reduce((least, bound) => (bound.usd < least.usd ? bound : least));
  const listAliases = (key: "coding_agent" | "remote"): string =>
    [...team.members.values()].flatMap(({ alias, agent }) => (agent[key] ? alias : [])).join(", ");
  const coders = listAliases("coding_agent");
  // Unlike a remote agent, it spends on the operator's own key.
  if (coders) return { usd: null, because: `Dept cannot bound what ${coders} spends or does` };
  const remotes = listAliases("remote");
  return { usd, because: remotes ? `${because}; Dept cannot bound what ${remotes} spends or does elsewhere` : because };
}
