import { expect, test } from "vitest";
import { Secrets } from "../../src/net/secrets.ts";
import { openFolder } from "../../src/service/folder.ts";
import { makeFolder } from "../rig/project.ts";
import { listen, sendJson } from "../rig/server.ts";
import { openOperator, REDIRECT_URI, setUpCrm } from "./crm.ts";

/** A token endpoint that answers as `answer` says, given the form. The API takes only the token in `valid.token`. */
async function setUpService(answer) {
  const forms = [];
  const login = await listen(({ raw, headers }, response) => {
    forms.push({ ...Object.fromEntries(new URLSearchParams(raw)), basic: headers.authorization });
    const body = answer(forms.at(-1));
    if (typeof body === "string")
      response.writeHead(200, { "content-type": "application/x-www-form-urlencoded" }).end(body);
    else sendJson(response, body);
  });
  const oauth = () => ({
    authorize_url: `${login.url}/authorize?team=7`,
    token_url: login.url,
    audience: "crm",
    authorize_params: { access_type: "offline" },
  });
  const rig = await setUpCrm({ oauth });
  const valid = { token: "first-token" };
  rig.provider.hooks.api = ({ headers }, response) =>
    sendJson(response, {}, headers.authorization === `Bearer ${valid.token}` ? 200 : 401);
  const { signIns } = await openOperator(rig);
  const { url, state } = await signIns.begin("a", "crm", REDIRECT_URI);
  const status = await signIns.finish(`code=c&state=${state}`);
  const read = async (token) => {
    valid.token = token;
    return (await rig.run("Do read")).result;
  };
  return { forms, status, read, page: new URL(url) };
}

const CLEAN = { status: "completed", degraded: false };
const waitsBecause = (cause) => ({ pending: [{ kind: "sign_in", rule: expect.stringContaining(cause) }] });

test("as at GitHub: answers are forms, errors have the status 200, and the secret goes in the form", async () => {
  const { forms, read, page } = await setUpService(({ basic, grant_type }) => {
    if (basic) return "error=incorrect_client_credentials";
    return grant_type === "refresh_token"
      ? "error=bad_refresh_token"
      : "access_token=first-token&refresh_token=ghr_dummy&token_type=bearer";
  });
  expect(Object.fromEntries(page.searchParams)).toMatchObject({
    team: "7",
    audience: "crm",
    access_type: "offline",
    client_id: "app",
  });
  expect(await read("first-token")).toMatchObject(CLEAN);
  expect(await read("other")).toMatchObject(waitsBecause("bad_refresh_token"));
  expect(await read("other")).toMatchObject(waitsBecause("bad_refresh_token"));
  expect(forms.map(({ basic }) => Boolean(basic))).toEqual([true, false, false]);
});

test("as at Slack: a person's token is nested, and a refusal is ok: false", async () => {
  const first = {
    ok: true,
    authed_user: { access_token: "first-token", refresh_token: "xoxe-dummy", expires_in: "43200" },
  };
  const { read } = await setUpService(({ code }) => (code ? first : { ok: false, error: "invalid_refresh_token" }));
  expect(await read("first-token")).toMatchObject(CLEAN);
  expect(await read("other")).toMatchObject(waitsBecause("invalid_refresh_token"));
});

test("a refresh token is kept when the service gives no new one, or gives the same again", async () => {
  const refresh_token = "lasting-dummy";
  const answers = [
    { access_token: "first-token", refresh_token },
    { access_token: "second-token" },
    { access_token: "third-token", refresh_token },
    { access_token: "fourth-token" },
  ];
  const { forms, read } = await setUpService(() => answers.shift());
  for (const token of ["second-token", "third-token", "fourth-token"]) expect(await read(token)).toMatchObject(CLEAN);
  expect(forms.slice(1)).toMatchObject(Array(3).fill({ refresh_token }));
});

test("a token as long as a JWT is masked whole, also where a stream cuts it", () => {
  const token = `eyJ${"abc.DEF-123_".repeat(200)}`;
  const others = { revision: () => 0, find: () => ({ values: [], phrases: [], fields: [], tokens: [token] }) };
  const secrets = new Secrets({}, [], [], others);
  expect(secrets.encode({ type: "rail.blocked", rule: `${token} ${token}.` }).event.rule).toBe("[secret] [secret].");
  expect(secrets.maskSoFar(`${token}, ${token.slice(0, 900)}`)).toEqual({
    safe: "[secret], ",
    held: token.slice(0, 900),
  });
});

test("a token that cannot be renewed is warned of, and one 401 does not erase it", async () => {
  const { status, read } = await setUpService(() => ({ access_token: "first-token", expires_in: 3600 }));
  expect(status.note).toContain("offline_access");
  expect(await read("other")).toMatchObject(waitsBecause("gave none to renew it with"));
  expect(await read("first-token")).toMatchObject(CLEAN);
});

const SLOT = { ref: "crm", allowed_hosts: ["crm.example.com"] };
const BY_CLIENT = { token_url: "https://login.example.com/token", client_id: "app", client_secret_env: "APP_SECRET" };

test.each([
  [[{ auth_scheme: "query" }], "param_name and auth_scheme: query go together"],
  [[{}, { ref: "other" }], 'The slots "crm" and "other" are both sent in the header authorization'],
  [[{ oauth: true, env: "KEY" }], "not from a variable"],
  [[{ oauth: { ...BY_CLIENT, token_url: "http://login.example.com" } }], "is plain http"],
  [[{ oauth: { ...BY_CLIENT, client_secret_env: undefined } }], "signs in by its own secret"],
  [[{ oauth: { ...BY_CLIENT, client_id: undefined } }], "The client has no id"],
  [[{ oauth: { ...BY_CLIENT, client_secret_env: "OPENAI_API_KEY" } }], "which no slot may name"],
  [[{ oauth: { ...BY_CLIENT, authorize_params: { state: "x" } } }], "Dept sets the parameter state itself"],
  [[{ oauth: { ...BY_CLIENT, client_secret_env: "SHOP_KEY" } }], "SHOP_KEY is bound to different hosts"],
])("the slots %j are refused: %s", async (slots, message) => {
  const credential_slots = slots.map((slot) => ({ ...SLOT, ...slot }));
  const action = { type: "http", url: "https://crm.example.com", auth_ref: credential_slots.map(({ ref }) => ref) };
  const shop = {
    system_prompt: "Sell.",
    credential_slots: [{ ref: "shop", env: "SHOP_KEY", allowed_hosts: ["shop.example.com"] }],
  };
  const dir = makeFolder({
    "agents/a.yaml": { system_prompt: "Help.", tools: [{ name: "t", action }], credential_slots },
    "agents/shop.yaml": shop,
  });
  const folder = await openFolder(dir, () => {});
  expect(folder.catalog.problems).toContainEqual(
    expect.objectContaining({ file: "agents/a.yaml", message: expect.stringContaining(message) }),
  );
  await folder.close();
});
