import { DeptError } from "../../base/errors.ts";
import { addressRefusal, allowPrivateRemedy, parseHost } from "../../base/hosts.ts";
import { findOwnFolder, listFiles, type OwnFolder } from "../parse/own-folder.ts";
import { type Report, within } from "../parse/source.ts";
import type { AgentDefinition } from "../schemas/agent.ts";
import type { ProjectDefinition } from "../schemas/project.ts";
import type { GatedTool } from "../tool-traits.ts";
import type { KitDefinition, Reach } from "./kit.ts";

const reader = (name: string, openWorldHint: boolean): GatedTool => ({
  name,
  effect: "read",
  annotations: { readOnlyHint: true, openWorldHint },
});

const WEB_FETCH = reader("web_fetch", true);
export const webFetchOf = ({ web_fetch }: AgentDefinition): GatedTool => ({
  ...WEB_FETCH,
  sendsAnyUrl: web_fetch?.allowed_hosts === "public",
});
export const SEARCH_KNOWLEDGE = reader("search_knowledge", false);
export const READ_KNOWLEDGE = reader("read_knowledge", false);
export const LOAD_SKILL = reader("load_skill", false);

export const UNREAD_REMEDY = "It is not searched. Put a readable copy in its place, or remove it.";

function reach({ web_fetch, knowledge, skills }: AgentDefinition): Reach {
  const hosts = web_fetch?.allowed_hosts;
  const phrases = [
    hosts === "public" && "reads untrusted pages from any public host",
    Array.isArray(hosts) && `reads untrusted pages from ${hosts.join(", ")}`,
    knowledge && `searches the folder ${knowledge}`,
    skills && `follows the skills in the folder ${skills}`,
  ];
  return { hosts: hosts === "public" ? ["any public host"] : hosts, access: phrases.flatMap((one) => one || []) };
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
    const refusal = !isAllowed && addressRefusal(new URL(`https://${entry}`), []);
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
  const { skills, problems } = await (await import("../skills.ts")).readSkills(folder);
  for (const { severity, file, line, message, remedy } of problems) {
    report[severity]([], `${file}:${line}: ${message}`, remedy);
  }
  if (skills.length + problems.length === 0) {
    const remedy = `Give each skill a folder of its own, as in ${folder.label}/<name>/SKILL.md.`;
    report.warning([], `The folder ${folder.label} holds no skill.`, remedy);
  }
}

const FOLDER_CHECKS = [
  ["knowledge", checkKnowledge],
  ["skills", checkSkills],
] as const;

export const researchKit: KitDefinition = {
  name: "research",
  isUsedBy: (agent) => Boolean(agent.web_fetch ?? agent.knowledge ?? agent.skills),
  tools: ({ web_fetch, knowledge, skills }) => [
    ...(web_fetch ? [WEB_FETCH] : []),
    ...(knowledge ? [SEARCH_KNOWLEDGE, READ_KNOWLEDGE] : []),
    ...(skills ? [LOAD_SKILL] : []),
  ],
  reach,
  async check({ file, value }, _slug, { dir = ".", project }, report) {
    const hosts = value.web_fetch?.allowed_hosts;
    if (Array.isArray(hosts)) checkHosts(hosts, project.value, within(report, "web_fetch", "allowed_hosts"));
    for (const [key, checkFolder] of FOLDER_CHECKS) {
      try {
        if (value[key]) await checkFolder(findOwnFolder(dir, file, value[key]), within(report, key));
      } catch (error) {
        if (!(error instanceof DeptError)) throw error;
        report.error([key], error.summary, error.remedy ?? "");
      }
    }
  },
};
