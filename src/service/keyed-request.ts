import { createHash } from "node:crypto";
import { refuse } from "../base/errors.ts";
import { findExcess, isRecord } from "../base/input-limits.ts";
import { type RunOptions, toOverrides } from "../engine/start.ts";

const KEY = /^\P{C}{1,256}$/u;

/** The order of an object's keys is no part of a request. */
function sortKeys(_key: string, value: unknown): unknown {
  if (typeof value === "bigint") return String(value);
  return isRecord(value) ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1))) : value;
}

function describeFile(file: NonNullable<RunOptions["files"]>[number]): unknown {
  const isUpload = typeof file === "object" && file?.data instanceof Uint8Array;
  return isUpload ? [file.name, createHash("sha256").update(file.data).digest("hex")] : file;
}

/** A request's key, with all that must be the same when it comes again. Whether it is only queued may differ. */
export function readKeyedRequest(team: string, input: unknown, options: RunOptions) {
  const { key, vars = {}, context, model, files = [] } = options;
  if (key === undefined) return undefined;
  if (typeof key !== "string" || !key.trim() || !KEY.test(key)) {
    refuse("That is not a valid key.", "Give 1 to 256 characters of text, on one line.");
  }
  const excess = findExcess(input);
  if (excess) refuse(`The input ${excess}.`, "Simplify it.");
  const limits = toOverrides(options);
  const asked = { team: String(team).normalize(), input, vars, context, model, limits, files: files.map(describeFile) };
  return { key, body: JSON.parse(JSON.stringify(asked, sortKeys)) };
}
