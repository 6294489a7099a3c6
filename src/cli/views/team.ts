import type { MemberAccess, ReportedDeciders, ToolAccess } from "../../authoring/report/access.ts";
import type { ProxyReport } from "../../authoring/report/proxies.ts";
import type { TeamReport } from "../../authoring/report/team-report.ts";
import { plural } from "../../base/text.ts";
import { indent, oneLine, usd } from "../output.ts";
import { listTriggerLines } from "./triggers.ts";

const STEPS_LISTED = 50;
const VERBS = {
  delegate: "may call",
  submit_plan: "may plan for",
  spawn_agent: "may spawn",
  wiring: "is a department that runs",
};
const DRIVERS = { workflow: "a workflow", static: "a static planner", dynamic: "a dynamic planner" };

const part = (title: string, lines: string[]): string[] => (lines.length > 0 ? ["", title, ...lines.map(indent)] : []);
const row = (title: string, items: string[]): string[] =>
  items.length > 0 ? [`${`${title}:`.padEnd(8)}${oneLine(items.join(", "))}`] : [];

function headline({ name, kind, members }: TeamReport): string {
  return kind === "department" ? `${name}: a department of ${members.join(", ")}` : `${name}: an agent`;
}

function listLimits({ limits }: TeamReport): string[] {
  return Object.entries(limits).map((limit) => limit.join("="));
}

export function describeBriefly(team: TeamReport): string {
  const { name, vars, advice } = team;
  const lines = [
    `Limits: ${listLimits(team).join(" ")}`,
    ...(vars.length > 0 ? [`Vars: ${vars.join(", ")}`] : []),
    ...(advice.length > 0 ? [`See \`dept check ${name}\` for advice on its design.`] : []),
  ];
  return [headline(team), ...lines.map(indent)].join("\n");
}

function describeDeciders({ by, people, self }: ReportedDeciders): string {
  const members = by.every((name) => people.includes(name)) ? "" : ` [${people.join(", ")}]`;
  return oneLine(
    `decided by ${by.join(" or ")}${members}, ${self ? "also" : "but not"} in a run that they started`,
    1000,
  );
}

function listWiring({ entry, steps, routes }: TeamReport): string[] {
  const listed = steps.slice(0, STEPS_LISTED).map(({ id, member, tool, depends_on, when, ask, approve, deciders }) => {
    const after = depends_on.length > 0 ? `, after ${oneLine(depends_on.join(", "), 200)}` : "";
    const doer = tool ? `${member} calls ${oneLine(tool)}, with no model` : member;
    const who = doer ?? (ask ? "asks a person" : approve && "a person approves");
    const guard = when === undefined ? "" : `, when ${oneLine(String(when), 200)}`;
    return `step ${id}${who ? `: ${who}` : ""}${after}${guard}${deciders ? `; ${describeDeciders(deciders)}` : ""}`;
  });
  return [
    ...(entry ? [`${entry} gets the request`] : listed),
    ...(steps.length > STEPS_LISTED ? [`and ${plural(steps.length - STEPS_LISTED, "more step")}`] : []),
    ...routes.map(({ from, by, to }) => `${from} ${VERBS[by]} ${to.join(", ")}`),
    routes.length > 0 ? "No other call is possible." : "No member can call another.",
  ];
}

function describeGate({ writes, gate, gated_after_outside_text }: ToolAccess): string | undefined {
  if (gate) return `waits for a person${gate === "always" ? "" : ` when ${gate}`}`;
  if (gated_after_outside_text) return "waits for a person after outside text";
  return writes ? "no gate" : undefined;
}

function describeTool(tool: ToolAccess): string {
  const { name, max_pages, confirmed_by } = tool;
  const facts = [
    describeGate(tool),
    tool.deciders && describeDeciders(tool.deciders),
    max_pages && `up to ${plural(max_pages, "page")}`,
    confirmed_by && `confirmed by ${confirmed_by}`,
  ].filter(Boolean);
  return facts.length > 0 ? `${name} (${facts.join("; ")})` : name;
}

function accessLines(access: MemberAccess): string[] {
  const { alias, agent, remote, coding_agent, models, hosts, keys, tools, denied_tools, other } = access;
  const keyNames = keys.map(({ env, set }) => (set ? env : `${env} (MISSING)`));
  const noModel = access.tool_steps_only ? "none: it does only tool steps" : "not set";
  const rows = [
    ...row("Remote", remote ? [remote] : []),
    ...row("Models", remote || coding_agent || models.length > 0 ? models : [noModel]),
    ...row("Hosts", hosts),
    ...row("Keys", keyNames),
    ...row("Reads", tools.filter(({ writes, edits }) => !writes && !edits).map(describeTool)),
    ...row("Edits", tools.filter(({ edits }) => edits).map(describeTool)),
    ...row("Writes", tools.filter(({ writes }) => writes).map(describeTool)),
    ...row("Asks", access.deciders ? [describeDeciders(access.deciders)] : []),
    ...row("Denied", denied_tools),
    ...other.flatMap((phrase) => row("Also", [phrase])),
  ];
  return [alias === agent ? alias : `${alias} (the agent ${agent})`, ...rows.map(indent)];
}

export function describeProxies({ http, https, no_proxy }: ProxyReport): string {
  const route = (proxy?: string): string => (proxy ? `goes through ${proxy}` : "goes direct");
  const exempt = no_proxy.length > 0 ? ` NO_PROXY exempts ${no_proxy.join(", ")}.` : "";
  return oneLine(`Proxy: https ${route(https)}, and http ${route(http)}.${exempt}`, 2000);
}

/** The pre-flight report. */
export function describeFully(team: TeamReport): string {
  const { mode, pattern, access, most_cost, vars, advice } = team;
  const shape = [pattern, mode !== "topology" && `driven by ${DRIVERS[mode]}`].filter(Boolean).join(", ");
  const cost =
    most_cost.usd === null
      ? `The cost of a run has no bound in USD: ${most_cost.because}.`
      : `A run costs at most ${usd(most_cost.usd)} (${most_cost.because}).`;
  const adviceLines = advice.flatMap(({ message, remedy }) => [oneLine(message), indent(remedy)]);
  return [
    `${headline(team)}${shape && ` (${shape})`}`,
    ...part("What starts it", team.triggers.flatMap(listTriggerLines)),
    ...part("Who calls whom", listWiring(team)),
    ...part("What each can reach", access.flatMap(accessLines)),
    ...part("Vars that a run needs", vars),
    ...part("Limits", [...listLimits(team), cost]),
    ...part("Advice", adviceLines),
    "\n",
  ].join("\n");
}
