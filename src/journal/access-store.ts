export const ROLES = ["admin", "approver", "viewer", "caller"] as const;
export type Role = (typeof ROLES)[number];

/** Someone who holds tokens, or a local agent that calls its peers, whose name is then `agent:<slug>`. */
export interface Identity {
  name: string;
  role: Role;
  /** Given to every run that it starts, whatever it asks for. */
  vars: Record<string, string>;
  /** Null means the project's default. */
  requests_per_minute: number | null;
  max_daily_usd: number | null;
}

export interface Token {
  id: string;
  /** Its holder's name. */
  name: string;
  /** Set when it was made with a grant. It then opens no other target, and ends with that grant. */
  target: string | null;
  created_at: string;
  expires_at: string | null;
  revoked: boolean;
  /** It was made at the command line. No other token stands for one of the `people`. */
  from_cli: boolean;
  /** For one made through the API: the holder of the command line's token that it goes back to. Its runs count as theirs too. */
  made_by: string | null;
}

export interface Exposure {
  name: string;
  /** Over A2A, a run that needed only one reply is answered with a message in place of a task. */
  direct_replies: boolean;
}

export interface Grant {
  target: string;
  caller: string;
}

/** What a name that has access last stood for. `kind` and `digest` are null until its file has been read. */
export interface NameListing {
  name: string;
  kind: string | null;
  digest: string | null;
  /** The files have been seen without it since. */
  is_missing: boolean;
}

export const agentCaller = (slug: string): string => `agent:${slug}`;
