import type { AgentCard, AgentInterface } from "@a2a-js/sdk";
import { DefaultAgentCardResolver } from "@a2a-js/sdk/client";
import { PeerError } from "./peer-error.ts";

export const legacyCompat = { enabled: true };

const BINDINGS = ["JSONRPC", "HTTP+JSON"];
/** What Dept speaks for each version that a card may state. An exact match comes first, and then the newest. */
const VERSIONS: [stated: RegExp, spoken: string][] = [
  [/^v?1(\.|$)/i, "1.0"],
  [/^v?0\.3(\.|$)/i, "0.3"],
  [/^v?0\./i, "0.3"],
  // Only cards of 1.0 have the list of interfaces. The SDK gives an older card's address the version 0.3.
  [/^$/, "1.0"],
];
/** The SDK refuses an older card without these, though a call needs none of them. */
const DEFAULTS = { capabilities: {}, defaultInputModes: [], defaultOutputModes: [], skills: [] };

/** The first interface of the nearest version that Dept speaks. */
export function chooseInterface(written: object): { card: AgentCard; chosen: AgentInterface } {
  let card: AgentCard;
  let offered: AgentInterface[];
  try {
    card = new DefaultAgentCardResolver({ legacyCompat }).normalizeAgentCard({ ...DEFAULTS, ...written });
    offered = card.supportedInterfaces.map((one) => ({
      ...one,
      protocolBinding: (one.protocolBinding || "JSONRPC").toUpperCase(),
      protocolVersion: String(one.protocolVersion || Object(written).protocolVersion || "").trim(),
    }));
  } catch {
    throw new PeerError("its card's URL gives something that is not an agent card");
  }
  const usable = offered.filter(({ protocolBinding }) => BINDINGS.includes(protocolBinding));
  for (const [stated, protocolVersion] of VERSIONS) {
    const found = usable.find((one) => stated.test(one.protocolVersion));
    if (found) return { card, chosen: { ...found, protocolVersion } };
  }
  const list = offered.map((one) => `${one.protocolBinding} ${one.protocolVersion}`).join(", ") || "nothing";
  throw new PeerError(`Dept speaks A2A versions 1.0 and 0.3 over JSON-RPC or REST, and its card offers ${list}`);
}
