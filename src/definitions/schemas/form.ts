import type { z } from "zod";

/** What the web UI's form cannot tell from a key's type and description. A key that has none of these is still shown. */
export interface FormHints {
  /** For a key of the manifest itself. Default: the key is a section of its own. */
  section?: { title: string; about?: string };
  /** One of the form's own controls, in place of the one that suits the type. */
  widget?: "annotations" | "approval" | "identity" | "json-schema" | "prompt" | "slots";
  placeholder?: string;
  /** The text is CEL or other code. */
  isCode?: boolean;
  /** The text names a variable, and a key may be pasted there by mistake. */
  isVariable?: boolean;
  /** Where the names to choose from are: "agents", "arguments", "credential_slots", "tools", or a key of dept.yaml. */
  options?: string;
  /** The words for the alternatives of an enum or a union, by value or by type. "" is for leaving the key out. */
  labels?: Record<string, string>;
  /** The field is offered only once another key of the same object is set, or is set to this value. */
  needs?: { key: string; value?: string };
  /** The object means nothing while it is empty, so its fields are shown with no switch. */
  isInline?: boolean;
  /** The object is there for as long as this key of it is set, so that key's field is its switch. */
  switchKey?: string;
  /** A plain value in this union is short for an object with only this key. */
  shorthand?: string;
  /** What an item of the list is called, with its article. */
  item?: string;
  /** The items of the list are large, so one is open at a time. */
  isFolded?: boolean;
  /** What a new item of the list starts as. */
  newItem?: unknown;
}

/** For `.meta()`: a key's label in the form. Without one, the label is made from the key. */
export function form(title: string, hints?: FormHints): z.GlobalMeta {
  return hints ? { title, "x-form": hints } : { title };
}

/** For `.meta()` on a union whose plain value is short for an object with only this key. */
export const shorthand = (key: string): z.GlobalMeta => ({ "x-form": { shorthand: key } });
