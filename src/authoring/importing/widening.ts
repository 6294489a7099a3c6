import { isDeepStrictEqual as isSame } from "node:util";
import { isRecord } from "../../base/input-limits.ts";
import { describeSignIns } from "../../definitions/compile/sign-in.ts";
import { listRefs } from "../../definitions/compile/slots.ts";
import { listPlaceholders, parseVarName } from "../../definitions/expressions/template.ts";
import { type AgentWithKits, ANY_PUBLIC_HOST, listTools, selectKits } from "../../definitions/kit.ts";
import { readDeciders } from "../../definitions/people.ts";
import type { AgentDefinition } from "../../definitions/schemas/agent.ts";
import type { Rails } from "../../definitions/schemas/common.ts";
import type { ProjectDefinition } from "../../definitions/schemas/project.ts";
import {
  describeGate,
  type GatedTool,
  getAmountRule,
  getEffect,
  listRequiredTools,
  listRequirements,
  readsOutside,
} from "../../definitions/tool-traits.ts";
import { DEFAULT_OUTPUT_TOKENS } from "../../policy/limits.ts";
import { describeRequest, isPossibleWrite, listModels, listSpawnable, type Wants } from "./wants.ts";

export interface Version extends AgentWithKits {
  wants: Wants;
}

/** They give no access, or are weighed by a rule of their own. Any other key counts as access, also a future one. */
const WEIGHED = [
  "$schema",
  "kind",
  "name",
  "description",
  "system_prompt",
  "temperature",
  "reasoning",
  "context_window",
  "compact_at_tokens",
  "output_schema",
  "output_optional",
  "file_parts",
  "output_files",
  "ask_user",
  "model",
  "fallback_models",
  "max_output_tokens",
  "must_call",
  "tools",
  "credential_slots",
  "guardrails",
  "sub_agents",
];
const CAPS = ["per_call", "per_context", "per_day"] as const;
const SUB_AGENT_LIMITS = ["max_concurrent", "max_iterations", "timeout_secs", "max_budget_usd"] as const;

const added = <T>(before: T[] = [], after: T[] = []): T[] =>
  after.filter((item) => !before.some((old) => isSame(old, item)));

/** A phrase, or a falsy value where its condition does not hold. */
type Phrase = string | false | undefined;

function checkRaise(what: string, before: number | undefined, after: number | undefined): Phrase {
  if (before === undefined) return undefined;
  if (after === undefined) return `drops ${what} of ${before}`;
  return after > before && `raises ${what} from ${before} to ${after}`;
}

/** A schema's bounds are caps too. Its words are not. */
const describeBounds = ({ input_schema }: GatedTool): string | undefined =>
  JSON.stringify(input_schema, (key, value) =>
    typeof value === "string" && (key === "description" || key === "title") ? undefined : value,
  );

const findKey = ({ action }: GatedTool): string | undefined =>
  (action?.type === "http" && listRefs(action.auth_ref).join(" and ")) || undefined;

const listNoEffect = ({ action }: GatedTool): string[] =>
  (action?.type === "http" && action.no_effect?.map(String)) || [];

function isMatchedLess(tool: GatedTool, old: GatedTool): boolean {
  return listRequirements(old).some((before) => {
    const { match } = listRequirements(tool).find((one) => one.tool === before.tool) ?? before;
    return match === undefined ? before.match !== undefined : !before.match?.every((arg) => match.includes(arg));
  });
}

function isForOthers(tool: GatedTool, old: GatedTool): boolean {
  const before = readDeciders(old.approval);
  const after = readDeciders(tool.approval);
  return (
    before !== undefined && (!after || added(before.by, after.by).length > 0 || (after.self === true && !before.self))
  );
}

/** Whether somebody relies on just what this tool sends: for a gate, another tool's `requires`, or a var's bounds. */
function isReliedOn(tool: GatedTool, version: Version): boolean {
  const isRequired = listTools(version).some((other) => listRequiredTools(other).includes(tool.name));
  const hasVar = describeRequest(tool) !== undefined && listPlaceholders(tool.action).some(parseVarName);
  return isRequired || hasVar || describeGate(tool) !== null;
}

function compareTool(tool: GatedTool, before: Version): Phrase[] {
  const { name, action } = tool;
  const earlier = before.agent.tools ?? [];
  const request = describeRequest(tool);
  const named = earlier.find((one) => one.name === name);
  // A cap is summed by the tool's name, so a write under a new name is a new write.
  if (isPossibleWrite(tool) && !(named && isPossibleWrite(named)))
    return [`adds the write ${name} (${request ?? "a function"})`];
  // A key opens more than the requests that were agreed to, and a department denies or gates a tool by its name.
  if (findKey(tool) && !named) return [`adds the read ${name} (${request}), with its key ${findKey(tool)}`];
  const old = named ?? earlier.find((one) => request !== undefined && describeRequest(one) === request);
  if (!old) return [];
  const cap = getAmountRule(tool);
  const oldCap = getAmountRule(old);
  const gate = describeGate(tool);
  const isGateLooser = describeGate(old) !== null && gate !== "always" && gate !== describeGate(old);
  const isGuarded = isPossibleWrite(tool) || findKey(tool) !== undefined || isReliedOn(old, before);
  return [
    isGuarded && !isSame(action, old.action) && `changes what ${name} sends${request ? ` (${request})` : ""}`,
    isGuarded && describeBounds(tool) !== describeBounds(old) && `changes the arguments that ${name} takes`,
    isPossibleWrite(tool) && getEffect(old) === "write" && getEffect(tool) !== "write" && `lets ${name} be sent twice`,
    isGateLooser && (gate ? `asks for approval of ${name} only when ${gate}` : `drops the approval of ${name}`),
    isForOthers(tool, old) && `changes who may approve ${name}`,
    cap && oldCap && cap.arg !== oldCap.arg && `caps another argument of ${name}`,
    ...CAPS.map((key) => checkRaise(`${name}'s cap ${key}`, oldCap?.[key], cap?.[key])),
    ...added(listRequiredTools(tool), listRequiredTools(old)).map((first) => `lets ${name} run without ${first}`),
    isMatchedLess(tool, old) && `compares other arguments before ${name}`,
    tool.approval === "none" && old.approval === undefined && `lets ${name} run unasked after outside text`,
    readsOutside(old) && !readsOutside(tool) && `trusts what ${name} gives`,
    tool.repeatable && !old.repeatable && `lets ${name} be sent twice`,
    ...added(old.skip_rails, tool.skip_rails).map((arg) => `keeps the rails from ${name}'s ${arg}`),
    ...added(listNoEffect(old), listNoEffect(tool)).map(
      (code) => `takes HTTP ${code} to mean that ${name} did nothing`,
    ),
  ];
}

function compareRails(side: "input" | "output", old: Rails = {}, now: Rails = {}): Phrase[] {
  const isServiceChanged = old.http?.url !== now.http?.url || old.http?.auth_ref !== now.http?.auth_ref;
  return [
    checkRaise(`the ${side} max_length`, old.max_length, now.max_length),
    ...added(now.deny, old.deny).map((phrase) => `no longer denies "${phrase}" in its ${side}`),
    old.redact_pii && !now.redact_pii && `no longer redacts its ${side}`,
    isServiceChanged && `changes the service that checks its ${side}`,
  ];
}

function compareSubAgents(before: AgentDefinition, after: AgentDefinition): Phrase[] {
  if (!after.sub_agents?.enabled) return [];
  const startedAny = before.sub_agents?.enabled && !before.sub_agents.allowed_agents?.length;
  return [
    ...(startedAny ? [] : added(listSpawnable(before), listSpawnable(after))).map((slug) => `starts ${slug}`),
    ...SUB_AGENT_LIMITS.map((key) =>
      checkRaise(`sub_agents.${key}`, before.sub_agents?.[key], after.sub_agents?.[key]),
    ),
  ];
}

/** Any change to a kit's keys widens, but for those that are known to narrow. */
function compareKitKey(path: string[], before: unknown, after: unknown, permissionKeys: string[]): string[] {
  const key = path.at(-1) ?? "";
  if (isSame(before, after) || (path.length === 1 && after === undefined)) return [];
  if (key === "access" && after !== "write") return [];
  if (key === "approval" && after === "human" && !(isRecord(before) && before.by)) return [];
  if (permissionKeys.includes(key)) {
    if (after === undefined || before === "public") return [];
    if (Array.isArray(before) && Array.isArray(after) && added(before, after).length === 0) return [];
  }
  if (isRecord(before) && isRecord(after)) {
    return Object.keys({ ...before, ...after }).flatMap((inner) =>
      compareKitKey([...path, inner], before[inner], after[inner], permissionKeys),
    );
  }
  const name = path.join(".");
  if (after === undefined) return [`drops ${name}`];
  return [`${before === undefined ? "adds" : "changes"} ${name}: ${JSON.stringify(after)}`];
}

/** Each way in which `after` can do more than `before`, as a phrase that follows "It". */
export function findWidenings(before: Version, after: Version, settings: ProjectDefinition): string[] {
  const old = before.agent;
  const now = after.agent;
  const listProviders = (agent: AgentDefinition): string[] =>
    listModels(agent).map((model) => model.split("/")[0] ?? "");
  const getOutputCap = (agent: AgentDefinition): number => agent.max_output_tokens ?? DEFAULT_OUTPUT_TOKENS;
  // A kit that could reach any host gains none by coming to list them.
  const stillReached = selectKits(before.kits, old)
    .filter((kit) => kit.reach(old, before.slug, settings).hosts?.includes(ANY_PUBLIC_HOST))
    .flatMap((kit) => kit.reach(now, after.slug, settings).hosts ?? []);
  const permissionKeys = after.kits.flatMap((kit) => kit.permissionKeys ?? []);
  const newKeys = after.wants.keys.filter(({ slot, name, hosts }) => {
    const known = before.wants.keys.find((key) => key.slot === slot && key.name === name);
    return !known || added(known.hosts, hosts).length > 0;
  });
  const phrases = [
    ...added([...before.wants.hosts, ...stillReached], after.wants.hosts).map((host) => `reaches ${host}`),
    ...newKeys.map(({ name, hosts }) => `uses the key ${name}${hosts.length > 0 ? ` at ${hosts.join(", ")}` : ""}`),
    ...added(describeSignIns(old.credential_slots ?? []), describeSignIns(now.credential_slots ?? [])),
    ...(now.tools ?? []).flatMap((tool) => compareTool(tool, before)),
    ...Object.entries(now).flatMap(([key, value]) =>
      WEIGHED.includes(key) ? [] : compareKitKey([key], old[key as keyof AgentDefinition], value, permissionKeys),
    ),
    ...compareSubAgents(old, now),
    ...compareRails("input", old.guardrails?.input, now.guardrails?.input),
    ...compareRails("output", old.guardrails?.output, now.guardrails?.output),
    ...added(listProviders(old), listProviders(now)).map((provider) => `sends its work to the provider ${provider}`),
    checkRaise("max_output_tokens", getOutputCap(old), getOutputCap(now)),
    ...added(now.must_call, old.must_call).map((tool) => `may answer without calling ${tool}`),
  ];
  return [...new Set(phrases.filter((phrase) => typeof phrase === "string"))];
}
