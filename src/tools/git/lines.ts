import type { Checkout } from "./checkout.ts";

// A member has one workspace, and may have several threads of work. Each thread has a line: a local branch, and the
// files that it left uncommitted when another took the workspace.

const shelfOf = (line: string): string => line.replace("refs/heads/", "refs/dept/shelved/");

/** Makes the workspace's files those of a tree. Those that Git ignores stay. */
async function lay(checkout: Checkout, tree: string): Promise<void> {
  await checkout.snapshot();
  await checkout.git(["read-tree", "--reset", "-u", tree]);
}

/** Gives the workspace to this task's line, which must exist. A shelf stays until its files are back, so a kill loses none. */
export async function takeWorkspace(checkout: Checkout): Promise<void> {
  const { line, currentLine = line } = checkout;
  const shelved = await checkout.find(shelfOf(line));
  if (currentLine === line && !shelved) return;
  if (!(await checkout.find(shelfOf(currentLine)))) {
    await checkout.git(["update-ref", shelfOf(currentLine), (await checkout.snapshot()).tree]);
  }
  await lay(checkout, shelved ?? line);
  await checkout.git(["symbolic-ref", "HEAD", line]);
  if (shelved) await checkout.git(["update-ref", "-d", shelfOf(line)]);
}

/** Puts the line at a commit, and drops what it had not committed. */
export async function moveLine(checkout: Checkout, commit: string): Promise<void> {
  await checkout.git(["update-ref", shelfOf(checkout.line), commit]);
  await checkout.git(["update-ref", checkout.line, commit]);
  await takeWorkspace(checkout);
}
