import { refuse } from "../../base/errors.ts";
import { sha256 } from "../../base/hash.ts";
import type { Team } from "../../definitions/compile/team.ts";
import { listOptionalVars } from "../../definitions/compile/team-needs.ts";
import type { Upload } from "../../engine/files.ts";
import { blurForDigest } from "../../engine/intake.ts";
import type { TraceContext } from "../../journal/events.ts";
import type { Scope, View } from "../scopes/scope.ts";

export interface ChatMessage {
  role: "system" | "developer" | "user" | "assistant" | "tool" | "function";
  text: string;
  files: Upload[];
  /** All of it but its text, as it was sent. */
  otherParts: unknown[];
}

export interface ChatRequest {
  team: string;
  messages: ChatMessage[];
  vars: Record<string, string>;
  user: string | null;
  idempotencyKey?: string;
  trace?: TraceContext;
  /** The client says that it has sent this request before. */
  isRetry: boolean;
  /** Where the client reaches this server, for the links in replies. */
  baseUrl: string;
}

export interface Turn extends ChatMessage {
  /** Tells it from any turn with other words or files. */
  digest: string;
}

/** A request, with what it takes to find the conversation that it continues. */
export interface Chat<V extends View = View> extends ChatRequest {
  scope: Scope<V>;
  turns: Turn[];
  /** The user's last message. Only system messages can follow it. */
  latest: Turn;
  /** Those of `vars` that the team reads or the token pins. The others may differ from one message to the next. */
  fixedVars: Record<string, string>;
  /** Starts the name of each context with these fixed vars and this `user`. No other is ever continued. */
  prefix: string;
  /** It names no `user`. */
  isAnonymous: boolean;
  /** It is a workflow with an `input_schema`. */
  takesJson: boolean;
}

export const isNote = ({ role }: Turn): boolean => role === "system" || role === "developer";

function toTurn(message: ChatMessage, team: Team | undefined): Turn {
  const { role, text, otherParts } = message;
  return { ...message, digest: sha256(JSON.stringify([role, blurForDigest(team, text.trim()), otherParts])) };
}

export async function readChat<V extends View>(scope: Scope<V>, request: ChatRequest): Promise<Chat<V>> {
  // What is wrong with the team's files is told when a run is to start.
  const loaded = await scope.loadTeam(request.team).catch(() => undefined);
  // Front ends keep an empty message where a reply was stopped, or failed.
  const said = request.messages.filter(({ text, files }) => text.trim() || files.length > 0);
  const turns = said.map((message) => toTurn(message, loaded?.team));
  const latest = turns.findLast((turn) => !isNote(turn));
  if (latest?.role !== "user")
    refuse("The last message is not the user's, or is empty.", "End with what the user asks.");
  const driver = loaded?.team.driver;
  const read = loaded ? [...loaded.vars, ...listOptionalVars(loaded.team)] : [];
  const needsUser = read.includes("user") && !request.vars.user && !Object.hasOwn(scope.vars, "user");
  const vars = Object.entries({ ...request.vars, ...(needsUser && request.user && { user: request.user }) }).sort();
  const fixed = vars.filter(([key]) => read.includes(key) || Object.hasOwn(scope.vars, key));
  return {
    ...request,
    scope,
    turns,
    latest,
    vars: Object.fromEntries(vars),
    fixedVars: Object.fromEntries(fixed),
    prefix: `chat-${sha256(JSON.stringify([fixed, request.user])).slice(0, 16)}`,
    isAnonymous: !request.user,
    takesJson: driver?.kind === "graph" && driver.inputSchema !== undefined,
  };
}
