import type { Attributes } from "@opentelemetry/api";
import type { Member } from "../definitions/compile/team.ts";
import { findProvider, splitModel } from "../definitions/providers/providers.ts";
import type { Charge, ModelRequested, Outcome, RunStarted } from "../journal/events.ts";
import { assumedUsd } from "../journal/events.ts";
import type { CallState, TaskState } from "../journal/state.ts";
import type { Host } from "../policy/host.ts";

// The names are those of the GenAI semantic conventions, or begin with "dept.". No value here is anyone's text.

/** What a span is, as far as that is known at its start. */
export interface Heading {
  of: "run" | "task" | "model" | "call" | "pending";
  name: string;
  /** The work is done by another service. */
  isClient?: boolean;
  attributes: Attributes;
}

const PROVIDER_NAMES: Record<string, string | undefined> = {
  openai: "openai",
  anthropic: "anthropic",
  google: "gcp.gemini",
  azure: "azure.ai.openai",
  bedrock: "aws.bedrock",
  vertex: "gcp.vertex_ai",
};

function serverAttributes(address: string | undefined): Attributes {
  if (!address || !URL.canParse(address)) return {};
  const { hostname, port, protocol } = new URL(address);
  return {
    "server.address": hostname.replace(/^\[|\]$/g, ""),
    "server.port": Number(port) || (protocol === "https:" ? 443 : 80),
  };
}

function operation(of: Heading["of"], name: string, subject: string, attributes: Attributes): Heading {
  return { of, name: `${name} ${subject}`, attributes: { "gen_ai.operation.name": name, ...attributes } };
}

/** The conventions keep `invoke_workflow` for several agents. */
export function runHeading({ name, caller, request, trial, fork }: RunStarted, isDepartment: boolean): Heading {
  const attributes = {
    "dept.caller": caller,
    "dept.via": request?.via,
    "dept.trial": trial?.of,
    "dept.forked_from": fork?.run,
  };
  return isDepartment
    ? operation("run", "invoke_workflow", name, { "gen_ai.workflow.name": name, ...attributes })
    : { of: "run", name: `run ${name}`, attributes };
}

/** With no member, it is a step that a person does. */
export function taskHeading({ origin, tool }: TaskState, member: Member | undefined): Heading {
  const own = { "dept.task": origin.task };
  if (!member) return { of: "task", name: `step ${origin.member}`, attributes: own };
  // No agent is invoked: the span of its call is all that is under it.
  if (tool) return { of: "task", name: `step ${tool}`, attributes: own };
  if (member.team)
    return operation("task", "invoke_workflow", member.slug, { "gen_ai.workflow.name": member.slug, ...own });
  const { remote } = member.agent;
  const attributes = {
    "gen_ai.provider.name": remote ? "a2a" : "dept",
    "gen_ai.agent.name": origin.member,
    "gen_ai.agent.id": member.slug,
    ...serverAttributes(remote?.card_url),
    ...own,
  };
  return { ...operation("task", "invoke_agent", origin.member, attributes), isClient: remote !== undefined };
}

export function modelHeading({ model, reserved, scripted }: ModelRequested, { settings, env }: Host): Heading {
  const [name, id] = model.includes("/") ? splitModel(model) : [model, model];
  const provider = findProvider(name, settings, env);
  const attributes = {
    "gen_ai.provider.name": PROVIDER_NAMES[provider?.type ?? ""] ?? name,
    "gen_ai.request.model": id,
    "gen_ai.request.max_tokens": reserved.output_tokens || undefined,
    "dept.scripted": scripted,
    ...serverAttributes(provider?.baseUrl),
  };
  return { ...operation("model", "chat", id, attributes), isClient: true };
}

/** A name that no tool has is a model's own text. A provider's id for a call may repeat, so its key stands for that. */
export function callHeading({ key, part, sends, pendings, tasks }: CallState, member: Member | undefined): Heading {
  const isReal =
    sends + pendings.length + tasks.length > 0 || member?.agent.tools?.some(({ name }) => name === part.tool);
  const tool = isReal ? part.tool : "unknown";
  return operation("call", "execute_tool", tool, { "gen_ai.tool.name": tool, "gen_ai.tool.call.id": key });
}

export function chargeAttributes(charge: Charge): Attributes {
  const { usage, cost_usd, cost_basis, unpriced } = charge;
  return {
    "gen_ai.usage.input_tokens": usage.input_tokens,
    "gen_ai.usage.output_tokens": usage.output_tokens,
    "gen_ai.usage.cache_read.input_tokens": usage.cache_read_tokens,
    "gen_ai.usage.cache_creation.input_tokens": usage.cache_write_tokens,
    "dept.usage.estimated": usage.estimated,
    "dept.cost_usd": cost_usd,
    "dept.assumed_usd": assumedUsd(charge),
    "dept.cost_basis": cost_basis,
    "dept.unpriced": unpriced,
  };
}

/** A cancel is somebody's wish, and no error. */
export function outcomeAttributes({ status, degraded, reason }: Outcome): Attributes {
  const isError = status === "failed" || status === "stopped";
  const errorType = isError ? (reason?.code ?? status) : undefined;
  return { "dept.status": status, "dept.degraded": degraded, "error.type": errorType };
}
