import { userInfo } from "node:os";
import type { Identity, Role } from "../journal/access-store.ts";
import type { Via } from "../journal/events.ts";
import type { Decider } from "../policy/deciders.ts";

export { agentCaller, ROLES, type Role } from "../journal/access-store.ts";

/** Whoever has the project's folder: the command line and the library. Only at the command line may it decide in others' place. */
export interface Operator {
  kind: "operator";
  name: string;
  via: "cli" | "library";
  /** The person for whom a program starts runs. */
  actsFor?: string;
}

/** Someone whom a channel, or the program that holds the project, vouches for. They may do what an approver may. */
export interface NamedPerson {
  kind: "named";
  name: string;
  via: Via;
}

export interface TokenHolder extends Identity {
  /** The only team that its token opens. */
  target: string | null;
  /** Its token was made at the command line, so it stands for the person of its name. */
  isProven?: boolean;
  /** Who made its token through the API, and so has seen it. */
  madeBy?: string;
  /** Default: the API. */
  via?: Via;
}

/** An admin, an approver or a viewer. It sees every run, and its role says what it may change. */
export interface Person extends TokenHolder {
  kind: "person";
}

/** Someone who calls teams on a grant, whatever the role of their token. It sees only its own runs, redacted. */
export interface Caller extends TokenHolder {
  kind: "caller";
}

/** A program that the operator has given one team to, such as an MCP host. It needs no grant, and sees what a caller would. */
export interface LocalClient {
  kind: "local";
  team: string;
  vars: Record<string, string>;
  /** Tells the operator what the client is not shown. */
  warn(text: string): void;
}

/** Someone who chats with one team inside an app, which says who they are and what they may approve. */
export interface AppUser {
  kind: "user";
  team: string;
  user: string;
  /** Their name in `people`. */
  person?: string;
  vars: Record<string, string>;
  canApprove: boolean | string[];
}

/** No token's name has a colon, and a context's id is split at slashes. */
export const nameUserCaller = (user: string): string => `user:${user.replace(/[%/\s]/gu, encodeURIComponent)}`;

/** Who is asking. */
export type Principal = Operator | NamedPerson | Person | Caller | LocalClient | AppUser;

// Who may use an operation, beside the operator.
export const OPERATOR_ONLY: Role[] = [];
export const ADMINS: Role[] = ["admin"];
export const READERS: Role[] = ["admin", "approver", "viewer"];
export const STARTERS: Role[] = ["admin", "caller"];
/** A caller's scope lets it decide only the questions of its own runs. */
export const DECIDERS: Role[] = ["admin", "approver", "caller"];
export const EVERY_ROLE: Role[] = [...READERS, "caller"];

/** A container may run under an id that has no name. */
function getAccountName(): string {
  try {
    return `operator:${userInfo().username}`;
  } catch {
    return "operator";
  }
}

/** Whoever holds the token that `dept serve` prints. No other token can have this name, as names have no spaces. */
export const SERVERS_ADMIN = "the server's admin";

export const createOperator = (via: Operator["via"]): Operator => ({ kind: "operator", name: getAccountName(), via });

export function getStanding(principal: Operator | NamedPerson | Person | Caller): Decider["standing"] {
  if (principal.kind === "operator") return principal.via === "cli" ? "operator" : "unproven";
  return principal.kind === "named" || principal.isProven ? "person" : "unproven";
}
