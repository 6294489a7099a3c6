import { DeptError } from "../../base/errors.ts";
import { cutPage } from "../../base/text.ts";
import { choosePageSize } from "../../tools/results/pages.ts";
import type { Checkout } from "./checkout.ts";

/** In characters. */
const PAGE_LENGTH = 16_000;
const MAX_DIFF_BYTES = 4 * 1024 * 1024;
const TOO_LARGE = "The diff is over 4 MiB. Ask for one path at a time.";

type PageRequest = { path?: string; offset?: number };

/** One page of a diff, which starts with the list of its files. */
export async function readDiffPage(checkout: Checkout, from: string, to: string, asked?: PageRequest): Promise<string> {
  const { path, offset = 0 } = asked ?? {};
  const flags = ["-r", "--patch", "--stat=160", "--find-renames", "--no-ext-diff", "--no-textconv"];
  const args = ["diff-tree", ...flags, from, to, "--", ...(path ? [path] : [])];
  const result = await checkout.try(args, { maxBytes: MAX_DIFF_BYTES });
  if (!result.ok && !result.isCut) throw new DeptError("usage", `There is no such diff: ${checkout.causeOf(result)}`);
  if (result.isCut && asked && checkout.task.state.tool) throw new DeptError("too_large", TOO_LARGE);
  const { secrets } = checkout.task.run;
  const text = result.isCut ? secrets.maskSoFar(result.stdout).safe : secrets.mask(result.stdout);
  if (text === "") return "No file differs.";
  const part = cutPage(text, offset, choosePageSize(checkout.task, PAGE_LENGTH));
  const end = offset + part.length;
  const page = part.toWellFormed().replace(/\n$/, "");
  const rest = checkout.task.member.agent.coding_agent ? "Read the files" : `Call git_diff with offset ${end}`;
  if (end < text.length) return `${page}\n[Cut here: ${text.length - end} more characters. ${rest} for the rest.]`;
  return result.isCut ? `${page}\n[${TOO_LARGE}]` : page;
}
