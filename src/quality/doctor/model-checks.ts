import { roundUsd } from "../../base/money.ts";
import { plural } from "../../base/text.ts";
import type { Member } from "../../definitions/compile/team.ts";
import type { Project } from "../../engine/project.ts";
import { suggestWiderWindow } from "../../members/model-call/recovery.ts";
import type { ServerFacts } from "../../models/model.ts";
import { FREE } from "../../models/prices.ts";
import type { Probe } from "./probe.ts";
import type { PriceCheck, WindowCheck } from "./types.ts";

// What the files, the bundled table and the server say of a model, with no call.

/** A reply may take half of the window, so below this a few tool results fill the rest. */
const SMALL_WINDOW = 16_000;

/** As in a run, the agent's figure comes first, but cannot exceed what the server allows. */
function checkMemberWindow({ resolved }: Probe, server: ServerFacts, member?: Member): WindowCheck {
  const written = member?.agent.context_window;
  const file = member?.file ?? "the agent's file";
  const wanted = written ?? server.window ?? resolved.window;
  if (wanted === undefined) {
    const remedy = `Set context_window in ${file}, so that a long history is compacted before it overflows.`;
    return { level: "warning", verdict: "unknown", text: "unknown", remedy };
  }
  const tokens = Math.min(wanted, server.maxWindow ?? server.window ?? wanted);
  const verdict = tokens === written ? "agent" : tokens < wanted || server.window ? "server" : "table";
  const source = { agent: file, server: server.server ?? "the server", table: "the bundled table" }[verdict];
  const text = `${plural(tokens, "token")}, from ${source}`;
  if (written !== undefined && tokens < written) {
    const remedy = `Lower context_window in ${file} to ${tokens}, or serve the model with a larger window.`;
    return { level: "warning", verdict, tokens, text: `${text}, though ${file} asks for ${written}`, remedy };
  }
  if (tokens >= SMALL_WINDOW) return { level: "ok", verdict, tokens, text };
  const small = { level: "warning", verdict, tokens, text: `${text}, which is small` } as const;
  if (tokens === server.maxWindow) return { ...small, remedy: "The model takes no more. Use another for long tasks." };
  if (verdict === "agent") return { ...small, remedy: `Raise context_window in ${file} if the model allows.` };
  return { ...small, remedy: suggestWiderWindow({ file, agent: member?.agent ?? {} }, { ...resolved, server }) };
}

/** Each agent can set its own window, so this gives one that needs attention, and otherwise the smallest. */
export function checkWindow(probe: Probe, server: ServerFacts): WindowCheck {
  const checks = probe.members
    .map((member) => checkMemberWindow(probe, server, member))
    .sort((a, b) => (a.tokens ?? 0) - (b.tokens ?? 0));
  return checks.find(({ level }) => level !== "ok") ?? checks[0] ?? checkMemberWindow(probe, server);
}

export function checkPrice({ catalog }: Project, { model, resolved: { price, isCeiling } }: Probe): PriceCheck {
  const { input, output } = price(0);
  if (price === FREE) return { level: "ok", verdict: "free", input, output, text: "free" };
  const isWritten = catalog.project.value.prices?.[model] !== undefined;
  const source = isWritten ? catalog.project.file : "the bundled table";
  const rates = `$${roundUsd(input)} in and $${roundUsd(output)} out for a million tokens`;
  const text = isCeiling ? `what the router reports, up to ${rates}` : `${rates}, from ${source}`;
  return { level: "ok", verdict: isCeiling ? "ceiling" : isWritten ? "project" : "table", input, output, text };
}
