export type Scalar = string | number | boolean | null | Uint8Array;
export type List = readonly string[] | readonly number[];

/** A statement, or a part of one. Each value stands between two texts, and is never read as SQL. */
export class Sql {
  readonly texts: readonly string[];
  readonly values: readonly (Scalar | List | Sql)[];

  constructor(texts: readonly string[], values: Sql["values"] = []) {
    this.texts = texts;
    this.values = values;
  }

  /** Gives the whole text. `place` is called for each value in turn, and gives what stands for it. */
  render(place: (value: Scalar | List) => string): string {
    let text = this.texts[0] ?? "";
    for (const [index, value] of this.values.entries()) {
      text += (value instanceof Sql ? value.render(place) : place(value)) + this.texts[index + 1];
    }
    return text;
  }
}

export function sql(texts: TemplateStringsArray, ...values: (Scalar | Sql)[]): Sql {
  return new Sql(texts, values);
}

/** For SQL that the code itself chooses, such as a column's name. Never give it input. */
export const raw = (text: string): Sql => new Sql([text]);

export const NOTHING = sql``;

export const isList = (value: Scalar | List): value is List => Array.isArray(value);

/** Follows a column, in place of `IN (...)`. One value is compared with `=`, so that an index gives its rows in order. */
export function oneOf(list: List): Sql {
  const [first, second] = list;
  return first !== undefined && second === undefined ? sql`= ${first}` : new Sql(["", ""], [list]);
}

/** Joins the conditions that are given. */
export function allOf(...conditions: (Sql | false | undefined)[]): Sql {
  return conditions.reduce<Sql>((all, one) => (one ? sql`${all} AND ${one}` : all), sql`true`);
}

export const limitTo = (limit?: number): Sql => (limit === undefined ? NOTHING : sql`LIMIT ${limit}`);

/** PostgreSQL refuses a NUL in text, and SQLite's driver ends the text there. What is stored as JSON has none. */
export const withoutNul = <Value>(value: Value): Value | string =>
  typeof value === "string" ? value.replaceAll("\0", "\ufffd") : value;

/** Equal vars give equal text. */
export function sortedJson(vars: Record<string, string>): string {
  return JSON.stringify(vars, Object.keys(vars).sort());
}
