import { plural, truncate } from "../../base/text.ts";
import { explainHowToSetKeys } from "../../definitions/compile/slots.ts";
import { splitModel } from "../../definitions/providers/providers.ts";
import { type JournalEvent, joinText } from "../../journal/events.ts";
import { BAD_KEY, TOOL_REMEDIES } from "../../models/remote.ts";
import { PROBE_WORD, type Probe, type ProbeResult } from "./probe.ts";
import type { CallCheck, KeyCheck, ToolCheck, UsageCheck } from "./types.ts";
import { fault } from "./types.ts";

// What the journal of a probe's run shows of the model.

const QUOTED_LENGTH = 100;

function findLast<Type extends JournalEvent["type"]>({ events }: ProbeResult, type: Type) {
  return events.findLast((event): event is JournalEvent & { type: Type } => event.type === type);
}

/** The error that the model's server or its client gave. A call that Dept itself cut off has none. */
function findError(result: ProbeResult): string | undefined {
  const { status } = findLast(result, "run.ended")?.outcome ?? {};
  return status === "failed" && !findLast(result, "model.replied")
    ? findLast(result, "model.failed")?.error
    : undefined;
}

const isKeyRefusal = (error: string): boolean => /^HTTP 40[13]\b/.test(error) || BAD_KEY.test(error);

export function checkKey({ model, resolved }: Probe, variables: string[], result: ProbeResult): KeyCheck {
  const missing = resolved.missingKey();
  if (missing) return { ...fault("missing", `${missing} is not set`, explainHowToSetKeys([missing])), variables };
  const names = variables.join(", ");
  if (isKeyRefusal(findError(result) ?? "")) {
    // A provider that reads no variable may still send a credential, such as the machine's identity.
    const remedy = names
      ? `Put a key that may use this model in ${names}. The environment comes before .env.`
      : `Set api_key_env for the provider ${splitModel(model)[0]} in dept.yaml, or give the credential that it uses access to this model.`;
    const text = names ? `${names} was refused` : "no variable is read, and the server refused access";
    return { ...fault("refused", text, remedy), variables };
  }
  if (!findLast(result, "model.replied")) {
    const text = names ? `${names} is set, but no reply shows that it works` : "no variable is read";
    return { level: "unchecked", verdict: "untried", variables, text };
  }
  return names
    ? { level: "ok", verdict: "accepted", variables, text: `${names} was accepted` }
    : { level: "ok", verdict: "none_needed", variables, text: "no variable is needed" };
}

function suggestRemedy({ model, settingsFrom }: Probe, error: string): string | undefined {
  const provider = `the provider ${splitModel(model)[0]} in dept.yaml`;
  // The key's own check has the remedy.
  if (isKeyRefusal(error)) return undefined;
  if (/^(it cannot be reached|the connection broke)/.test(error)) {
    return `Check that its server is running and can be reached, and the base_url of ${provider}.`;
  }
  if (/^HTTP (402|429)\b/.test(error)) return "Check the account's credit and rate limits, then try again.";
  if (/^HTTP 5/.test(error)) return "The fault is the server's. Try again, or look at its log or its status page.";
  return `Check the model's name${settingsFrom ? `, the settings in ${settingsFrom.file},` : ""} and ${provider}.`;
}

export function checkCall(probe: Probe, result: ProbeResult): CallCheck {
  if (probe.resolved.missingKey()) return { level: "unchecked", verdict: "not_made", text: "not made without the key" };
  if (result.refusal) {
    const [cause, ...remedy] = result.refusal.split("\n");
    return fault("not_made", `not made: ${cause}`, remedy.join(" "));
  }
  const request = findLast(result, "model.requested");
  const reply = findLast(result, "model.replied");
  if (request && reply) {
    return { level: "ok", verdict: "answered", text: `answered in ${((reply.at - request.at) / 1000).toFixed(1)} s` };
  }
  const error = findError(result);
  if (error) return fault("failed", error, suggestRemedy(probe, error));
  const { status, reason } = findLast(result, "run.ended")?.outcome ?? {};
  if (reason?.code === "timeout_secs") {
    const remedy = "Check that its server is well, or allow more time with --timeout.";
    return fault("timed_out", `no whole reply came in ${reason.limit} s`, remedy);
  }
  if (status === "stopped" && reason?.setting) {
    const text = `not made: ${reason.setting} is ${reason.limit}, and what is left of it cannot cover the call`;
    return fault("stopped", text, `Raise ${reason.setting} in dept.yaml.`);
  }
  return fault("failed", reason?.message ?? "it was interrupted", "Run it again.");
}

function judgeToolCalls({ maxOutputTokens }: Probe, result: ProbeResult): ToolCheck {
  const { server, takesTools } = result.server;
  if (server && takesTools === false) {
    const text = `${server} says that the model's chat template takes no tools`;
    return fault("unsupported", text, `${TOOL_REMEDIES[server]}.`);
  }
  const reply = findLast(result, "model.replied");
  if (!reply) return { level: "unchecked", verdict: "untried", text: "not tried" };

  const calls = result.events.filter((event) => event.type === "tool.started");
  if (calls.some((call) => String(call.arguments.word).trim().toLowerCase() === PROBE_WORD)) {
    return { level: "ok", verdict: "called", text: "called the tool with the right argument" };
  }
  const call = reply.parts.find((part) => part.type === "call");
  const wrong = reply.malformed ?? (call && `${call.tool} ${call.input}`);
  if (wrong !== undefined) {
    const text = `made a call, but not the one that was asked for: ${truncate(wrong, QUOTED_LENGTH)}`;
    return fault("wrong_call", text, "Use a model that is better at calling tools.");
  }
  if (reply.finish === "length") {
    const text = `made no call before its reply was cut off, at ${plural(maxOutputTokens, "token")} or its window`;
    return fault("no_answer", text, "Lower `reasoning`, give it a larger window, or use another model.");
  }
  const words = joinText(reply.parts).trim();
  const remedy = "Use a model that can call tools, and check that its server has tool calling turned on.";
  if (words) return fault("words", `answered in words, with no call: "${truncate(words, QUOTED_LENGTH)}"`, remedy);
  const text = reply.finish === "filtered" ? "a content filter ended its reply" : "gave an empty reply";
  return fault("no_answer", text, remedy);
}

export function checkToolCalls(probe: Probe, result: ProbeResult): ToolCheck {
  const check = judgeToolCalls(probe, result);
  if (probe.needsTools || check.level !== "fault") return check;
  return { ...check, level: "warning", remedy: `No agent that uses it has tools yet. ${check.remedy}` };
}

export function checkUsage(result: ProbeResult): UsageCheck {
  const usage = findLast(result, "model.replied")?.usage;
  if (!usage) return { level: "unchecked", verdict: "untried", text: "not tried" };
  const tokens = `${plural(usage.input_tokens, "token")} in, ${usage.output_tokens.toLocaleString("en")} out`;
  if (!usage.estimated) return { level: "ok", verdict: "counted", text: `${tokens}, counted by the provider` };
  const remedy = "Costs and limits will rest on estimates. Turn on usage in streamed replies, if its server can.";
  const text = `${tokens}, estimated, since the provider gave no count`;
  return { level: "warning", verdict: "estimated", text, remedy };
}
