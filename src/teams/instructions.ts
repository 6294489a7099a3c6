import { getMember, listCallees, type Member, type Team } from "../definitions/compile/team.ts";
import { fill, parseVarName } from "../definitions/expressions/template.ts";

const oneLine = (text: string): string => text.replace(/\s+/g, " ").trim();

/** `argument` is what a tool calls a member. A model copies an alias more surely when it is shown as that value. */
function routingRow({ alias, terms, agent }: Member, argument: string): string {
  const role = terms.role ?? agent.description ?? agent.name;
  const about = role || terms.use_when;
  return [
    `- ${argument} "${alias}"${about ? `: ${oneLine(about)}` : ""}`,
    role && terms.use_when && `  Use when: ${oneLine(terms.use_when)}`,
    terms.not_for && `  Not for: ${oneLine(terms.not_for)}`,
  ]
    .filter(Boolean)
    .join("\n");
}

function describeRouting({ routes, spawns, plans, isStaged }: Member): string[] {
  const ways = [
    isStaged &&
      `Your team is a pipeline. Call delegate once for each stage, in this order: ${routes.join(", ")}. ` +
        "Each is also given the request and the answer of the stage before it. Then assemble your answer.",
    plans.length > 0 &&
      "Give work by calling submit_plan with a list of steps. Steps run at the same time unless one depends on another, " +
        "and each is given the answers of those that it depends on. If a step fails or more is needed, you may plan " +
        "again: a later plan can depend on a finished step by its id, and a finished step is never run twice.",
    spawns.length > 0 &&
      `You can start ${spawns.join(", ")} in the background with spawn_agent. When you have started all that you need, ` +
        "say briefly what is under way. You will be woken when they have finished, to call collect_agents and answer.",
  ];
  return ways.filter((way) => way !== false);
}

/** Every word here is paid for in each request, so advice that is seldom needed comes with the result that needs it. */
function routingTable(team: Team, member: Member): string {
  const heading = member.routes.length > 0 ? "You can delegate to these members:" : "Your team:";
  const argument = member.plans.length > 0 ? "member" : "agent";
  const rows = listCallees(member).map((alias) => routingRow(getMember(team, alias), argument));
  return [[heading, ...rows].join("\n"), ...describeRouting(member)].join("\n\n");
}

/** Only a member with tools has replies before its last, and so needs to know that they are not passed on. */
export const FOR_A_CALLER = "A teammate sent this brief, and will see only your last reply.";

/**
 * The agent's own prompt comes first and unchanged, so that it is what a provider's cache matches.
 * With no `vars`, as for a preview, their placeholders stay.
 */
export function buildSystemPrompt(team: Team, member: Member, vars?: Record<string, string>): string {
  const { system_prompt, output_schema } = member.agent;
  const withVars = fill(system_prompt, (placeholder) => {
    const name = parseVarName(placeholder);
    return name === undefined || !vars ? `{${placeholder}}` : (vars[name] ?? "");
  });
  const format =
    output_schema && `Your answer must be only JSON that meets this JSON Schema:\n${JSON.stringify(output_schema)}`;
  return [withVars, listCallees(member).length > 0 && routingTable(team, member), format].filter(Boolean).join("\n\n");
}
