import { suggest } from "../../base/suggest.ts";
import { findForeignReference, listReferences } from "../../base/variable-references.ts";
import { checkEndpoint, checkHeaderName, checkProgramSlots } from "../../definitions/check/access.ts";
import { checkGates, checkRequirements, listCallable } from "../../definitions/check/gates.ts";
import { describeConfinement, listKeyVariables, listSecretSources } from "../../definitions/compile/programs.ts";
import { listPlaceholders } from "../../definitions/expressions/template.ts";
import { type AgentWithKits, listTools, type Reach } from "../../definitions/kit.ts";
import { type Report, reportRepeats, within } from "../../definitions/parse/source.ts";
import type { Kit } from "../kit.ts";
import { findServer, getToolPrefix, listDeclaredTools, listServerUses } from "./declared.ts";
import { foreignTools } from "./foreign-tools.ts";
import type { ServerUse } from "./schema.ts";
import { agentKeys, type McpAgent, type McpProject, type McpServer, projectKeys } from "./schema.ts";

const PROTOCOL_HEADERS = /^mcp-(session-id|protocol-version|method|name)$/i;

function describeUse(use: ServerUse, { command, url, unsandboxed }: McpServer): string {
  const what = use.tools ? "the MCP server" : "any tool of the MCP server";
  const where = url === undefined ? ` (runs ${command}, ${describeConfinement(unsandboxed)})` : "";
  const isHeeded = listDeclaredTools(use).some(({ approval }) => approval === undefined);
  return `uses ${what} ${use.name}${where}${isHeeded ? ", whose tools wait for a person unless it marks them harmless" : ""}`;
}

function reach(agent: McpAgent, _slug: string, project: McpProject): Reach {
  const all: Required<Omit<Reach, "vars" | "optionalVars">> = { hosts: [], slots: [], variables: [], access: [] };
  for (const use of listServerUses(agent)) {
    const server = findServer(use.name, project);
    if (!server) continue;
    const { slots, variables } = listSecretSources(server.env ?? server.headers);
    if (server.url && URL.canParse(server.url)) all.hosts.push(new URL(server.url).host);
    all.slots.push(...slots, ...(use.auth_ref ? [use.auth_ref] : []));
    all.variables.push(...variables);
    all.access.push(describeUse(use, server));
  }
  return all;
}

function checkAccess(use: ServerUse, agent: McpAgent, project: McpProject, report: Report): void {
  const { name, auth_ref } = use;
  const server = findServer(name, project);
  if (!server) {
    const remedy = `Declare it under mcp_servers there. ${suggest(name, Object.keys(project.mcp_servers ?? {}))}`;
    report.error([], `There is no MCP server "${name}" in dept.yaml.`, remedy);
  } else if (server.url === undefined) {
    checkProgramSlots(server.env, `The MCP server "${name}"`, agent, report);
    const remedy = "Remove it. In dept.yaml, env: {NAME: {slot: ref}} gives a program this agent's key.";
    if (auth_ref) report.error(["auth_ref"], `The MCP server "${name}" is a program, and takes no auth_ref.`, remedy);
  } else if (auth_ref) checkEndpoint({ url: server.url, auth_ref }, agent, project, report, "auth_ref");
}

async function checkTools(use: ServerUse, subject: AgentWithKits, report: Report): Promise<void> {
  const tools = listDeclaredTools(use);
  const all = listTools(subject);
  const names = tools.map(({ name }) => name.slice(getToolPrefix(use).length));
  reportRepeats(names, "tool name", (index) => ["tools", index], report);
  if (tools.length === 0) report.error(["tools"], "This offers no tool.", "Name some, or remove the key to offer all.");
  for (const [index, tool] of tools.entries()) {
    const here = use.tools ? within(report, "tools", index) : report;
    if (use.tools && tool.name.includes("*")) {
      here.error([], "A tool's name takes no *.", "Name each tool, or remove `tools` to offer all.");
      continue;
    }
    checkRequirements(tool, all, listCallable(subject), here);
    await checkGates(tool, here, false);
  }
}

/** What is copied from a server's README may hold a reference that Dept would pass on as plain text. */
function checkReferences({ args = [], env = {}, headers = {} }: McpServer, report: Report): void {
  for (const [key, values] of Object.entries({ env, headers })) {
    for (const [name, value] of Object.entries(values)) {
      const foreign = typeof value === "string" && findForeignReference(value);
      const remedy = `Write \${NAME}, and set NAME in .env. For that very text, write $${foreign}.`;
      if (foreign)
        report.warning([key, name], `${foreign} names no variable, so the server is given it as it is.`, remedy);
    }
  }
  for (const [index, arg] of args.entries()) {
    // A shell, or a program such as mcp-remote, fills in those of its own environment.
    const { name } = listReferences(arg).find((one) => !Object.hasOwn(env, one.name)) ?? {};
    const remedy = "Other users of the machine can read arguments. Write a plain value out, and give a key in env.";
    if (name) report.warning(["args", index], `Dept does not fill in ${name} in an argument.`, remedy);
  }
}

function checkServer(name: string, server: McpServer, project: McpProject, report: Report): void {
  const { command, url } = server;
  if (/__|_$/.test(name)) {
    const cause = `The tools of "${name}" could not be told from another server's, since each is <server>__<tool>.`;
    report.error([], cause, "Choose a name with no double underscore, and none at its end.");
  }
  checkReferences(server, report);
  if ((command === undefined) === (url === undefined)) {
    report.error([], `The MCP server "${name}" needs either command or url.`, "Give exactly one of them.");
  } else if (url !== undefined) {
    for (const key of ["args", "env"] as const) {
      const remedy = "Remove it. Give it a key in `headers`, or an agent's own with auth_ref.";
      if (server[key]) report.error([key], `A server with a url has no "${key}".`, remedy);
    }
    if (listPlaceholders(url).length === 0) checkEndpoint({ url }, {}, project, report);
    else
      report.error(
        ["url"],
        "A server's URL takes no placeholders.",
        "Write the whole URL. A key in the query is a slot with auth_scheme: query.",
      );
    for (const header of Object.keys(server.headers ?? {})) {
      const here = within(report, "headers", header);
      if (PROTOCOL_HEADERS.test(header)) here.error([], `The protocol sets the ${header} header itself.`, "Remove it.");
      else checkHeaderName(header, here);
    }
  } else if (server.headers) {
    report.error(
      ["headers"],
      'A server with a command has no "headers".',
      "Remove it. A program takes its keys in env.",
    );
  }
}

export const mcpKit = {
  agentKeys,
  projectKeys,
  permissionKeys: ["mcp_servers"],
  foreignTools,
  offline: "stubbed",
  isUsedBy: (agent) => (agent.mcp_servers ?? []).length > 0,
  tools: (agent) => listServerUses(agent).flatMap(listDeclaredTools),
  reach,
  async check(subject, report) {
    const { agent, project } = subject;
    const uses = listServerUses(agent);
    const names = uses.map(({ name }) => name);
    reportRepeats(names, "MCP server", (index) => ["mcp_servers", index], report);
    for (const [index, use] of uses.entries()) {
      const here = within(report, "mcp_servers", index);
      checkAccess(use, agent, project, here);
      await checkTools(use, subject, here);
    }
  },
  checkProject(project, report) {
    for (const [name, server] of Object.entries(project.mcp_servers ?? {})) {
      checkServer(name, server, project, within(report, "mcp_servers", name));
    }
  },
  findMcpServer(agent, ref, project) {
    const use = listServerUses(agent).find(({ auth_ref }) => auth_ref === ref);
    return use && findServer(use.name, project)?.url;
  },
  resources: ({ mcp_servers = {} }) => ({
    programs: Object.values(mcp_servers).map((server) => ({ ...server, key: "mcp_servers" })),
    headers: Object.values(mcp_servers).flatMap(({ headers = {} }) => Object.entries(headers)),
    keyVariables: Object.values(mcp_servers).flatMap(({ headers }) => listKeyVariables(headers)),
  }),
  findArgumentError: async (args, schema) => (await import("./arguments.ts")).findArgumentError(args, schema),
  equip: async (task) => (await import("./equip.ts")).equip(task),
} satisfies Kit<McpAgent, McpProject>;
