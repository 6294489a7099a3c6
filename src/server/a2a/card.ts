import { AgentCard } from "@a2a-js/sdk";
import manifest from "../../../package.json" with { type: "json" };
import type { Worker } from "../../engine/worker.ts";
import { fileTypesOf } from "./media.ts";

const MODES = ["text/plain", "application/json"];
const BEARER = { scheme: "Bearer", description: "A token from whoever runs this server." };

/** Anyone can read a card, so it takes only a name and a description from the files, and nothing of the members. */
export async function cardOf(worker: Worker, name: string, baseUrl: string): Promise<AgentCard> {
  const { agents, departments } = worker.project.catalog;
  const department = departments.get(name)?.value;
  const written = department ?? agents.get(name)?.value;
  const kind = department ? "department" : "agent";
  const about = { name: written?.name ?? name, description: written?.description || `The ${kind} ${name}.` };
  const slugs = department?.members.map(({ agent }) => agent) ?? [name];
  const givesFiles = slugs.map((slug) => agents.get(slug)?.value).some((agent) => agent?.output_files || agent?.remote);
  const url = `${baseUrl}/a2a/${encodeURIComponent(name)}`;
  return AgentCard.fromJSON({
    ...about,
    version: manifest.version,
    supportedInterfaces: [
      { url, protocolBinding: "JSONRPC", protocolVersion: "1.0" },
      { url, protocolBinding: "HTTP+JSON", protocolVersion: "1.0" },
      { url, protocolBinding: "JSONRPC", protocolVersion: "0.3" },
    ],
    capabilities: { streaming: true, pushNotifications: true, extendedAgentCard: false },
    securitySchemes: { bearer: { httpAuthSecurityScheme: BEARER } },
    securityRequirements: [{ schemes: { bearer: { list: [] } } }],
    defaultInputModes: [...MODES, ...(await fileTypesOf(worker, name))],
    defaultOutputModes: givesFiles ? [...MODES, "*/*"] : MODES,
    skills: [{ id: name, ...about, tags: [kind] }],
  });
}

/** Many 1.0 clients name no version when they ask for a card, so the card for 0.3 is one that both can read. */
export function cardForBothVersions(card: AgentCard): object {
  return {
    ...(AgentCard.toJSON(card) as object),
    protocolVersion: "0.3.0",
    url: card.supportedInterfaces[0]?.url,
    preferredTransport: "JSONRPC",
    securitySchemes: { bearer: { type: "http", ...BEARER, httpAuthSecurityScheme: BEARER } },
    security: [{ bearer: [] }],
  };
}
