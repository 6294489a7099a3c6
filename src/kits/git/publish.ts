import { existsSync, readFileSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { pause } from "../../base/abort.ts";
import { DeptError } from "../../base/errors.ts";
import type { Attempt } from "../../tools/tool.ts";
import { failed } from "../../tools/tool.ts";
import { type Checkout, isUnauthorised } from "./checkout.ts";
import { parseWebAddress } from "./declared.ts";

/** A live git holds a ref's lock for milliseconds. */
const STALE_AFTER_MS = 2000;

export interface Publication {
  branch: string;
  commit: string;
  /** The branch may have moved on, and then gets a merge commit. */
  isMerge: boolean;
  /** An earlier try may have been killed. */
  isRepeat: boolean;
}

/** A repository on this machine is written by a child of Dept's, which dies with it, and may leave these two locked. */
async function clearRemoteLocks(checkout: Checkout, branch: string): Promise<void> {
  if (parseWebAddress(checkout.url)) return;
  const gitDir = [join(checkout.url, ".git"), checkout.url].find((folder) => existsSync(join(folder, "HEAD")));
  if (!gitDir) return;
  const ref = `refs/heads/${branch}`;
  const isHead = readFileSync(join(gitDir, "HEAD"), "utf8").trim() === `ref: ${ref}`;
  for (const lock of [ref, ...(isHead ? ["HEAD"] : [])].map((name) => join(gitDir, `${name}.lock`))) {
    const madeAt = (): number | undefined => statSync(lock, { throwIfNoEntry: false })?.mtimeMs;
    const first = madeAt();
    if (first === undefined) continue;
    await pause(Math.max(0, Math.min(STALE_AFTER_MS, first + STALE_AFTER_MS - Date.now())), checkout.signal);
    if (madeAt() === first) rmSync(lock, { force: true });
  }
}

/** The merge that brought a commit into a branch, or the commit itself when there was none. */
async function findLandingCommit(checkout: Checkout, commit: string, tip: string): Promise<string> {
  const merges = await checkout.git(["rev-list", "--first-parent", "--merges", "--parents", `${commit}..${tip}`]);
  const merge = merges.split("\n").find((line) => line.endsWith(commit));
  return merge?.split(" ")[0] ?? commit;
}

async function createMerge(checkout: Checkout, commit: string, branch: string, tip: string): Promise<string | Attempt> {
  const merged = await checkout.try(["merge-tree", "--write-tree", "--name-only", "--no-messages", tip, commit]);
  const [tree = "", ...conflicts] = merged.stdout.trim().split("\n");
  if (merged.code === 1)
    return failed(`Not merged: it conflicts with ${branch} in ${conflicts.slice(0, 20).join(", ")}.`);
  if (!merged.ok) return failed(`Not merged: ${checkout.causeOf(merged)}`);
  return checkout.git(["commit-tree", tree, "-p", tip, "-p", commit], { input: `Merge ${commit} into ${branch}\n` });
}

async function send(checkout: Checkout, { branch, commit, isMerge, isRepeat }: Publication): Promise<Attempt> {
  const { name: repository, task } = checkout;
  const { base, handed } = checkout.requireStart();
  if (commit === base && !handed) {
    const text = `Not ${isMerge ? "merged" : "pushed"}: there is no new commit.`;
    return { result: { ok: false, refused: "rule", text } };
  }
  const done = (landed: string): Attempt => {
    const pushed = { repository, branch, commit: landed, base, member: task.member.alias };
    const text = `Commit ${landed} is on the branch ${branch} of ${repository}.`;
    return { result: { ok: true, text, pushed: { ...pushed, pushed_at: new Date().toISOString() } } };
  };
  checkout.clearLocks();
  if (isRepeat) await clearRemoteLocks(checkout, branch);
  await checkout.fetch();
  const tip = await checkout.findTip(branch);
  if (tip && (await checkout.contains(tip, commit)))
    return done(isMerge ? await findLandingCommit(checkout, commit, tip) : commit);
  if (!tip && isMerge) return failed(`Not merged: ${repository} has no branch ${branch}.`);
  const isBehind = tip !== undefined && !(await checkout.contains(commit, tip));
  if (isBehind && !isMerge) {
    return failed(`Not pushed: ${branch} has commits that yours lacks, and no push is forced. Push to a new branch.`);
  }
  const landed = isBehind ? await createMerge(checkout, commit, branch, tip) : commit;
  if (typeof landed !== "string") return landed;

  const args = ["push", "--porcelain", "--no-verify", "--", checkout.url, `${landed}:refs/heads/${branch}`];
  const push = await checkout.try(args, await checkout.transfer());
  if (push.ok) return done(landed);
  const verdict = /^!\t\S+\t(\[(?:remote )?rejected\].*)$/m.exec(push.stdout)?.[1];
  const text = `The push to ${branch} failed: ${[verdict ?? [], checkout.causeOf(push)].flat().join("\n")}`;
  if (!verdict)
    return { ...failed(text), ...(isUnauthorised(push.stderr) ? { isInconclusive: true } : { isLost: true }) };
  // When the branch has moved, another try sees how. It may be this very push, which curl sends again after a reset.
  const hasMoved = await checkout.fetch().then(
    async () => (await checkout.findTip(branch)) !== tip,
    () => undefined,
  );
  return { ...failed(text), isLost: hasMoved !== false };
}

/** Brings a commit onto a branch, never by force. It looks first whether it is there, so it can be repeated. */
export async function publish(checkout: Checkout, publication: Publication): Promise<Attempt> {
  try {
    return await send(checkout, publication);
  } catch (error) {
    if (!(error instanceof DeptError) || checkout.signal.aborted) throw error;
    return { ...failed(error.message), isRetryable: true, isInconclusive: true };
  }
}
