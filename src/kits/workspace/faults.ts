import { DeptError } from "../../base/errors.ts";

const WORDS: Record<string, string> = {
  ENOENT: "There is no such file or folder. Look with list_files.",
  ENOTDIR: "A part of that path is a file, where a folder is needed.",
  EEXIST: "A part of that path is a file, where a folder is needed.",
  EISDIR: "That is a folder.",
  ENOTEMPTY: "That folder is not empty. Delete its files first.",
  ELOOP: "That path has become a link. Look with list_files.",
  ENXIO: "That is not an ordinary file.",
  ENAMETOOLONG: "A name in that path is too long.",
  ENOSPC: "The disk is full.",
  EACCES: "The file's permissions forbid that.",
};

/** What to tell the model, with no path of this machine in it. Throws what is no fault of a file. */
export function describeFileError(error: unknown): string {
  if (error instanceof DeptError && error.code !== "store") return error.message.replaceAll("\n", " ");
  const { code, syscall } = (error ?? {}) as NodeJS.ErrnoException;
  if (!code || !syscall) throw error;
  return WORDS[code] ?? `The file system refused that (${code}).`;
}
