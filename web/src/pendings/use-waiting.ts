import { type Answer, useApi } from "../api.ts";

export type Waiting = Answer<"GET /pendings">;
export type Listed = Waiting["pending"][number];
/** One from a run's events does not say whether the reader may decide it. */
export type Pending = Omit<Listed, "may_decide"> & Partial<Pick<Listed, "may_decide">>;

/** What a call sends: its arguments, and the request that they make if it is over HTTP. */
export type Sending = Pick<Pending, "arguments" | "request">;

/** The oldest of what waits, in one request that every view shares. */
export const useWaiting = () => useApi("GET /pendings", { query: { limit: 99 } }, 3000);
