import { sha256 } from "../base/hash.ts";

/** What every provider accepts as a tool's name. */
const LEGAL = /^[A-Za-z_][\w-]{0,63}$/;

/** Depends on the name alone, so it is the same after a restart and whatever other tools there are. */
export function toWireName(name: string): string {
  if (LEGAL.test(name)) return name;
  const readable = name.replace(/[^\w-]/g, "_").replace(/^(?![A-Za-z_])/, "_");
  return `${readable.slice(0, 53)}_${sha256(name).slice(0, 10)}`;
}
