import { z } from "zod";
import { ADMINS, READERS } from "../../service/principal.ts";
import { getBaseUrl } from "../http/origins.ts";
import { route } from "./route.ts";

const signIn = z.object({
  agent: z.string(),
  slot: z.string(),
  status: z.enum(["signed_in", "needs_sign_in", "client_credentials"]),
  note: z.string().optional().describe("Why it needs a sign-in, or will."),
  by: z.string().optional(),
  signed_in_at: z.string().optional(),
  scopes: z.array(z.string()),
  hosts: z.array(z.string()),
  client_keys: z.array(z.string()).describe("The variables that hold its client's id and secret."),
});

export const signInRoutes = [
  route("GET /sign-ins", {
    operation: "listSignIns",
    summary: "Say how each credential slot that has OAuth stands",
    roles: READERS,
    query: z.strictObject({ agent: z.string().optional() }),
    response: z.object({ sign_ins: z.array(signIn) }),
    handle: async ({ client, query }) => ({ sign_ins: await client.signIns.list(query.agent?.normalize()) }),
  }),
  route("POST /sign-ins/{agent}/{slot}", {
    operation: "beginSignIn",
    summary: "Give the service's page to sign in at. It sends the browser back to /oauth/callback",
    roles: ADMINS,
    body: z.strictObject({}),
    response: z.object({ url: z.string() }),
    async handle({ c, client, params }) {
      // That is a view of the web UI, which posts the answer with its cookie. So the service's redirect alone changes nothing.
      const { url } = await client.signIns.begin(params.agent, params.slot, `${getBaseUrl(c)}/oauth/callback`);
      return { url };
    },
  }),
  route("POST /sign-ins", {
    operation: "finishSignIn",
    summary: "Finish a sign-in that this token's holder began. The runs that waited for it go on",
    roles: ADMINS,
    body: z.strictObject({
      query: z.string().max(16_384).describe("The query that the service sent the browser back with."),
    }),
    response: signIn.extend({ runs: z.array(z.string()) }),
    async handle({ client, body }) {
      const { runs, ...status } = await client.signIns.finish(body.query);
      return { ...status, runs: runs.map(({ id }) => id) };
    },
  }),
  route("DELETE /sign-ins/{agent}/{slot}", {
    operation: "forgetSignIn",
    summary: "Erase a slot's tokens",
    roles: ADMINS,
    handle: ({ client, params }) => client.signIns.forget(params.agent, params.slot),
  }),
];
