import { suggest } from "../../base/suggest.ts";
import { parseExpression } from "../expressions/steps.ts";
import { parseVarName, solePlaceholder } from "../expressions/template.ts";
import { type Report, within } from "../parse/source.ts";
import { getProperties } from "../schemas/json-schema.ts";
import type { HttpAction, PagingRule, ToolDefinition } from "../schemas/tool.ts";
import { describeGate, getEffect, writesOutside } from "../tool-traits.ts";
import { checkMapping, type ExpressionContext, TEXT } from "./expression.ts";

const RESPONSE = { properties: { status: { type: "number" }, headers: {}, body: {} } };

function createView({ input_schema = {} }: ToolDefinition, more: Record<string, unknown>): ExpressionContext {
  return {
    variables: { args: input_schema, vars: {}, call: { properties: { key: TEXT } }, ...more },
    steps: () => undefined,
  };
}

/** An expression that does not parse has been reported already. */
function listChains(source: string): Promise<string[][]> {
  return parseExpression(source).then(
    ({ reads }) => reads,
    () => [],
  );
}

async function checkResponseExpression(
  source: string | undefined,
  tool: ToolDefinition,
  report: Report,
  wanted?: "bool" | "list",
): Promise<void> {
  if (source === undefined) return;
  await checkMapping(source, createView(tool, { response: RESPONSE }), report, wanted);
  for (const [root, part, name = ""] of await listChains(source)) {
    if (root !== "response" || part !== "headers" || name === name.toLowerCase()) continue;
    report.error([], "The names of a response's headers are in lower case.", `Write "${name.toLowerCase()}".`);
  }
}

/** Whether every call's first request has this parameter. */
function isAlwaysSent(name: string, action: HttpAction, { input_schema }: ToolDefinition): boolean {
  const { url, body_template, omit_arguments } = action;
  const inBody = (name.match(/[^.[\]]+/g) ?? []).reduce((inner, key) => Object(inner)[key], body_template);
  const written = new URLSearchParams(url.split("?")[1]).get(name) ?? inBody;
  const argument = written === undefined ? name : solePlaceholder(String(written));
  if (argument === undefined || parseVarName(argument)) return true;
  if (omit_arguments?.includes(argument)) return false;
  const hasDefault = Object(getProperties(input_schema)[argument]).default !== undefined;
  return hasDefault || [input_schema?.required].flat().includes(argument);
}

async function checkPaging(
  paging: PagingRule,
  action: HttpAction,
  tool: ToolDefinition,
  report: Report,
): Promise<void> {
  if (getEffect(tool) !== "read") {
    report.error(
      [],
      "Only a read has pages.",
      "If this request changes nothing, add annotations: {readOnlyHint: true}.",
    );
  }
  if ((paging.by === undefined) === (paging.next === undefined)) {
    report.error([], "paging needs one way to the next page.", "Give it either `by` or `next`.");
  } else if (paging.by === "link" && paging.param !== undefined) {
    report.error(["param"], "The Link header gives the whole URL.", "Remove param.");
  } else if (paging.by === "page" && !isAlwaysSent(paging.param ?? "page", action, tool)) {
    const remedy = `Ask for the first page by its number, as with ?${paging.param ?? "page"}=1 in the URL.`;
    report.error(["by"], "Some services count pages from 0, and some from 1, so a page could be missed.", remedy);
  }
  await checkResponseExpression(paging.next, tool, within(report, "next"));
  await checkResponseExpression(paging.items, tool, within(report, "items"), "list");
  await checkResponseExpression(paging.until, tool, within(report, "until"), "bool");
}

export async function checkResponseRules(action: HttpAction, tool: ToolDefinition, report: Report): Promise<void> {
  await checkResponseExpression(action.select, tool, within(report, "select"));
  await checkResponseExpression(action.succeeds_when, tool, within(report, "succeeds_when"), "bool");
  if (typeof action.paging === "object") await checkPaging(action.paging, action, tool, within(report, "paging"));
}

function checkConfirmingRead(read: ToolDefinition, given: string[], report: Report): void {
  if (getEffect(read) !== "read") {
    report.error(["tool"], `"${read.name}" is not a read.`, "Name a tool that changes nothing.");
  } else if (describeGate(read) || read.requires || read.max_amount !== undefined) {
    const remedy = "Name a read with no approval, requires or max_amount.";
    report.error(["tool"], `"${read.name}" has gates, so Dept cannot call it by itself.`, remedy);
  }
  const properties = getProperties(read.input_schema);
  const known = Object.keys(properties);
  for (const name of given.filter((one) => !known.includes(one) && !read.input_schema?.additionalProperties)) {
    report.error(["input", name], `"${read.name}" has no argument "${name}".`, suggest(name, known));
  }
  for (const name of [read.input_schema?.required ?? []].flat().map(String)) {
    if (given.includes(name)) continue;
    report.error(["tool"], `"${read.name}" needs the argument "${name}".`, "Give it under input.");
  }
}

export async function checkConfirm(tool: ToolDefinition, tools: ToolDefinition[], report: Report): Promise<void> {
  if (!tool.confirm) return;
  const { tool: name, input = {}, done_when } = tool.confirm;
  if (!writesOutside(tool))
    report.error([], `"${tool.name}" writes nothing that could be confirmed.`, "Remove confirm.");
  const read = tools.find((one) => one.name === name);
  const names = tools.map((one) => one.name);
  if (read) checkConfirmingRead(read, Object.keys(input), report);
  else report.error(["tool"], `There is no tool "${name}" in this file.`, suggest(name, names));
  await checkMapping(input, createView(tool, {}), within(report, "input"));
  await checkMapping(done_when, createView(tool, { result: {} }), within(report, "done_when"), "bool");

  const chains = (await Promise.all([done_when, ...Object.values(input)].map(String).map(listChains))).flat();
  if (!chains.some(([root]) => root === "call")) {
    const remedy = "If the service keeps a field of yours, send {call.key} in it, and compare that with call.key.";
    report.warning(["done_when"], "An earlier write like this one would pass for it.", remedy);
  }
}
