import { isFormType } from "../../../definitions/expressions/template.ts";
import type { HttpAction, ToolDefinition } from "../../../definitions/schemas/tool.ts";
import { type Arguments, buildArguments, selectInputs } from "./arguments.ts";
import type { Description, Operation } from "./description.ts";
import { type Input, isJsonType, listInputs } from "./inputs.ts";
import { hasHiddenCharacters, joinSentences, toPlainText, Unusable } from "./node.ts";
import { findPaging, readSuccess } from "./paging.ts";
import type { Requirement, Security } from "./security.ts";
import type { Servers } from "./servers.ts";

const METHODS = ["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE"] as const;
const MAX_WORDS = 300;
const PATH_PARAMETER = /\{([^{}]+)\}/g;
const CHANGING =
  /^(create|add|update|set|delete|remove|destroy|revoke|uninstall|cancel|send|publish|push|open|share|reset|enable|disable|logout|subscribe|unsubscribe)$/;
const READING = /^(get|list|search|find|fetch|read|retrieve|check|show|describe|query|count|download|is|has)$/;

export interface Converted {
  operation: Operation;
  tool: ToolDefinition;
  host: string;
  requirement: Requirement;
  /** Each follows the operation's name and a colon. */
  leftOut: string[];
}

/** Some services change things on a GET, as Slack's auth_revoke does. Its name is the only sign. */
function isNamedAsWrite({ name }: Operation): boolean {
  const words = name
    .replaceAll(/([a-z])([A-Z])/g, "$1_$2")
    .toLowerCase()
    .split(/[_-]+/);
  return [words[0], words.at(-1)].some((word = "") => CHANGING.test(word)) && !words.some((word) => READING.test(word));
}

/** Each pair of braces in a path is an argument, whether or not the description declares it. */
function matchPath(path: string, inputs: Input[]): Input[] {
  const names = new Set([...path.matchAll(PATH_PARAMETER)].map(([, name]) => name as string));
  const inPath = [...names].map(
    (name): Input =>
      inputs.find((input) => input.place === "path" && input.name === name) ?? {
        name,
        place: "path",
        schema: { type: "string" },
        isRequired: true,
      },
  );
  return [...inPath, ...inputs.filter(({ place }) => place !== "path")];
}

const listAt = ({ named }: Arguments, wanted: Input["place"]): [sent: string, argument: string][] =>
  [...named].flatMap(([argument, { name, place }]) => (place === wanted ? [[name, argument]] : []));

const toTemplates = (pairs: [string, string][]): Record<string, string> =>
  Object.fromEntries(pairs.map(([sent, argument]) => [sent, `{${argument}}`]));

/** A read's arguments go in its query unasked, so it names only those that had to be renamed. */
function buildUrl(server: string, path: string, args: Arguments, isRead: boolean): string {
  const inPath = new Map(listAt(args, "path"));
  const filled = path
    .replace(/^\/*/, "/")
    .replaceAll(/\{([^{}]+)\}|[{} \\]/g, (mark, name) => (name ? `{${inPath.get(name)}}` : encodeURIComponent(mark)));
  const pairs = listAt(args, "query")
    .filter(([sent, argument]) => !isRead || sent !== argument)
    .map(([sent, argument]) => `${encodeURIComponent(sent)}={${argument}}`);
  return [server + filled, pairs.join("&")].filter(Boolean).join(filled.includes("?") ? "&" : "?");
}

function buildBodyTemplate(args: Arguments): unknown {
  const [whole] = listAt(args, "body");
  const fields = listAt(args, "field");
  if (whole) return `{${whole[1]}}`;
  return fields.some(([sent, argument]) => sent !== argument) ? toTemplates(fields) : undefined;
}

function buildHeaders(args: Arguments, contentType: string | undefined, answerTypes: string[]): HttpAction["headers"] {
  const isChoice = answerTypes.includes("application/json") && !answerTypes.every(isJsonType);
  const headers = {
    ...(isChoice && { Accept: "application/json" }),
    ...(contentType && contentType !== "application/json" && { "Content-Type": contentType }),
    ...toTemplates(listAt(args, "header")),
  };
  return Object.keys(headers).length > 0 ? headers : undefined;
}

function describeOperation({ node, summary, method, path }: Operation): string | undefined {
  const words = toPlainText(node.description, MAX_WORDS);
  const isRepeat = words.toLowerCase().startsWith(summary.toLowerCase().replace(/[.…]$/, ""));
  const about = joinSentences(!isRepeat && summary, words) ?? toPlainText(`${method} ${path}`, MAX_WORDS);
  return joinSentences(node.deprecated === true && "Deprecated.", about);
}

/** Throws an Unusable for an operation that no tool could send rightly. */
export function convertOperation(
  operation: Operation,
  api: Description,
  servers: Servers,
  security: Security,
): Converted {
  api.references.beginOperation();
  const method = METHODS.find((one) => one === operation.method);
  if (!method) throw new Unusable(`Dept sends no ${operation.method} request.`);
  const path = operation.path.replace(/#.*/s, "");
  if (hasHiddenCharacters(path) || path.length > 2000) throw new Unusable("its path cannot be written in a URL.");
  const server = servers.find(operation);
  const requirement = security.find(operation);
  const { inputs: all, contentType, leftOut } = listInputs(operation, api);
  const inputs = selectInputs(
    matchPath(path, all),
    [...security.declared, ...requirement.keys()],
    requirement.size > 0,
    api,
    leftOut,
  );
  const hasNoBody = method === "GET" || method === "HEAD";
  const isWrite = !hasNoBody || isNamedAsWrite(operation);
  const paging = isWrite ? undefined : findPaging(operation, inputs, api);
  const args = buildArguments(paging?.inputs ?? inputs, paging?.defaults ?? new Map(), api);
  if (paging && !paging.rule) leftOut.push("its paging is not recognised, so the model must ask for each page.");
  if (args.isCut)
    leftOut.push("some inner fields or values are not described, to keep the tool small. They can still be sent.");
  if (inputs.some(({ isFile }) => isFile)) leftOut.push("only text can be uploaded.");
  const refs = [...requirement.keys()].map(({ ref }) => ref);
  const isUsualStyle = args.lists === "repeat" && !isFormType(contentType ?? "");
  const tool: ToolDefinition = {
    name: operation.name,
    description: describeOperation(operation),
    input_schema: args.schema,
    action: {
      type: "http",
      method: method === "GET" ? undefined : method,
      url: buildUrl(server, path, args, hasNoBody),
      headers: buildHeaders(args, contentType, readSuccess(operation, api).types),
      body_template: buildBodyTemplate(args),
      lists: isUsualStyle ? undefined : args.lists,
      auth_ref: refs.length > 1 ? refs : refs[0],
      paging: paging?.rule,
    },
    annotations: isWrite && hasNoBody ? { readOnlyHint: false } : undefined,
    approval: isWrite ? "human" : undefined,
  };
  return { operation, tool, host: new URL(server).host, requirement, leftOut };
}
