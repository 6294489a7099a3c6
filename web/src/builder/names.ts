import { isName, NAME_RULE } from "../../../src/base/names.ts";

export function uniqueName(wanted: string, taken: string[], joiner = "-"): string {
  let name = wanted;
  for (let number = 2; taken.includes(name); number++) name = `${wanted.slice(0, 58)}${joiner}${number}`;
  return name;
}

export function checkName(name: string, taken: string[]): string | undefined {
  if (!isName(name)) return NAME_RULE;
  return taken.includes(name) ? `"${name}" is taken. Choose another.` : undefined;
}
