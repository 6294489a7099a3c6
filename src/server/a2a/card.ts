import { AgentCard } from "@a2a-js/sdk";
import manifest from "../../../package.json" with { type: "json" };
import type { Service } from "../../service/service.ts";
import { listFileTypes } from "./media.ts";

const MODES = ["text/plain", "application/json"];
const BEARER = { scheme: "Bearer", description: "A token from whoever runs this server." };

export async function buildCard(service: Service, name: string, baseUrl: string): Promise<AgentCard> {
  const { title, description, kind, givesFiles } = service.describeTeam(name);
  const about = { name: title, description: description || `The ${kind} ${name}.` };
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
    defaultInputModes: [...MODES, ...(await listFileTypes(service, name))],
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
