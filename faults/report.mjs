import { JUDGEMENTS } from "./judge.mjs";
import { TARGET_SECS } from "./takeovers.mjs";
import { JUDGEMENTS as OF_TRIGGERS } from "./triggers/judge.mjs";

const words = (name) => (name.startsWith("max_") ? name : name.replaceAll("_", " "));
const listOf = (counts) =>
  Object.entries(counts)
    .map(([name, count]) => `${words(name)}: ${count}`)
    .join(", ");

function takeoverLine([kind, { runs, median_secs, p99_secs, max_secs }]) {
  if (runs === 0) return `  ${words(kind)}: none of its runs was taken over`;
  const times = `${median_secs.toFixed(1)} s (median), ${p99_secs.toFixed(1)} s (99th percentile), ${max_secs.toFixed(1)} s at most`;
  const target =
    kind === "across_an_outage" ? "" : `, ${p99_secs < TARGET_SECS ? "within" : "OVER"} the target of ${TARGET_SECS} s`;
  return `  ${words(kind)}: ${runs} runs went on after ${times}${target}`;
}

function listVerdicts({ judgements }, known) {
  return Object.entries(judgements).flatMap(([name, { breaches, examples }]) => [
    `  ${breaches ? "FAILED" : "held  "} ${known[name].title}${breaches ? ` (breaches: ${breaches})` : ""}`,
    ...examples.map((example) => `           ${example}`),
  ]);
}

const listErrors = ({ logged_errors }) =>
  Object.entries(logged_errors).map(([error, count]) => `  logged ${count} times: ${error}`);

export function describeTriggers(result) {
  const { store, occurrences, deliveries, runs, secs, never_happened } = result;
  return [
    `${store}: ${occurrences} occurrences and ${deliveries} deliveries, each sent twice, gave ${runs} runs in ${secs} s`,
    ...listVerdicts(result, OF_TRIGGERS),
    never_happened.length > 0 && `  FAILED too quiet, with no ${never_happened.map(words).join(", ")}. Raise --events.`,
    `  struck: ${listOf(result.struck)}`,
    `  pendings: ${listOf(result.pendings)}`,
    ...listErrors(result),
  ]
    .filter(Boolean)
    .join("\n");
}

export function describe(result) {
  const { store, runs, secs, model_requests, tool_requests, never_happened, freezes_with_no_takeover } = result;
  return [
    `${store}: ${result.jobs} jobs (${result.hostile_jobs} hostile), ${runs} runs, ${model_requests} model requests and ${tool_requests} tool requests in ${secs} s`,
    ...listVerdicts(result, JUDGEMENTS),
    never_happened.length > 0 && `  FAILED too quiet, with no ${never_happened.map(words).join(", ")}. Raise --runs.`,
    `  struck: ${listOf(result.struck)}`,
    `  answers: ${listOf(result.answers)}`,
    `  commits that the shop denied, which are not held against Dept: ${listOf(result.lies)}`,
    `  person: ${listOf(result.decisions)}`,
    `  caps met: ${listOf(result.caps_met)}`,
    ...Object.entries(result.takeovers).map(takeoverLine),
    freezes_with_no_takeover > 0 && `  freezes in which no run could be taken over: ${freezes_with_no_takeover}`,
    ...listErrors(result),
  ]
    .filter(Boolean)
    .join("\n");
}
