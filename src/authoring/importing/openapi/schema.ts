import { isRecord } from "../../../base/input-limits.ts";
import type { JsonSchema } from "../../../definitions/schemas/common.ts";
import { asNode, hasHiddenCharacters, joinSentences, listNodes, listStrings, type Node, toPlainText } from "./node.ts";
import type { References } from "./references.ts";

const TYPES = ["string", "number", "integer", "boolean", "array", "object", "null"];
const FORMATS = ["date", "date-time", "time", "duration", "email", "uri", "uuid", "byte", "unix-time"];
const MAX_PARTS = 200;
const MAX_SHOWN_VALUES = 8;

/** How much is kept of a schema: its levels, the characters of its own and of inner descriptions, and an enum's values. */
const DETAILS = [
  { depth: 6, words: 240, innerWords: 100, values: 60 },
  { depth: 6, words: 200, innerWords: 0, values: 40 },
  { depth: 3, words: 160, innerWords: 0, values: 30 },
  { depth: 2, words: 120, innerWords: 0, values: 20 },
  { depth: 1, words: 100, innerWords: 0, values: 12 },
  { depth: 0, words: 80, innerWords: 0, values: 12 },
] as const;

type Detail = (typeof DETAILS)[number];

/** A schema with its `$ref` and `allOf` merged in. */
export interface Flat {
  keywords: Node;
  types: string[];
  fields: Map<string, Node>;
  required: Set<string>;
  /** Those of its `oneOf` or `anyOf`. */
  branches: Node[];
  /** The first schema that it refers to, by which recursion is noticed. */
  target?: Node;
}

type Fields = Pick<Flat, "fields" | "required">;

// A schema is met again wherever it is referred to, and at each level of detail.
const flattened = new WeakMap<Node, Flat>();
const merged = new WeakMap<Flat, Fields>();

export function flatten(schema: unknown, references: References): Flat {
  const node = asNode(schema);
  references.spend(1);
  const flat = flattened.get(node) ?? mergeParts(node, references);
  flattened.set(node, flat);
  return flat;
}

function mergeParts(schema: Node, references: References): Flat {
  const flat: Flat = { keywords: {}, types: [], fields: new Map(), required: new Set(), branches: [] };
  const parts = new Set([schema]);
  for (const part of parts) {
    const target = references.follow(part);
    const branches = listNodes(part.oneOf ?? part.anyOf);
    const inner = [...(target ? [target] : []), ...listNodes(part.allOf), ...(branches.length === 1 ? branches : [])];
    for (const one of inner) if (parts.size < MAX_PARTS) parts.add(one);
    if (branches.length > 1 && flat.branches.length === 0) flat.branches = branches;
    flat.target ??= target;
    flat.keywords = { ...part, ...flat.keywords };
    const required = listStrings(part.required);
    const fields = Object.entries(asNode(part.properties));
    references.spend(
      Object.keys(flat.keywords).length + inner.length + branches.length + required.length + fields.length + 1,
    );
    for (const name of required) flat.required.add(name);
    for (const [name, field] of fields) {
      const earlier = flat.fields.get(name);
      flat.fields.set(name, earlier ? { allOf: [earlier, field] } : asNode(field));
    }
  }
  const { type, items } = flat.keywords;
  const implied = flat.fields.size > 0 ? ["object"] : items ? ["array"] : [];
  const declared = TYPES.filter((one) => [type].flat().includes(one));
  return { ...flat, types: declared.length > 0 ? declared : implied };
}

/** The fields of an object and of all its alternatives. One is required only if every alternative requires it. */
export function mergeFields(flat: Flat, references: References): Fields {
  const fields = merged.get(flat) ?? mergeAlternatives(flat, references, 2);
  merged.set(flat, fields);
  return fields;
}

function mergeAlternatives(flat: Flat, references: References, depth: number): Fields {
  const alternatives = (depth > 0 ? flat.branches.slice(0, MAX_PARTS) : [])
    .map((branch) => flatten(branch, references))
    .filter(({ types }) => types.length === 0 || types.includes("object"))
    .map((branch) => mergeAlternatives(branch, references, depth - 1));
  const forms = new Map<string, Set<Node>>();
  for (const [name, field] of alternatives.flatMap(({ fields }) => [...fields])) {
    if (!flat.fields.has(name)) forms.set(name, (forms.get(name) ?? new Set()).add(field));
  }
  const shared = [...(alternatives[0]?.required ?? [])].filter((name) =>
    alternatives.every(({ required }) => required.has(name)),
  );
  const either = [...forms].map(([name, all]): [string, Node] => [
    name,
    { description: [...all][0]?.description, anyOf: [...all] },
  ]);
  const fields = [...flat.fields, ...either].filter(
    ([, field]) => flatten(field, references).keywords.readOnly !== true,
  );
  return { fields: new Map(fields), required: new Set([...flat.required, ...shared]) };
}

/** A number of more than 15 digits was rounded when the description was read. */
const isExact = (value: unknown): value is number =>
  typeof value === "number" && Math.abs(value) < 1e15 && Number(value.toPrecision(15)) === value;

export const isPlainValue = (value: unknown): boolean =>
  typeof value === "string"
    ? value.length <= 200 && !hasHiddenCharacters(value)
    : value === null || typeof value === "boolean" || isExact(value);

const hasType = (value: unknown, types: string[]): boolean =>
  value === null || types.includes(typeof value) || (Number.isInteger(value) && types.includes("integer"));

/** The limits of 32-bit numbers and of long texts are noise to a model. */
function pickBounds({ minimum, maximum, minItems, maxItems, maxLength }: Node): Node {
  const counts = Object.entries({ minItems, maxItems, maxLength }).filter(
    ([, count]) => Number.isInteger(count) && Number(count) > 0 && Number(count) < 1000,
  );
  const numbers = Object.entries({ minimum, maximum }).filter(([, one]) => isExact(one) && Math.abs(one) < 2 ** 31 - 1);
  return Object.fromEntries([...numbers, ...counts]);
}

class NoRoom extends Error {}

class Simplifier {
  /** Whether a field or a value of the schema is missing from what was made. */
  isCut = false;
  readonly #references: References;
  readonly #detail: Detail;
  #nodesLeft: number;

  constructor(references: References, detail: Detail, maxNodes: number) {
    this.#references = references;
    this.#detail = detail;
    this.#nodesLeft = maxNodes;
  }

  /** `above` has an entry for each level that encloses the schema. */
  simplify(schema: unknown, above: (Node | undefined)[]): JsonSchema {
    if (this.#nodesLeft-- <= 0) throw new NoRoom();
    const flat = flatten(schema, this.#references);
    const { keywords } = flat;
    const isNullable = keywords.nullable === true || keywords["x-nullable"] === true;
    const written = keywords.const === undefined ? keywords.enum : [keywords.const];
    this.#references.spend(Array.isArray(written) ? written.length : 0);
    const values = Array.isArray(written) && written.every(isPlainValue) ? [...new Set(written)] : [];
    const isListed = values.length > 0 && values.length <= this.#detail.values;
    const types = values.every((value) => hasType(value, flat.types)) ? flat.types : [];
    const allTypes = isNullable && types.length > 0 ? [...new Set([...types, "null"])] : types;
    const words = above.length === 0 ? this.#detail.words : this.#detail.innerWords;
    // A default is told and not set: Dept would send it, and so overwrite a field that an update meant to leave.
    const hasDefault =
      words > 0 && isPlainValue(keywords.default) && keywords.default !== null && keywords.default !== "";
    const description = joinSentences(
      toPlainText(keywords.description, words),
      values.length > 0 && !isListed && this.#cut(`Such as ${values.slice(0, MAX_SHOWN_VALUES).join(", ")}.`),
      hasDefault && `Default: ${keywords.default}.`,
    );
    return {
      type: allTypes.length > 1 ? allTypes : allTypes[0],
      description,
      enum: isListed ? [...new Set([...values, ...(isNullable ? [null] : [])])] : undefined,
      format: FORMATS.find((format) => format === keywords.format),
      ...pickBounds(keywords),
      ...this.#simplifyInner(flat, above, isNullable),
    };
  }

  #cut<T>(rest: T): T {
    this.isCut = true;
    return rest;
  }

  /** What is cut accepts any value, and the service judges it. */
  #simplifyInner(flat: Flat, above: (Node | undefined)[], isNullable: boolean): JsonSchema {
    const { keywords, types, branches, target } = flat;
    const isLast = above.length >= this.#detail.depth || (target !== undefined && above.includes(target));
    const simplify = (inner: unknown): JsonSchema => this.simplify(inner, [...above, target]);
    // Some providers refuse a list with no `items`.
    if (types.includes("array")) return { items: isLast ? this.#cut({}) : simplify(keywords.items) };
    const { additionalProperties } = keywords;
    const isMap = isRecord(additionalProperties) && Object.keys(additionalProperties).length > 0;
    if (flat.fields.size === 0 && branches.length === 0 && !isMap) return {};
    if (isLast) return this.#cut({});
    if (flat.fields.size === 0 && branches.length > 0 && !types.includes("object")) {
      const all = [...branches.map(simplify), ...(isNullable ? [{ type: "null" }] : [])];
      const forms = [
        ...new Map(all.map((form) => [JSON.stringify({ ...form, description: undefined }), form])).values(),
      ];
      if (!forms.every(({ type, enum: values, anyOf }) => type ?? values ?? anyOf)) return {};
      const { description: _, ...only } = forms[0] ?? {};
      return forms.length > 1 ? { anyOf: forms } : only;
    }
    const { fields, required } = mergeFields(flat, this.#references);
    if (fields.size > this.#nodesLeft) throw new NoRoom();
    const names = [...fields.keys()].filter((name) => isPlainValue(name) && !["__proto__", "<<"].includes(name));
    const needed = names.filter((name) => required.has(name));
    return {
      properties:
        names.length > 0 ? Object.fromEntries(names.map((name) => [name, simplify(fields.get(name))])) : undefined,
      required: needed.length > 0 ? needed : undefined,
      additionalProperties: isMap ? simplify(additionalProperties) : undefined,
    };
  }
}

/** The most of a schema that fits in so many characters of JSON, in the keywords that every provider takes. */
export function simplifySchema(schema: unknown, references: References, room: number) {
  let made = { schema: {} as JsonSchema, isCut: false };
  for (const detail of DETAILS) {
    // A schema and its name take about eight characters at the least, so one with more nodes would not fit.
    const simplifier = new Simplifier(references, detail, room / 8);
    try {
      const json = JSON.stringify(simplifier.simplify(schema, []));
      made = { schema: JSON.parse(json), isCut: simplifier.isCut };
      if (json.length <= room) break;
    } catch (error) {
      if (!(error instanceof NoRoom)) throw error;
    }
  }
  return made;
}
