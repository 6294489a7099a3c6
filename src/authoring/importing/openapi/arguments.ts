import { sum } from "../../../base/lists.ts";
import { isManagedHeader } from "../../../definitions/check/access.ts";
import { headerName, type JsonSchema } from "../../../definitions/schemas/common.ts";
import type { Description } from "./description.ts";
import { AS_COMMAS, type Input, type ListStyle } from "./inputs.ts";
import { claimName, hasHiddenCharacters, joinSentences, toPlainText, Unusable } from "./node.ts";
import { flatten, isPlainValue, simplifySchema } from "./schema.ts";
import type { Scheme } from "./security.ts";

/** In characters of JSON, of which about four are a token. */
const TOOL_ROOM = 6000;
const ARGUMENT_ROOMS = [3000, 1500, 700, 350, 150];
const MAX_ARGUMENTS = 100;
const PLACES = ["path", "field", "body", "query", "header"];

const FILE = {
  type: "object",
  properties: { filename: { type: "string" }, content: { type: "string" } },
  required: ["filename", "content"],
};

export interface Arguments {
  /** By the name that the model knows each by. */
  named: Map<string, Input>;
  schema?: JsonSchema;
  lists?: ListStyle;
  /** Some of their inner fields or values are not described. */
  isCut: boolean;
}

/** A key is for a slot to send. A model never sees one, so it is never asked for one. */
function isCredential({ name, place, schema }: Input, schemes: Scheme[], api: Description): boolean {
  if (place === "path" || place === "body") return false;
  const isSlot = ({ sending }: Scheme): boolean =>
    place === "header"
      ? sending?.header_name?.toLowerCase() === name.toLowerCase()
      : place === "query" && sending?.param_name === name;
  if (schemes.some(isSlot) || (place === "header" && /^authorization$/i.test(name))) return true;
  if (place !== "field" && /^(x-)?(api[_-]?key|auth[_-]?token|access[_-]?token)$/i.test(name)) return true;
  return (
    name === "token" && /^authentication token/i.test(String(flatten(schema, api.references).keywords.description))
  );
}

function findObstacle({ name, place }: Input): string | undefined {
  if (place === "cookie") return "is a cookie";
  if (!name || name.length > 200 || hasHiddenCharacters(name) || ["__proto__", "<<"].includes(name))
    return "has no usable name";
  return place === "header" && !headerName.safeParse(name).success ? "is not a valid header" : undefined;
}

/** Those that the model can give. `leftOut` is told of the others, but for those that Dept sends itself. */
export function selectInputs(
  inputs: Input[],
  schemes: Scheme[],
  hasSlot: boolean,
  api: Description,
  leftOut: string[],
): Input[] {
  const usable = inputs.filter((input) => {
    const { name, place, isRequired } = input;
    if (place === "header" && (isManagedHeader(name) || /^(accept|content-type|accept-encoding|cookie)$/i.test(name)))
      return false;
    if (isCredential(input, schemes, api)) {
      if (!hasSlot) leftOut.push(`the parameter ${toPlainText(name, 60)} is a key. Give it a slot with --auth.`);
      return false;
    }
    const obstacle = findObstacle(input);
    if (obstacle && isRequired) throw new Unusable(`it needs ${toPlainText(name, 60)}, which ${obstacle}.`);
    if (obstacle) leftOut.push(`the parameter ${toPlainText(name, 60)} ${obstacle}.`);
    return !obstacle;
  });
  const optional = usable.filter(({ isRequired }) => !isRequired);
  const room = MAX_ARGUMENTS - (usable.length - optional.length);
  if (room < 0) throw new Unusable(`it needs more than ${MAX_ARGUMENTS} arguments.`);
  const extra = new Set(optional.slice(room));
  const names = [...extra].map(({ name }) => name).join(", ");
  if (extra.size > 0) leftOut.push(`past ${MAX_ARGUMENTS} arguments, it does not take ${toPlainText(names, 1000)}.`);
  return usable.filter((input) => !extra.has(input));
}

/** A name that two inputs share stays with the first in PLACES, and the other's starts with its place. */
function nameInputs(inputs: Input[]): Map<string, Input> {
  const taken = new Set<string>();
  const names = new Map<Input, string>();
  for (const input of inputs.toSorted((a, b) => PLACES.indexOf(a.place) - PLACES.indexOf(b.place))) {
    const { name, place } = input;
    names.set(input, claimName(taken.has(name) ? `${place === "field" ? "body" : place}_${name}` : name, taken));
  }
  return new Map(inputs.map((input) => [names.get(input) as string, input]));
}

function describeInput(input: Input, lists: ListStyle | undefined, room: number, api: Description) {
  const { schema, isCut } = simplifySchema(input.schema, api.references, room);
  const words = schema.description as string | undefined;
  if (input.isFile) {
    const description = joinSentences(words, "A file of text.");
    return {
      isCut,
      schema: schema.type === "array" ? { type: "array", description, items: FILE } : { ...FILE, description },
    };
  }
  // A tool has one style of list, so the model joins a list of commas itself beside one of another style.
  const asText = input.asText ?? (input.listStyle === "comma" && lists !== "comma" ? AS_COMMAS : undefined);
  return { isCut, schema: asText ? { type: "string", description: joinSentences(words, asText) } : schema };
}

/** A parameter that is required and has a default, such as an API's version, need not trouble the model. */
function findRequiredDefault({ isRequired, place, schema, asText }: Input, api: Description): unknown {
  if (!isRequired || asText || (place !== "query" && place !== "header")) return undefined;
  const { default: given, enum: values } = flatten(schema, api.references).keywords;
  const value = given ?? (Array.isArray(values) && values.length === 1 ? values[0] : undefined);
  return isPlainValue(value) ? (value ?? undefined) : undefined;
}

/** Every word of a tool is paid for on every call, so the largest arguments lose detail until the whole fits. */
export function buildArguments(inputs: Input[], defaults: Map<Input, number>, api: Description): Arguments {
  const named = nameInputs(inputs);
  const lists = (["indexed", "repeat", "comma"] as const).find((style) =>
    inputs.some(({ listStyle }) => listStyle === style),
  );
  let described: { schema: JsonSchema; isCut: boolean }[] = [];
  for (const room of ARGUMENT_ROOMS) {
    described = inputs.map((input) => describeInput(input, lists, room, api));
    if (sum(described, ({ schema }) => JSON.stringify(schema).length) <= TOOL_ROOM) break;
  }
  const properties: Record<string, JsonSchema> = {};
  const required: string[] = [];
  for (const [at, [name, input]] of [...named].entries()) {
    const preset = defaults.get(input) ?? findRequiredDefault(input, api);
    const { schema = {} } = described[at] ?? {};
    const description = (schema.description as string | undefined)?.replace(/ ?Default: \S+$/, "") || undefined;
    properties[name] = preset === undefined ? schema : { ...schema, description, default: preset };
    if (input.isRequired && preset === undefined) required.push(name);
  }
  const schema = { type: "object", properties, required: required.length > 0 ? required : undefined };
  return { named, lists, schema: inputs.length > 0 ? schema : undefined, isCut: described.some(({ isCut }) => isCut) };
}
