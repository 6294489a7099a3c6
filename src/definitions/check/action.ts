import { suggest } from "../../base/suggest.ts";
import { fill, isFormType, isHeaderValue, listPlaceholders, parseVarName } from "../expressions/template.ts";
import { type Report, reportRepeats, within } from "../parse/source.ts";
import { getProperties } from "../schemas/json-schema.ts";
import type { HttpAction, ToolDefinition } from "../schemas/tool.ts";
import { checkHeaderName } from "./access.ts";

const DOTTED = /\{([\p{L}\p{N}_]+)(?:\.[\p{L}\p{N}_]+)+\}/gu;
const PLACEHOLDER_RULE = "Write {param} or {vars.name}, with no spaces or further dots.";

const withoutPlaceholders = (template: string): string => fill(template, () => "");

/** Goes down to each string, so that a fault is reported on its own line. */
function checkPlaceholders(template: unknown, parameters: string[], report: Report): void {
  if (typeof template !== "string") {
    if (typeof template !== "object" || template === null) return;
    for (const [key, inner] of Object.entries(template)) checkPlaceholders(inner, parameters, within(report, key));
    return;
  }
  const doubled = new Set(template.match(/\{\{[^{}]+\}\}/g));
  for (const name of new Set(listPlaceholders(template))) {
    if (doubled.has(`{{${name}}}`)) {
      report.error([], `{{${name}}} has double braces.`, `Write {${name}}.`);
    } else if (!parseVarName(name) && !parameters.includes(name)) {
      report.error([], `{${name}} is not a property of the tool's input_schema.`, suggest(name, parameters));
    }
  }
  for (const [written, root = ""] of withoutPlaceholders(template).matchAll(DOTTED)) {
    if (![...parameters, "vars", "var", "args"].includes(root)) continue;
    report.error([], `${written} is not a placeholder, and would be sent as it is.`, PLACEHOLDER_RULE);
  }
}

function checkHeaders(headers: Record<string, string>, report: Report): void {
  const names = Object.keys(headers);
  const lowered = names.map((name) => name.toLowerCase());
  reportRepeats(lowered, "header", (index) => [names[index] as string], report);
  for (const [name, template] of Object.entries(headers)) {
    checkHeaderName(name, within(report, name));
    const isBodyType = listPlaceholders(template).length === 0 && (/json/i.test(template) || isFormType(template));
    if (!isHeaderValue(withoutPlaceholders(template))) {
      report.error([name], `The ${name} header can hold only one line of ASCII.`, "Remove the other characters.");
    } else if (name.toLowerCase() === "content-type" && !isBodyType) {
      const remedy = "Use a JSON type or application/x-www-form-urlencoded.";
      report.error([name], `Dept cannot write a body of type ${template}.`, remedy);
    }
  }
}

function checkRequest({ url, method = "GET", body_template, headers = {} }: HttpAction, report: Report): void {
  const [spaced] = /\{ +[\w.-]+ *\}|\{[\w.-]+ +\}/.exec(url) ?? [];
  if (spaced) report.error(["url"], `${spaced} is not a placeholder, and would be sent as it is.`, PLACEHOLDER_RULE);
  if (body_template !== undefined && (method === "GET" || method === "HEAD")) {
    report.error(["body_template"], `A ${method} request has no body.`, "Set `method`, or remove body_template.");
  }
  if (typeof body_template === "string" && /^\s*(\[|\{\s*"|\w+=)/.test(body_template)) {
    const remedy = 'Write it as a map or a list, such as {amount: "{amount}"}.';
    report.error(["body_template"], "This body is already encoded, and would be sent as one string.", remedy);
  }
  checkHeaders(headers, within(report, "headers"));
}

/** Finds the templates that would not render as their author meant. */
export function checkAction({ action, input_schema }: ToolDefinition, report: Report): void {
  checkPlaceholders(action, Object.keys(getProperties(input_schema)), report);
  if (action?.type === "http") checkRequest(action, report);
}
