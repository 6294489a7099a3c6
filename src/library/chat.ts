import { refuse } from "../base/errors.ts";
import { isRecord } from "../base/input-limits.ts";
import type { AppUser } from "../service/principal.ts";

const ONE_LINE = /^\P{C}{1,200}$/u;

/** Who is chatting, and with whom. Dept believes all of it, so take none of it from the request's body. */
export interface ChatOptions {
  /** An agent or a department. It needs no exposure and no grant. */
  team: string;
  /** The app's id of its signed-in user. Each has their own chats, memories, rate limit and quota. */
  user: string;
  /** Fixed for each chat. `vars.user` is always `user`. */
  vars?: Record<string, string>;
  /** The tools and `approve` steps that this user may approve in the chat, or true for all. Default: none. */
  canApprove?: boolean | string[];
  /** Their name in `people`, if they have one. Only with it can they decide what has `by`. */
  person?: string;
}

const isText = (value: unknown): value is string => typeof value === "string" && ONE_LINE.test(value) && !!value.trim();

/** A mistake here is the app's, so it is thrown to the app and never sent to the browser. */
export function readChatOptions(options: ChatOptions): AppUser {
  const { team, user, vars = {}, canApprove = false, person } = options ?? {};
  if (!isText(team)) refuse("chat() was given no `team`.", "Give the slug of an agent or a department.");
  if (!isText(user))
    refuse("chat() was given no valid `user`.", "Give your signed-in user's id, as 1 to 200 characters.");
  if (person !== undefined && !isText(person))
    refuse("`person` is not a name.", "Give one of `people`, or leave it out.");
  if (!isRecord(vars) || !Object.values(vars).every((value) => typeof value === "string")) {
    refuse("`vars` holds something other than text.", "Pass each value as a string.");
  }
  if (typeof canApprove !== "boolean" && !(Array.isArray(canApprove) && canApprove.every(isText))) {
    refuse("`canApprove` is neither a list of names nor true or false.", 'Write it as ["refund"].');
  }
  return { kind: "user", team: team.normalize(), user, vars, canApprove, person: person?.normalize() };
}
