import { refuse } from "../base/errors.ts";
import { parseExactly } from "../base/exact-numbers.ts";
import { getOwn, isRecord } from "../base/input-limits.ts";

type Arguments = Record<string, unknown>;

/** Text is left for the tool's schema to type. Where it is in place of another kind of value, it is read as JSON. */
function readValue(text: string, old: unknown): unknown {
  if (text === "null") return null;
  if (old === undefined || typeof old === "string") return text;
  try {
    return parseExactly(text);
  } catch {
    return text;
  }
}

function withValue(old: unknown, [key, ...rest]: string[], text: string, path: string): unknown {
  if (key === undefined) return readValue(text, old);
  if (Array.isArray(old)) {
    const index = /^\d+$/.test(key) ? Number(key) : Number.NaN;
    if (!(index <= old.length)) refuse(`${path} is not in the list.`, `Give a position from 0 to ${old.length}.`);
    return old.toSpliced(index, 1, withValue(old[index], rest, text, path));
  }
  if (old != null && !isRecord(old)) refuse(`${path} leads into a value that has no parts.`, "Set the value itself.");
  return { ...old, [key]: withValue(getOwn(old ?? undefined, key), rest, text, path) };
}

/** The arguments with each `path=value` set in them. A path is a name, or names and positions as in `items.0.amount`. */
export function setArguments(args: Arguments, settings: string[]): Arguments {
  return settings.reduce((changed, setting) => {
    const equals = setting.indexOf("=");
    const path = setting.slice(0, Math.max(0, equals)).trim();
    const keys = Object.hasOwn(changed, path) ? [path] : path.replace(/\[(\w+)\]/g, ".$1").split(".");
    if (keys.includes("")) refuse(`"${setting}" sets no argument.`, "Write it as name=value, such as amount=20.");
    return withValue(changed, keys, setting.slice(equals + 1), path) as Arguments;
  }, args);
}
