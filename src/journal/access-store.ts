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

/** Nothing here is cached, so a change holds from the next request in every process. */
export interface AccessStore {
  identity(name: string): Promise<Identity | undefined>;
  identities(): Promise<Identity[]>;
  /** Throws a conflict when the name has another role or other vars: its holders would see each other's runs. */
  saveIdentity(identity: Identity): Promise<void>;

  addToken(token: Token, hash: string): Promise<void>;
  token(hash: string): Promise<Token | undefined>;
  tokens(): Promise<Token[]>;
  revokeToken(id: string): Promise<boolean>;

  /** A browser's, by hash. `token` is the hash of the one that it stands for, or a mark for a server's own admin's. */
  openSession(hash: string, token: string, expiresAt: number): Promise<void>;
  /** Gives nothing once it has expired. */
  session(hash: string): Promise<{ token: string } | undefined>;
  /** One, or else all. Gives how many. */
  closeSessions(hash?: string): Promise<number>;

  exposure(name: string): Promise<Exposure | undefined>;
  exposures(): Promise<Exposure[]>;
  expose(exposure: Exposure): Promise<void>;
  hide(name: string): Promise<void>;

  grants(filter: Partial<Grant>): Promise<Grant[]>;
  /** The grants of local agents whose targets are exposed. */
  peerGrants(): Promise<{ agent: string; target: string }[]>;
  grant(grant: Grant): Promise<void>;
  /** Also revokes the tokens that were made with it. */
  revoke(grant: Grant): Promise<boolean>;

  /** One for each name that is exposed, is granted or holds a grant, or once did. */
  listings(): Promise<NameListing[]>;
  saveListing(listing: NameListing): Promise<void>;
  deleteListing(name: string): Promise<void>;
}

export const agentCaller = (slug: string): string => `agent:${slug}`;
