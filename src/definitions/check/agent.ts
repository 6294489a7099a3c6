import { getMessage } from "../../base/errors.ts";
import { suggest } from "../../base/suggest.ts";
import { findCodingAgent } from "../compile/programs.ts";
import { listPlaceholders, parseVarName } from "../expressions/template.ts";
import { type AgentInProject, listKitTools, listTools } from "../kit.ts";
import { type Report, reportRepeats, within } from "../parse/source.ts";
import { providerNames } from "../providers/providers.ts";
import type { AgentDefinition } from "../schemas/agent.ts";
import type { JsonSchema } from "../schemas/common.ts";
import { compileSchema } from "../schemas/json-schema.ts";
import { CODING_KEYS, REMOTE_KEYS } from "../schemas/places.ts";
import { isPlainSchema } from "../schemas/plain-schema.ts";
import type { ProjectDefinition } from "../schemas/project.ts";
import { BUILT_IN_TOOLS, isAmong } from "../tool-traits.ts";
import { checkEndpoint, checkProgramSlots } from "./access.ts";
import { checkAction } from "./action.ts";
import { checkGates, checkOtherApprovals, checkRequirements, checkToolNames, listCallable } from "./gates.ts";
import { checkConfirm, checkResponseRules } from "./response.ts";

export const describeMissingAction = (tool: string): string =>
  `The tool "${tool}" has no action, so the dept command cannot run this agent.`;

export async function checkJsonSchema(schema: JsonSchema | undefined, report: Report): Promise<void> {
  if (!schema || isPlainSchema(schema)) return;
  await compileSchema(schema).catch((error) => {
    report.error([], `This is not a valid JSON Schema: ${getMessage(error)}.`, "Correct it to JSON Schema 2020-12.");
  });
}

function checkRemote(agent: AgentDefinition, project: ProjectDefinition, report: Report): void {
  const { card_url: url = "", auth_ref, vars = {} } = agent.remote ?? {};
  for (const [key, value] of Object.entries(agent)) {
    if (REMOTE_KEYS.includes(key) || value === undefined || value === "") continue;
    const remedy = "Remove it: whoever runs that agent decides this. Or remove remote, to run the agent here.";
    report.error([key], `A remote agent has no "${key}".`, remedy);
  }
  for (const [name, template] of Object.entries(vars)) {
    const stray = listPlaceholders(template).find((placeholder) => !parseVarName(placeholder));
    if (stray) report.error(["remote", "vars", name], `{${stray}} is not a var.`, `Write {vars.${stray}}.`);
  }
  if (listPlaceholders(url).length > 0) {
    report.error(["remote", "card_url"], "A card's URL takes no placeholders.", "Write the whole URL.");
  } else checkEndpoint({ url, auth_ref }, agent, project, within(report, "remote"), "card_url");
}

export function checkCodingAgent(agent: AgentDefinition, project: ProjectDefinition, report: Report): void {
  // A remote agent's own check refuses coding_agent.
  if (agent.coding_agent === undefined || agent.remote) return;
  for (const [key, value] of Object.entries(agent)) {
    if (CODING_KEYS.includes(key) || value === undefined) continue;
    const remedy = "Remove it: the program brings its own model and tools, and is set up by its args and env.";
    report.error([key], `A coding agent has no "${key}".`, remedy);
  }
  if (agent.workspace?.shared) {
    const remedy = "Remove it, and attach the files to its brief.";
    report.error(["workspace", "shared"], "A coding agent cannot be given shared folders.", remedy);
  }
  if (agent.workspace?.access === undefined) {
    const remedy = "Add workspace: {access: write}, or {access: read} if it is only to read.";
    report.warning(["coding_agent"], "Its workspace is read-only, so its requests to write are refused.", remedy);
  }
  const name = agent.coding_agent;
  const program = findCodingAgent(agent, project);
  const remedy = `Declare it under coding_agents in dept.yaml. ${suggest(name, Object.keys(project.coding_agents ?? {}))}`;
  if (program) checkProgramSlots(program.env, `The coding agent "${name}"`, agent, report);
  else report.error(["coding_agent"], `There is no coding agent "${name}".`, remedy);
}

/** It only warns, since a model that a program supplies can have a provider of any name. */
function checkProviderOptions({ agent, project }: AgentInProject, report: Report): void {
  const names = providerNames(project);
  const types: string[] = Object.values(project.providers ?? {}).map(({ type }) => type ?? "openai-compatible");
  for (const name of Object.keys(agent.provider_options ?? {})) {
    if (names.includes(name) || types.includes(name)) continue;
    report.warning([name], `No provider is called "${name}", so none gets these options.`, suggest(name, names));
  }
}

export async function checkAgent(subject: AgentInProject, report: Report): Promise<void> {
  const { agent, project } = subject;
  await checkOtherApprovals(agent, report);
  if (agent.remote) {
    checkRemote(agent, project, report);
    return checkJsonSchema(agent.output_schema, within(report, "output_schema"));
  }
  if (!agent.system_prompt && !agent.coding_agent && listTools(subject).length === 0)
    report.error(["system_prompt"], '"system_prompt" is missing.', 'Add the key "system_prompt".');
  checkProviderOptions(subject, within(report, "provider_options"));
  const tools = agent.tools ?? [];
  const names = tools.map(({ name }) => name);
  reportRepeats(names, "tool name", (index) => ["tools", index, "name"], report);
  const ofKits = listKitTools(subject).map(({ name }) => name);
  const callable = listCallable(subject);
  checkToolNames(agent.must_call ?? [], callable, within(report, "must_call"));
  await checkJsonSchema(agent.output_schema, within(report, "output_schema"));

  for (const [index, tool] of tools.entries()) {
    const here = within(report, "tools", index);
    if (isAmong(tool.name, [...BUILT_IN_TOOLS, ...ofKits])) {
      const cause = `"${tool.name}" is the name of one of Dept's own tools, or of an MCP server's.`;
      here.error(["name"], cause, "Choose another name.");
    }
    if ((tool.input_schema?.type ?? "object") !== "object") {
      here.error(["input_schema", "type"], "A tool's arguments are an object.", "Use type: object, with properties.");
    }
    await checkJsonSchema(tool.input_schema, within(here, "input_schema"));
    checkAction(tool, within(here, "action"));
    if (!tool.action) {
      const remedy = "Add an action, unless your own program passes its function to open().";
      here.warning([], describeMissingAction(tool.name), remedy);
    } else if (tool.action.type === "http") checkEndpoint(tool.action, agent, project, within(here, "action"));
    if (tool.action?.type === "http") await checkResponseRules(tool.action, tool, within(here, "action"));
    await checkConfirm(tool, tools, within(here, "confirm"));
    checkRequirements(tool, tools, callable, here);
    await checkGates(tool, here);
  }
}
