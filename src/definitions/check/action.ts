import { isRecord } from "../../base/input-limits.ts";
import { suggest } from "../../base/suggest.ts";
import {
  CALL_KEY,
  fill,
  getBodyKind,
  isHeaderValue,
  listPlaceholders,
  parseVarName,
  solePlaceholder,
} from "../expressions/template.ts";
import { type Report, reportRepeats, within } from "../parse/source.ts";
import { getProperties } from "../schemas/json-schema.ts";
import type { HttpAction, ToolDefinition } from "../schemas/tool.ts";
import { pickTemplates } from "../tool-traits.ts";
import { checkHeaderName } from "./access.ts";

const DOTTED = /\{([\p{L}\p{N}_]+)(?:\.[\p{L}\p{N}_]+)+\}/gu;
const PLACEHOLDER_RULE = "Write {param}, {vars.name} or {call.key}, with no spaces or further dots.";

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
    } else if (!parseVarName(name) && name !== CALL_KEY && !parameters.includes(name)) {
      const declare = `Declare it: input_schema: {type: object, properties: {${name}: {type: string}}}.`;
      const remedy = parameters.length > 0 ? suggest(name, parameters) : declare;
      report.error([], `{${name}} is not a property of the tool's input_schema.`, remedy);
    }
  }
  for (const [written, root = ""] of withoutPlaceholders(template).matchAll(DOTTED)) {
    if (![...parameters, "vars", "var", "args", "call"].includes(root)) continue;
    report.error([], `${written} is not a placeholder, and would be sent as it is.`, PLACEHOLDER_RULE);
  }
}

function checkHeaders(headers: Record<string, string>, report: Report): void {
  const names = Object.keys(headers);
  const lowered = names.map((name) => name.toLowerCase());
  reportRepeats(lowered, "header", (index) => [names[index] as string], report);
  for (const [name, template] of Object.entries(headers)) {
    checkHeaderName(name, within(report, name));
    if (!isHeaderValue(withoutPlaceholders(template))) {
      report.error([name], `The ${name} header can hold only one line of ASCII.`, "Remove the other characters.");
    } else if (name.toLowerCase() === "content-type" && listPlaceholders(template).length > 0) {
      report.error([name], "The Content-Type takes no placeholders.", "Write the type, and a tool for each other one.");
    } else if (name.toLowerCase() === "content-type" && !/^[\w.+-]+\/[\w.+-]+\s*(;|$)/.test(template)) {
      report.error([name], `${template} is not a media type.`, "Write one such as application/json or text/plain.");
    }
  }
}

/** In compact GraphQL, a selection of one field looks like a placeholder, and a model's text would become the query's. */
function checkGraphQl(query: unknown, report: Report): void {
  if (typeof query !== "string" || !/^\s*((query|mutation)\b\s*\w*\s*[({]|\{\s*\w+\s*[({]).*\}\s*\}\s*$/s.test(query))
    return;
  const [, field] = /[\w)]\s*\{(\w+)\}/.exec(query.replace(/"[^"]*"/g, '""')) ?? [];
  if (field)
    report.error([], `{${field}} is read as a placeholder, and not as GraphQL.`, `Write { ${field} }, with spaces.`);
}

function checkBody({ body_template: body, headers = {} }: HttpAction, report: Report): void {
  const type = Object.entries(headers).find(([name]) => name.toLowerCase() === "content-type")?.[1];
  const kind = getBodyKind(type);
  const refuse = (cause: string, remedy: string): void => report.error(["body_template"], cause, remedy);
  const asMap = 'Write it as a map, such as {amount: "{amount}"}.';
  if (kind === "json" || kind === "form" || kind === "multipart") {
    if (typeof body === "string" && /^\s*(\[|\{\s*"|\w+=)/.test(body)) {
      refuse("This body is already encoded, and would be sent as one string.", asMap);
    } else if (
      kind !== "json" &&
      body !== undefined &&
      !isRecord(body) &&
      !(typeof body === "string" && solePlaceholder(body))
    ) {
      refuse("A form is made of named fields.", asMap);
    }
  } else if (typeof body !== "string") {
    refuse(`A body of type ${type} is one text.`, 'Write it as a string, such as body_template: "{text}".');
  } else if (kind === "opaque" && listPlaceholders(body).length > 0 && !solePlaceholder(body)) {
    refuse(
      `Dept cannot keep a value from changing the meaning of ${type}.`,
      'Make the whole body one, as in "{text}".',
    );
  }
}

function checkRequest(action: HttpAction, report: Report): void {
  const { url, method = "GET", body_template, headers = {} } = action;
  const [spaced] = /\{ +[\w.-]+ *\}|\{[\w.-]+ +\}/.exec(url) ?? [];
  if (spaced) report.error(["url"], `${spaced} is not a placeholder, and would be sent as it is.`, PLACEHOLDER_RULE);
  if (method !== "GET" && method !== "HEAD") checkBody(action, report);
  else if (body_template !== undefined) {
    report.error(
      ["body_template"],
      `A ${method} request has no body.`,
      "Set `method`, or remove body_template. To keep an argument out of the query, list it in omit_arguments.",
    );
  }
  if (isRecord(body_template)) checkGraphQl(body_template.query, within(report, "body_template", "query"));
  checkHeaders(headers, within(report, "headers"));
}

function checkOmitted(action: HttpAction, parameters: string[], report: Report): void {
  const sent = listPlaceholders(pickTemplates(action));
  for (const [index, name] of (action.omit_arguments ?? []).entries()) {
    if (!parameters.includes(name)) {
      const remedy = parameters.length > 0 ? suggest(name, parameters) : "Declare it there.";
      report.error([index], `${name} is not a property of the tool's input_schema.`, remedy);
    } else if (sent.includes(name)) {
      report.error([index], `${name} is omitted, but {${name}} sends it.`, "Remove one of the two.");
    }
  }
}

/** Finds the templates that would not render as their author meant. */
export function checkAction({ action, input_schema }: ToolDefinition, report: Report): void {
  const parameters = Object.keys(getProperties(input_schema));
  checkPlaceholders(pickTemplates(action), parameters, report);
  if (action?.type !== "http") return;
  checkRequest(action, report);
  checkOmitted(action, parameters, within(report, "omit_arguments"));
}
