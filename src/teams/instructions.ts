import { type Member, memberOf, type Team } from "../definitions/team.ts";
import { fill, varNameOf } from "../definitions/template.ts";

const oneLine = (text: string): string => text.replace(/\s+/g, " ").trim();

function routingRow({ alias, terms, agent }: Member): string {
  const role = terms.role ?? agent.description ?? agent.name;
  return [
    `- ${alias}${role ? `: ${oneLine(role)}` : ""}`,
    terms.use_when && `  Use when: ${oneLine(terms.use_when)}`,
    terms.not_for && `  Not for: ${oneLine(terms.not_for)}`,
  ]
    .filter(Boolean)
    .join("\n");
}

function routingTable(team: Team, member: Member): string {
  return [
    "## Your team",
    "You can give work to these members, and no others, with the delegate tool.",
    member.routes.map((alias) => routingRow(memberOf(team, alias))).join("\n"),
    "A member sees only the brief that you write, so put every fact that it needs there. " +
      "Delegations in one reply run at the same time. " +
      "When a member's answer already says all that is needed, pass it on with forward_answer. " +
      "If a member fails, do not make up its part: say plainly what is missing.",
  ].join("\n\n");
}

const FOR_A_CALLER =
  "Another member of your team sent this brief. " +
  "End your reply with all that they need inside <final_answer></final_answer>. They will see nothing else.";

/** The agent's own prompt comes first and unchanged, so that it is what a provider's cache matches. */
export function instructionsFor(team: Team, member: Member, vars: Record<string, string>, isCallee: boolean): string {
  const { system_prompt, output_schema } = member.agent;
  const withVars = fill(system_prompt, (placeholder) => {
    const name = varNameOf(placeholder);
    return name === undefined ? `{${placeholder}}` : (vars[name] ?? "");
  });
  const format = output_schema
    ? `Your answer must be only JSON that meets this JSON Schema:\n${JSON.stringify(output_schema)}`
    : isCallee && FOR_A_CALLER;
  return [withVars, member.routes.length > 0 && routingTable(team, member), format].filter(Boolean).join("\n\n");
}
