import { type Answer, useApi } from "../api.ts";

export type Waiting = Answer<"GET /pendings">;
export type Pending = Waiting["pending"][number];

/** The oldest of what waits, in one request that every view shares. */
export const useWaiting = () => useApi("GET /pendings", { query: { limit: 99 } }, 3000);
