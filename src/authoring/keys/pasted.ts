import { refuse } from "../../base/errors.ts";

export const MAX_KEY_LENGTH = 16 * 1024;

export interface KeyForm {
  name: string;
  /** The project's other keys, whose line in a .env may be pasted by mistake. */
  others?: string[];
  /** It is the whole of a header, so a word such as Bearer is a part of it. */
  keepsScheme?: boolean;
  /** It is a password, or goes to a program, and may hold any character. */
  isFreeText?: boolean;
}

const UNSEEN = /[\u200b-\u200d\u2060\ufeff]/g;
const ASSIGNMENT = /^(?:export +|set +|\$env:)?("?)([A-Za-z_][\w-]*)\1\s*(?:=|:\s)\s*(?![=\s])(.+)$/s;
const VARIABLE = /^[A-Z][A-Z\d]*(_[A-Z\d]+)+$/;
const HEADER = /^(authorization|(x-)?(goog-)?api-key)$/i;
const QUOTED = /^["'`“”‘’](.*)["'`“”‘’][,;]?$/s;
const SHORTENED = /\.{3}|[…•●]|\*{4}|^<[^<>]+>$/;

const unquote = (text: string): string => (QUOTED.exec(text)?.[1] ?? text).trim();

/** A key may hold "=", so only what is plainly a name is taken off. */
function dropName(text: string, { name, others = [] }: KeyForm): string {
  const [, , given = "", value = ""] = ASSIGNMENT.exec(text) ?? [];
  if (given !== name && others.includes(given))
    refuse(`That is the line for ${given}, and not for ${name}.`, "Nothing was stored. Paste the right key.");
  return given === name || VARIABLE.test(given) || HEADER.test(given) ? value : text;
}

/** Gives the key in what somebody pasted. No error quotes the text. */
export function readPastedKey(pasted: string, form: KeyForm): string {
  const text = pasted.replace(UNSEEN, "").trim();
  const value = unquote(dropName(ASSIGNMENT.test(text) ? text : unquote(text), form));
  const key = form.keepsScheme ? value : unquote(value.replace(/^bearer(\s+|$)/i, ""));
  if (!key) refuse("The key is empty.", "Paste it from the service that made it.");
  if (key.replace(/^\$\{?|[}=]$/g, "") === form.name)
    refuse("That is the key's name, and not the key.", "Paste the value that the service gave you.");
  if (form.isFreeText) return key;
  if (SHORTENED.test(key))
    refuse(
      "That is a shortened key, or a placeholder.",
      "A service shows a key whole only once. Make a new one there, and copy that.",
    );
  if (form.keepsScheme ? /[\r\n]/.test(key) : /\s/.test(key))
    refuse("The key has a space or a line break inside it.", "Copy the key alone, as one piece.");
  if (/[^ -~]/.test(key)) refuse("The key holds a character that no key has.", "Copy it again from the service.");
  return key;
}
