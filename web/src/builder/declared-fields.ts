import type { Step } from "../../../src/definitions/schemas/orchestration.ts";
import type { Catalog } from "../api.ts";
import type { WrittenSchema as Schema } from "../editing/written-schema.ts";
import { formatField, listAncestors, type Place } from "./step-edits.ts";
import type { Department } from "./team-edits.ts";

/** Something that an expression may read. These are offers: the server's check has the last word. */
export interface Declared {
  expression: string;
  schema: Schema;
}

const MAX_DEPTH = 3;
const TEXT: Schema = { type: "string" };
const NUMBER: Schema = { type: "number" };
const BOOLEAN: Schema = { type: "boolean" };
const STATUS: Schema = { type: "string", enum: ["completed", "skipped", "failed"] };

function listFields(expression: string, schema: Schema, depth = 0): Declared[] {
  const inner = Object.entries(depth < MAX_DEPTH ? (schema?.properties ?? {}) : {});
  return [
    { expression, schema: schema ?? {} },
    ...inner.flatMap(([key, one]) => listFields(formatField(expression, key), one, depth + 1)),
  ];
}

export class DeclaredFields {
  readonly #team: Department;
  readonly #catalog: Catalog;

  constructor(team: Department, catalog: Catalog) {
    this.#team = team;
    this.#catalog = catalog;
  }

  /** Those that hold before the step starts: for its guard and its list. */
  before({ step, siblings, group }: Place): Declared[] {
    return [...(group ? this.within(group) : this.#input()), ...this.#results("steps", listAncestors(step, siblings))];
  }

  /** Those for its input, and for the steps inside it. */
  within(place: Place): Declared[] {
    const { step } = place;
    const before = this.before(place);
    const list = before.find(({ expression }) => expression === step.for_each)?.schema;
    const ofItem = [...listFields("item", list?.items ?? {}), ...listFields("index", NUMBER)];
    const ofRound = [...listFields("round", NUMBER), ...this.#results("previous", step.steps ?? [step])];
    return [...before, ...(step.for_each ? ofItem : []), ...(step.repeat ? ofRound : [])];
  }

  /** Those for its output and its `until`. With no place, those for the workflow's output. */
  after(place?: Place): Declared[] {
    if (!place) return [...this.#input(), ...this.#results("steps", this.#team.orchestration?.steps ?? [])];
    const { steps = [{ ...place.step, for_each: undefined }] } = place.step;
    return [...this.within(place), ...this.#results("steps", steps)];
  }

  #input(): Declared[] {
    return listFields("input", this.#team.orchestration?.input_schema ?? { properties: { text: TEXT } }).slice(1);
  }

  #results(root: string, steps: Step[]): Declared[] {
    return steps.flatMap((step) => [
      ...listFields(`${formatField(root, step.id)}.output`, this.#outputOf(step)),
      { expression: `${formatField(root, step.id)}.status`, schema: STATUS },
    ]);
  }

  #outputOf(step: Step): Schema {
    const { member, tool, ask, steps, output, for_each } = step;
    if (for_each) return { type: "array", items: this.#outputOf({ ...step, for_each: undefined }) };
    if (tool !== undefined) return {};
    const last = output === undefined ? steps?.at(-1) : undefined;
    if (last) return this.#outputOf(last);
    const agent = this.#team.members.find(({ alias }) => alias === member)?.agent;
    return this.#catalog.agents.find(({ slug }) => slug === agent)?.output_schema ?? (member || ask ? TEXT : {});
  }
}

/** For a condition, a field with listed values is offered once for each of them. */
export function asConditions(fields: Declared[]): Declared[] {
  return fields.flatMap(({ expression, schema }) =>
    Array.isArray(schema.enum)
      ? schema.enum.map((value) => ({ expression: `${expression} == ${JSON.stringify(value)}`, schema: BOOLEAN }))
      : [{ expression, schema }],
  );
}
