const MAX_LENGTH = 200;

/** Narrower than Git's own rule, so that a name can never be read as a flag, a refspec or a revision. */
export function isBranchName(name: string): boolean {
  if (name.length > MAX_LENGTH || name.includes("..") || /^(refs\/|HEAD$)/i.test(name)) return false;
  return name.split("/").every((part) => /^[\p{L}\p{N}_][\p{L}\p{N}_.+#-]*$/u.test(part) && !/\.(lock)?$/.test(part));
}

/** `*` stands for any text, slashes included. */
function matches(name: string, pattern: string): boolean {
  const [first = "", ...rest] = pattern.split("*");
  const last = rest.pop();
  if (last === undefined) return name === first;
  let from = first.length;
  for (const part of rest) {
    const at = name.indexOf(part, from);
    if (at === -1) return false;
    from = at + part.length;
  }
  return name.startsWith(first) && name.endsWith(last) && from <= name.length - last.length;
}

export function isAllowed(branch: string, patterns: string[] = []): boolean {
  return patterns.some((pattern) => matches(branch, pattern));
}

/** Letter case is ignored, because on some file systems Main is main. */
export function isProtected(branch: string, written: string[] | undefined, defaultBranch = "main"): boolean {
  const patterns = written ?? ["main", "master", defaultBranch];
  return patterns.some((pattern) => matches(branch.toLowerCase(), pattern.toLowerCase()));
}
