import { isFormType } from "../../../definitions/expressions/template.ts";
import type { Description, Operation } from "./description.ts";
import { asNode, listNodes, listStrings, type Node, toPlainText, Unusable } from "./node.ts";
import { flatten, mergeFields } from "./schema.ts";

export type ListStyle = "repeat" | "indexed" | "comma";

/** One value that a request takes. */
export interface Input {
  /** As it is sent. */
  name: string;
  /** A "field" is one of the body's, and "body" is all of it. */
  place: "path" | "query" | "header" | "cookie" | "field" | "body";
  schema: Node;
  isRequired: boolean;
  /** For a list in a URL or a form. */
  listStyle?: ListStyle;
  /** How to write it, for one that the model must give as text. */
  asText?: string;
  isFile?: boolean;
}

export interface Inputs {
  inputs: Input[];
  /** Absent when there is no body. */
  contentType?: string;
  /** Each follows the operation's name and a colon. */
  leftOut: string[];
}

const MULTIPART = "multipart/form-data";
const FORM = "application/x-www-form-urlencoded";
const PLACES = ["path", "query", "header", "cookie"] as const;
const SEPARATORS = new Map(
  Object.entries({ ssv: "spaces", spaceDelimited: "spaces", tsv: "tabs", pipes: "|", pipeDelimited: "|" }),
);
export const AS_COMMAS = "Separate several with commas.";
const AS_JSON = "Write it as JSON.";

export const isJsonType = (type: string): boolean => /[/+]json\b/i.test(type);

/** How a list or an object goes into a query or a form, by the `style` of version 3 or the `collectionFormat` of 2. */
function findEncoding(terms: Node, schema: Node, api: Description): Pick<Input, "listStyle" | "asText"> {
  const { types, branches } = flatten(schema, api.references);
  const isList = [types, ...branches.map((one) => flatten(one, api.references).types)].flat().includes("array");
  const style = String(terms.style ?? terms.collectionFormat ?? (api.isVersion2 ? "csv" : "form"));
  if (style === "deepObject") return { listStyle: "indexed" };
  if (!isList) return {};
  const separator = terms.explode === true ? undefined : SEPARATORS.get(style);
  if (separator) return { asText: `Separate several with ${separator}.` };
  return { listStyle: style === "csv" || terms.explode === false ? "comma" : "repeat" };
}

function readParameter(parameter: Node, api: Description): Input[] {
  const { references } = api;
  const place = parameter.in === "formData" ? "field" : PLACES.find((one) => one === parameter.in);
  if (!place || typeof parameter.name !== "string") return [];
  const [encoded] = Object.values(asNode(parameter.content));
  const { $ref: _, ...own } = parameter;
  const schema = describe(asNode(encoded).schema ?? parameter.schema ?? own, parameter.description);
  const input: Input = {
    name: parameter.name,
    place,
    schema,
    isRequired: parameter.required === true || place === "path",
  };
  const flat = flatten(schema, references);
  if (parameter.type === "file") return [{ ...input, isFile: true }];
  if (encoded) return [{ ...input, asText: AS_JSON }];
  if (place !== "query" && place !== "field") {
    if (/^(label|matrix)$/.test(String(parameter.style))) throw new Unusable("its path has a label or matrix style.");
    return [flat.types.some((type) => type === "array" || type === "object") ? { ...input, asText: AS_COMMAS } : input];
  }
  // In the default style, an object's fields are parameters of their own.
  if (place === "query" && flat.fields.size > 0 && parameter.style !== "deepObject") {
    if (parameter.explode === false) return [{ ...input, asText: "Write it as key,value,key,value." }];
    return [...flat.fields].map(([name, field]) => {
      const isRequired = input.isRequired && flat.required.has(name);
      return { name, place, schema: field, isRequired, ...findEncoding({}, field, api) };
    });
  }
  return [{ ...input, ...findEncoding(parameter, schema, api) }];
}

const describe = (schema: unknown, description: unknown): Node =>
  typeof description === "string" ? { description, allOf: [schema] } : asNode(schema);

/** JSON before a form, and a form before text. A wildcard is taken as JSON. */
function chooseContentType(offered: string[]): string | undefined {
  const types = offered.filter((type) => /^[\w.+*-]+\/[\w.+*-]+(;[\w =.;-]*)?$/.test(type));
  const tests = [
    (type: string) => /^application\/json\b/i.test(type),
    (type: string) => isJsonType(type) || /^(\*|application)\/\*$/.test(type),
    isFormType,
    (type: string) => type.startsWith(MULTIPART),
    (type: string) => /^text\/[^*]|xml|yaml|ndjson|graphql|octet-stream/i.test(type),
  ];
  return tests.flatMap((test) => types.filter(test))[0];
}

function readField(name: string, schema: Node, type: string, encoding: Node, api: Description): Partial<Input> {
  if (isJsonType(type)) return {};
  const flat = flatten(schema, api.references);
  const terms = asNode(encoding[name]);
  if (type === MULTIPART) {
    const { format, contentMediaType } = flat.types.includes("array")
      ? flatten(flat.keywords.items, api.references).keywords
      : flat.keywords;
    if (format === "binary" || contentMediaType) return { isFile: true };
    if (flat.types.includes("object") && !terms.style) return { asText: AS_JSON };
  }
  return findEncoding(terms, schema, api);
}

/** `body` is in the shape of version 3. */
function readBody(body: Node, api: Description): Inputs {
  const content = asNode(body.content);
  const offered = Object.keys(content);
  if (offered.length === 0) return { inputs: [], leftOut: [] };
  const chosen = chooseContentType(offered);
  if (!chosen) throw new Unusable(`a model cannot write a body of ${toPlainText(offered[0], 60)}.`);
  const contentType = chosen.includes("*") ? "application/json" : chosen.startsWith(MULTIPART) ? MULTIPART : chosen;
  const { schema, encoding } = asNode(content[chosen]);
  const whole: Input = {
    name: "body",
    place: "body",
    schema: describe(schema, body.description),
    isRequired: body.required === true,
  };
  const isForm = isFormType(contentType) || contentType === MULTIPART;
  if (!isJsonType(contentType) && !isForm) {
    const leftOut = /octet-stream/i.test(contentType) ? ["only text can be uploaded."] : [];
    return { contentType, inputs: [{ ...whole, isRequired: true, asText: `The body, as ${contentType}.` }], leftOut };
  }
  const flat = flatten(schema, api.references);
  const { fields, required } = mergeFields(flat, api.references);
  if (fields.size === 0) {
    const isEmpty = flat.keywords.additionalProperties === false || flat.fields.size > 0;
    const inputs = isEmpty ? [] : [isForm ? { ...whole, schema: { ...whole.schema, type: "object" } } : whole];
    return { contentType, inputs, leftOut: [] };
  }
  const inputs = [...fields].map(
    ([name, field]): Input => ({
      name,
      place: "field",
      schema: field,
      isRequired: required.has(name),
      ...readField(name, field, contentType, asNode(encoding), api),
    }),
  );
  const leftOut = flat.keywords.additionalProperties ? ["the body takes only the fields that are listed."] : [];
  return { contentType, inputs, leftOut };
}

/** Version 2 gives a body as one parameter, and a form as several. */
function readVersion2Body(parameters: Node[], node: Node, api: Description): Inputs {
  const consumes = listStrings(node.consumes ?? api.root.consumes);
  const body = parameters.find((parameter) => parameter.in === "body");
  if (body) {
    const types = consumes.length > 0 ? consumes : ["application/json"];
    const content = Object.fromEntries(types.map((type) => [type, { schema: body.schema }]));
    return readBody({ ...body, content }, api);
  }
  const inputs = parameters.flatMap((parameter) => (parameter.in === "formData" ? readParameter(parameter, api) : []));
  const isMultipart = inputs.some(({ isFile }) => isFile) || (consumes.includes(MULTIPART) && !consumes.includes(FORM));
  return { inputs, contentType: inputs.length === 0 ? undefined : isMultipart ? MULTIPART : FORM, leftOut: [] };
}

/** An operation's parameters and its body's fields, alike for every version. */
export function listInputs({ node, pathItem, method }: Operation, api: Description): Inputs {
  const { references } = api;
  const written = [...listNodes(pathItem.parameters), ...listNodes(node.parameters)].map((one) =>
    references.resolve(one),
  );
  const parameters = [...new Map(written.map((one) => [`${one.in} ${one.name}`, one])).values()];
  const inputs = parameters.flatMap((parameter) => (parameter.in === "formData" ? [] : readParameter(parameter, api)));
  const body = api.isVersion2
    ? readVersion2Body(parameters, node, api)
    : readBody(references.resolve(node.requestBody), api);
  if (method !== "GET" && method !== "HEAD") return { ...body, inputs: [...inputs, ...body.inputs] };
  if (body.inputs.some(({ isRequired }) => isRequired))
    throw new Unusable(`it needs a body, which a ${method} cannot have.`);
  return { inputs, leftOut: body.inputs.length > 0 ? [`a ${method} is sent with no body.`] : [] };
}
