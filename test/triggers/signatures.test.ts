import { createHmac } from "node:crypto";
import { sign as signAsGitHub } from "@octokit/webhooks-methods";
import { isValidSlackRequest } from "@slack/bolt";
import { Webhook } from "standardwebhooks";
import Stripe from "stripe";
import { describe, expect, test } from "vitest";
import { shiftWallClock } from "../rig/clock.ts";
import { postHook, serveHooks } from "../rig/webhooks.ts";

const toSecret = (word) => `whsec_${Buffer.from(word.padEnd(24, "-")).toString("base64")}`;
const [NEW, OLD, OTHER] = ["dummy new", "dummy old", "dummy other"].map(toSecret);
const toSeconds = (at) => Math.floor(at / 1000);
const hmac = (secret, text, encoding, algorithm = "sha256") =>
  createHmac(algorithm, secret).update(text).digest(encoding);

/** Bolt can only verify, so it vouches for what this test signs. */
function signAsSlack(secret, body, at) {
  const time = toSeconds(at);
  const headers = {
    "x-slack-request-timestamp": time,
    "x-slack-signature": `v0=${hmac(secret, `v0:${time}:${body}`, "hex")}`,
  };
  if (secret) expect(isValidSlackRequest({ signingSecret: secret, body, headers, nowMilliseconds: at })).toBe(true);
  return headers;
}

/** Each gives the headers for (secret, body, time, id). */
const SENDERS = {
  github: { sign: async (secret, body) => ({ "x-hub-signature-256": await signAsGitHub(secret, body) }) },
  stripe: {
    isTimed: true,
    sign: (secret, payload, at) => ({
      "stripe-signature": Stripe.webhooks.generateTestHeaderString({ secret, payload, timestamp: toSeconds(at) }),
    }),
  },
  slack: { isTimed: true, sign: signAsSlack },
  zendesk: {
    isTimed: true,
    sign(secret, body, at) {
      const time = new Date(at).toISOString().replace(/\.\d+/, "");
      const signature = hmac(secret, time + body, "base64");
      return { "x-zendesk-webhook-signature-timestamp": time, "x-zendesk-webhook-signature": signature };
    },
  },
  standard: {
    isTimed: true,
    sign: (secret, body, at, id) => ({
      "webhook-id": id,
      "webhook-timestamp": toSeconds(at),
      "webhook-signature": new Webhook(secret).sign(id, new Date(at), body),
    }),
  },
  hmac: {
    keys: { header: "X-Signature", prefix: "v1=", algorithm: "sha512" },
    sign: (secret, body) => ({ "x-signature": `v1=${hmac(secret, body, "hex", "sha512").toUpperCase()}` }),
  },
  token: { sign: (secret) => ({ authorization: `Bearer ${secret}` }) },
};

async function serveSenders(more = {}) {
  const triggers = Object.entries(SENDERS).map(([verify, { keys }]) => [
    verify,
    { webhook: { verify, secret_env: ["NEW_KEY", "OLD_KEY"], ...keys } },
  ]);
  const served = await serveHooks(
    { ...Object.fromEntries(triggers), ...more },
    { env: { NEW_KEY: NEW, OLD_KEY: OLD } },
  );
  const send = async (
    slug,
    payload,
    { secret = NEW, at = Date.now(), id = "msg_0", alter = (body) => body, headers } = {},
  ) => {
    const body = typeof payload === "string" ? payload : JSON.stringify(payload);
    const signed = await SENDERS[slug].sign(secret, body, at, id);
    return postHook(served.server, slug, alter(body), { ...signed, ...headers });
  };
  return { ...served, send, statusOf: async (...request) => (await send(...request)).status };
}

test("each sender is let in with either secret, and not with another, a changed body, a stale time or no signature", async () => {
  const { server, statusOf, listRuns } = await serveSenders();
  for (const [slug, { isTimed }] of Object.entries(SENDERS)) {
    const statuses = {
      unsigned: (await postHook(server, slug, "{}")).status,
      other: await statusOf(slug, { n: 0 }, { secret: OTHER }),
      // Spaces, escapes and letters that a parser would not write back the same.
      new: await statusOf(slug, '{ "n" : 1.50, "text": "Grüße \\u00e9 🙂" }\r\n', { id: "msg_1" }),
      old: await statusOf(slug, { n: 2 }, { secret: OLD, id: "msg_2" }),
    };
    expect(statuses, slug).toEqual({ unsigned: 401, other: 401, new: 202, old: 202 });
    if (slug !== "token") expect(await statusOf(slug, { n: 3 }, { alter: (body) => `${body} ` }), slug).toBe(401);
    for (const [secs, status] of isTimed
      ? [
          [-310, 401],
          [310, 401],
          [-280, 202],
        ]
      : []) {
      expect(await statusOf(slug, { secs }, { at: Date.now() + secs * 1000, id: `msg_${secs}` }), slug).toBe(status);
    }
  }
  expect(await listRuns()).toHaveLength(7 * 2 + 4);
});

test("one good signature among several is enough, but not one of a version that is not v1", async () => {
  const { server } = await serveSenders();
  const now = Date.now();
  const stripe = (secret) => SENDERS.stripe.sign(secret, "{}", now)["stripe-signature"];
  const post = async (slug, headers) => (await postHook(server, slug, "{}", headers)).status;
  expect(
    await post("stripe", { "stripe-signature": `${stripe(OTHER)},${stripe(NEW).split(",")[1].replace("v1", "v0")}` }),
  ).toBe(401);
  expect(await post("stripe", { "stripe-signature": `${stripe(OTHER)},${stripe(NEW).split(",")[1]}` })).toBe(202);

  const [other, own] = [OTHER, NEW].map((secret) => SENDERS.standard.sign(secret, "{}", now, "msg_1"));
  const both = `${other["webhook-signature"]} v1a,AAAA ${own["webhook-signature"]}`;
  expect(await post("standard", { ...own, "webhook-id": "msg_2" })).toBe(401);
  expect(await post("standard", { "svix-id": "msg_1", "svix-timestamp": toSeconds(now), "svix-signature": both })).toBe(
    202,
  );

  const list = [OTHER, NEW].map((secret) => SENDERS.hmac.sign(secret, "{}")["x-signature"]).join(", ");
  expect(await post("hmac", { "x-signature": list })).toBe(202);
});

test("hmac takes base64, and token a header of its own", async () => {
  const { server } = await serveSenders({
    shop: { webhook: { verify: "hmac", secret_env: "NEW_KEY", header: "X-Shopify-Hmac-Sha256", encoding: "base64" } },
    gitlab: { webhook: { verify: "token", secret_env: "NEW_KEY", header: "X-Gitlab-Token" } },
  });
  expect((await postHook(server, "shop", "{}", { "x-shopify-hmac-sha256": hmac(NEW, "{}", "base64") })).status).toBe(
    202,
  );
  expect((await postHook(server, "gitlab", "{}", { authorization: `Bearer ${NEW}` })).status).toBe(401);
  expect((await postHook(server, "gitlab", "{}", { "x-gitlab-token": NEW.slice(0, -1) })).status).toBe(401);
  expect((await postHook(server, "gitlab", "{}", { "x-gitlab-token": NEW })).status).toBe(202);
});

test("with a secret that is missing, blank or malformed, nothing is let in, and the log names the variable", async () => {
  const { server, listRuns } = await serveHooks(
    {
      unset: { webhook: { verify: "github", secret_env: "UNSET" } },
      blank: { webhook: { verify: "token", secret_env: "BLANK" } },
      bare: { webhook: { verify: "standard", secret_env: "BARE" } },
      half: { webhook: { verify: "github", secret_env: ["UNSET", "HOOK_SECRET"] } },
    },
    { env: { BLANK: " ", BARE: "whsec_" } },
  );
  const now = toSeconds(Date.now());
  const headers = {
    "x-hub-signature-256": `sha256=${hmac("", "{}", "hex")}`,
    authorization: "Bearer ",
    "webhook-id": "1",
    "webhook-timestamp": now,
    "webhook-signature": `v1,${hmac("", `1.${now}.{}`, "base64")}`,
  };
  for (const [slug, status] of Object.entries({ unset: 503, blank: 503, bare: 503, half: 401 })) {
    expect((await postHook(server, slug, "{}", headers)).status, slug).toBe(status);
  }
  expect(await listRuns()).toEqual([]);
  expect(JSON.stringify(server.logs)).toContain("UNSET is not set, so triggers/unset.yaml refuses every delivery.");
});

test("handshakes are answered and start no run", async () => {
  const { server, send, listRuns } = await serveSenders();
  const ping = { zen: "Keep it logically awesome.", hook_id: 1, hook: { type: "Repository" } };
  expect(await send("github", ping)).toMatchObject({ status: 200, body: { outcome: "ping" } });
  expect(await send("github", ping, { secret: OTHER })).toMatchObject({ status: 401 });

  const challenge = { type: "url_verification", token: "x", challenge: "3eZbrw1aB" };
  expect(await send("slack", challenge)).toMatchObject({ status: 200, body: { challenge: "3eZbrw1aB" } });
  expect(await send("slack", challenge, { secret: OTHER })).toMatchObject({ status: 401 });
  const form = { "content-type": "application/x-www-form-urlencoded" };
  expect(await send("slack", "ssl_check=1&token=x", { headers: form })).toMatchObject({ status: 200 });

  const { status, headers } = await postHook(server, "standard", "{}", { "webhook-challenge": "0njH7N3k" });
  expect([status, headers.get("webhook-challenge-response")]).toEqual([
    200,
    new Webhook(NEW).endpointVerificationResponse("0njH7N3k"),
  ]);
  expect(await listRuns()).toEqual([]);
});

describe("a delivery's identity", () => {
  test("is the sender's id where that is signed, and otherwise the body", async () => {
    const { statusOf } = await serveSenders();
    const event = { type: "zen:event-type:ticket.created", id: "cbe4028c" };
    const pairs = [
      ["stripe", [{ id: "evt_1", pending_webhooks: 2 }], [{ id: "evt_1", pending_webhooks: 1 }], 200],
      ["stripe", [{ id: "call_1", step: 1 }], [{ id: "call_1", step: 2 }], 202],
      ["slack", [{ event_id: "Ev1", try: 1 }], [{ event_id: "Ev1", try: 2 }], 200],
      ["zendesk", [{ ...event, try: 1 }], [{ ...event, try: 2 }], 200],
      ["zendesk", [{ id: "7", text: "Hello" }], [{ id: "7", text: "Hello again" }], 202],
      ["standard", [{ try: 1 }, { id: "msg_1" }], [{ try: 2 }, { id: "msg_1" }], 200],
      ["standard", [{}, { id: "msg_2" }], [{}, { id: "msg_3" }], 202],
      ["github", [{}, { headers: { "x-github-delivery": "1" } }], [{}, { headers: { "x-github-delivery": "2" } }], 200],
      ["hmac", [{}, { headers: { "idempotency-key": "1" } }], [{}, { headers: { "idempotency-key": "2" } }], 200],
      [
        "token",
        [{ a: 1 }, { headers: { "idempotency-key": "1" } }],
        [{ a: 2 }, { headers: { "idempotency-key": "1" } }],
        200,
      ],
      ["token", [{}, { headers: { "idempotency-key": "2" } }], [{}, { headers: { "idempotency-key": "3" } }], 202],
    ];
    for (const [slug, first, second, status] of pairs) {
      expect([await statusOf(slug, ...first), await statusOf(slug, ...second)], slug + JSON.stringify(first)).toEqual([
        202,
        status,
      ]);
    }
  });

  test("lasts ten minutes for a token's body, an hour for a Zendesk trigger's, and for good for GitHub's", async () => {
    const { statusOf } = await serveSenders();
    const sendAfter = async (minutes) => {
      shiftWallClock(minutes * 60_000);
      return Promise.all(["token", "zendesk", "github"].map((slug) => statusOf(slug, { text: "yes" })));
    };
    expect(await sendAfter(0)).toEqual([202, 202, 202]);
    expect(await sendAfter(9)).toEqual([200, 200, 200]);
    expect(await sendAfter(2)).toEqual([202, 200, 200]);
    expect(await sendAfter(1)).toEqual([200, 200, 200]);
    expect(await sendAfter(50)).toEqual([202, 202, 200]);
  });
});
