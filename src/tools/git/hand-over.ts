import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { DeptError } from "../../definitions/errors.ts";
import { mayPush } from "../../definitions/kits/git.ts";
import type { Commit } from "../../journal/events.ts";
import type { Task } from "../../policy/task.ts";
import { Checkout } from "./checkout.ts";
import { diffPage } from "./diff.ts";
import { moveLine, takeWorkspace } from "./lines.ts";
import { saveStart } from "./start.ts";

/** Safe to run on a git directory that exists, or that is half made. */
async function initialise(checkout: Checkout): Promise<void> {
  mkdirSync(join(checkout.gitDir, "info"), { recursive: true });
  checkout.clearLocks();
  await checkout.git(["init", "--quiet"]);
  // A commit's own .gitattributes could otherwise keep a file out of the diff, or have its bytes converted.
  writeFileSync(join(checkout.gitDir, "info", "attributes"), "* !diff -text !eol -ident !working-tree-encoding\n");
}

async function defaultBranchOf(checkout: Checkout): Promise<{ defaultBranch: string; tip: string }> {
  const listed = await checkout.git(["ls-remote", "--symref", "--", checkout.url, "HEAD"], checkout.transfer());
  for (const defaultBranch of [/^ref: refs\/heads\/(\S+)\tHEAD$/m.exec(listed)?.[1] ?? [], "main", "master"].flat()) {
    const tip = await checkout.tipOf(defaultBranch);
    if (tip) return { defaultBranch, tip };
  }
  throw new DeptError("usage", `The repository ${checkout.name} has no default branch.\nPush a first commit to main.`);
}

/** The newest, among the branches that the brief names if it names any. A builder keeps to its own unless that is in it. */
async function choose(checkout: Checkout, given: Commit[], brief: string): Promise<Commit | undefined> {
  const words = new Set(brief.split(/[^\p{L}\p{N}_.+#/-]+/u).map((word) => word.replace(/\.$/, "")));
  const named = given.filter(({ branch }) => words.has(branch));
  const choices = named.length > 0 ? named : given;
  const last = choices.at(-1);
  const own = choices.findLast(({ member }) => member === checkout.task.member.alias);
  return own && !(await checkout.contains(last?.commit, own.commit)) ? own : last;
}

/** Gives the commit that the line is then at. A thread that is going on keeps its work, committed or not. */
async function bringTo(checkout: Checkout, target: string, isHanded: boolean): Promise<string> {
  const head = await checkout.find(checkout.line);
  if (!head) await checkout.git(["update-ref", checkout.line, target]);
  await takeWorkspace(checkout);
  if (!head || head === target) return target;
  const keepsItsWork =
    mayPush(checkout.task.member.agent) &&
    (isHanded
      ? await checkout.contains(head, target)
      : !(await checkout.contains(target, head)) || (await checkout.isDirty()));
  if (keepsItsWork) return head;
  await moveLine(checkout, target);
  return target;
}

async function describe(checkout: Checkout, handed: Commit, others: Commit[]): Promise<string> {
  const { commit, branch, base, member, repository } = handed;
  const at = `Your workspace holds commit ${commit}, on the branch ${branch} of ${repository}.`;
  if (member === checkout.task.member.alias) return `${at} You pushed it: go on from there, on that branch.`;
  const more = others.length > 0 ? ` Also pushed: ${others.map((other) => other.branch).join(", ")}.` : "";
  return `${at} ${member} pushed it.${more} Its diff:\n<diff>\n${await diffPage(checkout, [base, commit])}\n</diff>`;
}

/**
 * Checks out the commit that a new task is handed, or else the default branch, and gives what to add to its brief.
 * It changes nothing outside the workspace, and is done again if the brief was not recorded.
 */
export async function handOver(task: Task, given: Commit[], brief: string): Promise<string | undefined> {
  const checkout = new Checkout(task);
  await initialise(checkout);
  await checkout.fetch();
  const { defaultBranch, tip } = await defaultBranchOf(checkout);
  const chosen = await choose(checkout, given, brief);
  // Once its work is merged, a builder starts afresh.
  const isMerged = chosen && mayPush(task.member.agent) && (await checkout.contains(tip, chosen.commit));
  const handed = isMerged ? undefined : chosen;
  if (handed && !(await checkout.contains(await checkout.tipOf(handed.branch), handed.commit))) {
    const cause = `The commit ${handed.commit} is no longer on the branch ${handed.branch} of ${handed.repository}.`;
    throw new DeptError("usage", `${cause}\nPut it back, or start a run in a new context.`);
  }
  const target = handed?.commit ?? tip;
  const head = await bringTo(checkout, target, handed !== undefined);
  const commit = head === target ? head : await checkout.git(["merge-base", head, target]);
  saveStart(checkout, { commit, base: handed?.base ?? commit, defaultBranch, handed });
  const others = given.filter((one) => one !== handed);
  return handed && describe(checkout, handed, others);
}
