import { sign } from "@octokit/webhooks-methods";
import { setUp } from "./project.ts";
import { startServer } from "./serve.ts";

export const HOOK_SECRET = "dummy-hook-secret";
export const GITHUB = { verify: "github", secret_env: "HOOK_SECRET" };

/** Sends a body as it is, and gives {status, headers, body}. */
export async function postHook({ url }, slug, body, headers = {}) {
  const all = { "content-type": "application/json", ...headers };
  const response = await fetch(`${url}/hooks/${slug}`, { method: "POST", headers: all, body });
  return { status: response.status, headers: response.headers, body: await response.json() };
}

/** The same, signed by GitHub's own library. */
export async function deliver(server, slug, payload, headers = {}) {
  const body = typeof payload === "string" ? payload : JSON.stringify(payload);
  return postHook(server, slug, body, { "x-hub-signature-256": await sign(HOOK_SECRET, body), ...headers });
}

/** Serves a project with these triggers, which start "desk" on GitHub's webhooks unless they say otherwise. */
export async function serveHooks(triggers, { env: more, ...definitions } = {}) {
  const env = { HOOK_SECRET, ...more };
  const files = Object.entries(triggers).map(([slug, trigger]) => [
    `triggers/${slug}.yaml`,
    { run: "desk", webhook: GITHUB, ...trigger },
  ]);
  const rig = await setUp({ replies: { desk: "Noted." }, env, files: Object.fromEntries(files), ...definitions });
  const server = await startServer(rig, { env });
  const listRuns = async () => (await server.api("GET", "/runs?limit=200")).body.runs;
  return { rig, env, server, listRuns };
}
