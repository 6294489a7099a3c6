import { refuse } from "../base/errors.ts";
import { createApp } from "./app.ts";
import { getPublicUrl } from "./http/origins.ts";
import type { Site } from "./http/site.ts";

const BASE_PATH = /^(\/(?!\.\.?(\/|$))[\w.~-]+)*\/?$/;

export interface HandlerOptions {
  /** The path that it is mounted under, such as "/dept". The app may pass it on, or take it off. */
  basePath?: string;
  /** A request's address. Without it, all requests that have no valid token share one rate limit. */
  getAddress?(request: Request): string | undefined;
}

export type FetchHandler = (request: Request) => Promise<Response>;

/** All that `dept serve` answers, behind the same tokens. */
export function createHandler(site: Site, { basePath: given = "", getAddress }: HandlerOptions): FetchHandler {
  if (typeof given !== "string" || !BASE_PATH.test(given)) {
    refuse("basePath is not a plain path.", 'Begin it with a slash and leave patterns out, as in "/dept".');
  }
  const basePath = given.replace(/\/$/, "");
  const publicUrl = getPublicUrl(site);
  if (publicUrl && !new URL(publicUrl).pathname.endsWith(basePath)) {
    const remedy = `Links are made from it, so write it as ${publicUrl}${basePath}.`;
    refuse(`server.public_url does not end in the basePath ${basePath}.`, remedy);
  }
  const app = createApp({ ...site, basePath });
  return async (request) => app.fetch(request, { address: getAddress?.(request) });
}
