import { onTestFinished } from "vitest";
import { createOperator } from "../../src/service/principal.ts";
import { openService } from "../../src/service/service.ts";
import { call } from "../rig/model-server.ts";
import { setUp } from "../rig/project.ts";
import { sendJson } from "../rig/server.ts";
import { CLIENT, CLIENT_ENV, startProvider, visit } from "./provider.ts";

export const REDIRECT_URI = "http://127.0.0.1:1/callback";

export async function openOperator({ dir }, env = CLIENT_ENV) {
  const service = await openService({ dir, env }, () => {});
  onTestFinished(() => service.close());
  return service.as({ ...createOperator("cli"), name: "maria" });
}

/** Signs in for the slot `crm` of the agent `a`. Gives the results of the runs that waited for that. */
export async function signIn(rig) {
  const { signIns } = await openOperator(rig);
  const { url } = await signIns.begin("a", "crm", REDIRECT_URI);
  const { runs } = await signIns.finish((await visit(url)).search);
  return Promise.all(runs.map((run) => run.result()));
}

/**
 * An agent `a` that calls the tool that its request names, `read` or `write`, at a service behind the provider. The
 * service echoes the token that it takes, and `done` has those requests. `hooks.api` may hold one up or answer it.
 */
export async function setUpCrm({ oauth, write, ...more } = {}) {
  const provider = await startProvider();
  const done = [];
  async function serve(request, response) {
    await provider.hooks.api?.(request, response);
    if (response.headersSent || response.destroyed) return undefined;
    if (!(await provider.admits(request))) return sendJson(response, { error: "invalid_token" }, 401);
    done.push(request);
    return { got: request.headers.authorization };
  }
  const defineAgents = (settings) => (tools) => ({
    a: {
      tools: [
        tools.tool("read", { action: { method: "GET", auth_ref: "crm" } }),
        tools.tool("write", { action: { auth_ref: "crm" }, ...write }),
      ],
      credential_slots: [{ ref: "crm", allowed_hosts: [tools.host], oauth: { ...CLIENT, ...settings } }],
    },
  });
  const byPerson = { issuer: provider.url, scopes: ["openid", "offline_access"] };
  const rig = await setUp({
    env: CLIENT_ENV,
    replies: {
      a: ({ results, raw }) =>
        results.length > 0 ? "Done" : call(raw.includes("Do write") ? "write" : "read", { amount: 5 }),
    },
    handlers: { read: serve, write: serve },
    agents: defineAgents(oauth?.(provider) ?? byPerson),
    project: { network: { allow_private: ["127.0.0.1"] } },
    ...more,
  });
  const changeSlot = (changes) => rig.redefine({ agents: defineAgents({ ...byPerson, ...changes }) });
  return { ...rig, provider, done, changeSlot, told: () => rig.model.requests.at(-1).results[0] };
}
