import { findNamed, listEntries } from "./parse/discover.ts";

/** What a system or a new repository puts in a folder that its owner would call empty. */
const CLUTTER = /^(lost\+found|desktop\.ini|thumbs\.db|licen[cs]e(\.\w+)?)$/i;

/** Whether a folder with no team is where one is to be made. Any other was more likely named by mistake. */
export function awaitsFirstTeam(dir: string): boolean {
  const isProjects = (entry: string): boolean => ["agents", "departments"].includes(entry);
  return findNamed(dir, ["dept"]).length > 0 || listEntries(dir).every((one) => CLUTTER.test(one) || isProjects(one));
}
