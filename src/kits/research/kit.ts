import { DeptError } from "../../base/errors.ts";
import { allowPrivateRemedy, findAddressRefusal, parseHost } from "../../base/hosts.ts";
import { ANY_PUBLIC_HOST, type Reach } from "../../definitions/kit.ts";
import { findOwnFolder, listFiles, type OwnFolder } from "../../definitions/parse/own-folder.ts";
import { type Report, within } from "../../definitions/parse/source.ts";
import type { ProjectDefinition } from "../../definitions/schemas/project.ts";
import type { Task } from "../../policy/task.ts";
import type { Equipment } from "../../tools/equipment.ts";
import type { Kit } from "../kit.ts";
import { LOAD_SKILL, READ_KNOWLEDGE, SEARCH_KNOWLEDGE, UNREAD_REMEDY, WEB_FETCH } from "./declared.ts";
import { agentKeys, type ResearchAgent } from "./schema.ts";

function reach({ web_fetch, knowledge, skills }: ResearchAgent): Reach {
  const hosts = web_fetch?.allowed_hosts;
  const phrases = [
    hosts === "public" && "reads untrusted pages from any public host",
    Array.isArray(hosts) && `reads untrusted pages from ${hosts.join(", ")}`,
    knowledge && `searches the folder ${knowledge}`,
    skills && `follows the skills in the folder ${skills}`,
  ];
  return { hosts: hosts === "public" ? [ANY_PUBLIC_HOST] : hosts, access: phrases.flatMap((one) => one || []) };
}

function checkHosts(hosts: string[], project: ProjectDefinition, report: Report): void {
  const allowed = project.network?.allow_private?.map(parseHost) ?? [];
  hosts.forEach((entry, index) => {
    const { hostname, port } = parseHost(entry) ?? {};
    if (hostname === "public") {
      report.error([index], 'In a list, "public" is the name of a host.', "Write allowed_hosts: public, with no list.");
    }
    const isAllowed = allowed.some(
      (one) => one?.hostname === hostname && (one?.port === undefined || port === undefined || one.port === port),
    );
    const refusal = !isAllowed && findAddressRefusal(new URL(`https://${entry}`), []);
    if (refusal) report.error([index], refusal, allowPrivateRemedy(entry));
  });
}

function checkKnowledge({ path, label }: OwnFolder, report: Report): void {
  const { files, unread } = listFiles(path);
  for (const { file, why } of unread.slice(0, 10)) {
    report.warning([], `${label}/${file} ${why}.`, UNREAD_REMEDY);
  }
  if (files.length === 0) {
    report.warning([], `The folder ${label} holds nothing to search.`, "Add text, PDF, Word or Excel files to it.");
  }
}

/** A skill's problems are the agent's, so that they show wherever the agent is checked or run. */
async function checkSkills(folder: OwnFolder, report: Report): Promise<void> {
  const { skills, problems } = await (await import("./skills.ts")).readSkills(folder);
  for (const { severity, file, line, message, remedy } of problems) {
    report[severity]([], `${file}:${line}: ${message}`, remedy);
  }
  if (skills.length + problems.length === 0) {
    const remedy = `Give each skill a folder of its own, as in ${folder.label}/<name>/SKILL.md.`;
    report.warning([], `The folder ${folder.label} holds no skill.`, remedy);
  }
}

/** As in Claude Code's `WebFetch(domain:example.com)`. */
const DOMAIN = "domain:";

const FOLDER_CHECKS = { knowledge: checkKnowledge, skills: checkSkills };

/** Opens nothing and never fails: a folder that has gone is told to the model when it asks for it. */
async function equip(task: Task): Promise<Equipment> {
  const { web_fetch, knowledge, skills }: ResearchAgent = task.member.agent;
  const skilled = skills ? await (await import("./skill-tools.ts")).equipSkills(task, skills) : undefined;
  return {
    tools: [
      ...(web_fetch ? [(await import("./web-fetch.ts")).webFetch(task, web_fetch)] : []),
      ...(knowledge ? (await import("./knowledge-tools.ts")).knowledgeTools(task, knowledge) : []),
      ...(skilled?.tools ?? []),
    ],
    instructions: skilled?.instructions,
  };
}

export const researchKit = {
  agentKeys,
  folderKeys: Object.keys(FOLDER_CHECKS),
  permissionKeys: ["allowed_hosts"],
  callTraits: { [WEB_FETCH.name]: { fetches: true } },
  foreignTools: {
    names: { fetch: "webfetch web_fetch fetch web" },
    takesScope: (scope) => scope.startsWith(DOMAIN) && parseHost(scope.slice(DOMAIN.length)) !== undefined,
    toKeys(tools) {
      const hosts = tools.flatMap(({ scope }) => scope?.slice(DOMAIN.length) ?? []);
      return { web_fetch: { allowed_hosts: hosts.length < tools.length ? "public" : hosts } };
    },
  },
  offline: "runs",
  isUsedBy: (agent) => Boolean(agent.web_fetch ?? agent.knowledge ?? agent.skills),
  tools: ({ web_fetch, knowledge, skills }) => [
    ...(web_fetch ? [WEB_FETCH] : []),
    ...(knowledge ? [SEARCH_KNOWLEDGE, READ_KNOWLEDGE] : []),
    ...(skills ? [LOAD_SKILL] : []),
  ],
  reach,
  async check({ agent, file, dir, project }, report) {
    const hosts = agent.web_fetch?.allowed_hosts;
    if (Array.isArray(hosts)) checkHosts(hosts, project, within(report, "web_fetch", "allowed_hosts"));
    for (const key of ["knowledge", "skills"] as const) {
      try {
        if (agent[key]) await FOLDER_CHECKS[key](findOwnFolder(dir, file, agent[key]), within(report, key));
      } catch (error) {
        if (!(error instanceof DeptError)) throw error;
        report.error([key], error.summary, error.remedy ?? "");
      }
    }
  },
  inspect: async (agents, dir) => (await import("./inspect.ts")).inspectKnowledge(agents, dir),
  equip,
} satisfies Kit<ResearchAgent>;
