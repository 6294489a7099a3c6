import { expect, onTestFinished, test, vi } from "vitest";
import { gate, never, sendJson, until } from "../rig/server.ts";
import { contentsOf } from "../rig/store.ts";
import { openOperator, setUpCrm, signIn } from "./crm.ts";
import { CLIENT_ENV } from "./provider.ts";

const CLEAN = { status: "completed", degraded: false };
const byClient = ({ url }) => ({ token_url: `${url}/token`, scopes: ["read"] });

async function setUpSignedIn(options) {
  const rig = await setUpCrm(options);
  await signIn(rig);
  return rig;
}

function moveClock(minutes) {
  vi.useFakeTimers({ toFake: ["Date"], now: Date.now() + minutes * 60_000, shouldAdvanceTime: true });
  onTestFinished(() => vi.useRealTimers());
}

test("client credentials get one token for many runs, and neither it nor the client's secret is stored in the clear", async () => {
  const rig = await setUpCrm({ oauth: byClient });
  for (const request of ["Do read", "Do write"]) expect((await rig.run(request)).result).toMatchObject(CLEAN);

  expect(rig.provider.requests).toMatchObject([{ grant_type: "client_credentials", scope: "read" }]);
  expect(rig.told()).toContain('"Bearer [secret]"');
  await rig.run(`Do read, and keep ${CLIENT_ENV.APP_WORD}`);
  const stored = await contentsOf(rig);
  for (const secret of [...rig.provider.issued, CLIENT_ENV.APP_WORD]) expect(stored).not.toContain(secret);
});

test("a token is not used once the slot's variable names another client", async () => {
  const rig = await setUpCrm({ oauth: byClient });
  expect((await rig.run("Do read")).result).toMatchObject(CLEAN);

  const { runs } = await openOperator(rig, { ...CLIENT_ENV, APP_ID: "another-app" });
  const result = await (await runs.start("a", "Do read", {})).result();
  expect(result).toMatchObject({ degraded: true, gaps: [{ code: "unauthorized" }] });
  expect(rig.done).toHaveLength(1);
});

test("a client whose secret is wrong degrades its run, with the service's words", async () => {
  const rig = await setUpCrm({ oauth: byClient, env: { ...CLIENT_ENV, APP_WORD: "wrong-secret" } });
  const { result } = await rig.run("Do read");

  expect(result).toMatchObject({ degraded: true, gaps: [{ code: "unauthorized" }], pending: [] });
  expect(rig.told()).toMatch(/not sent: .* gave no token \(invalid_client/);
  expect(rig.tools.requests).toEqual([]);
});

test("SV5: a write whose token is answered 401 is sent again with a new one, and every token stays masked", async () => {
  const rig = await setUpSignedIn();
  await rig.provider.expire();
  expect((await rig.run("Do write")).result).toMatchObject(CLEAN);
  expect([rig.tools.requests.length, rig.done.length, rig.provider.refreshes().length]).toEqual([2, 1, 1]);

  expect(rig.provider.issued).toHaveLength(4);
  await rig.run(`Do read. ${rig.provider.issued.join(" ")}`);
  const seen = (await contentsOf(rig)) + JSON.stringify(rig.model.requests);
  for (const token of rig.provider.issued) expect(seen).not.toContain(token);
});

test("a token is renewed before it expires, and is still used when that fails", async () => {
  const rig = await setUpSignedIn();
  moveClock(59.2);
  rig.provider.hooks.before = (ctx) => Object.assign(ctx, { status: 503 });
  expect((await rig.run("Do read")).result).toMatchObject(CLEAN);
  rig.provider.hooks.before = undefined;
  expect((await rig.run("Do read")).result).toMatchObject(CLEAN);

  const [first, , second] = rig.provider.issued;
  expect(rig.tools.requests.map(({ headers }) => headers.authorization)).toEqual([
    `Bearer ${first}`,
    `Bearer ${second}`,
  ]);
});

test("a service that refuses a new token too is not asked for ever", async () => {
  const rig = await setUpSignedIn();
  rig.provider.hooks.api = (_request, response) => sendJson(response, {}, 401);
  expect((await rig.run("Do read")).result).toMatchObject({ degraded: true, gaps: [{ code: "unauthorized" }] });
  expect(rig.tools.requests).toHaveLength(2);
});

test.each([
  ["a 500", { status: 500, body: { error: "invalid_grant" } }],
  ["a proxy's page", { status: 403, body: "<h1>Blocked</h1>" }],
  ["a passing fault", { status: 400, body: { error: "temporarily_unavailable" } }],
])("SV6: a renewal that meets %s erases nothing", async (_what, answer) => {
  const rig = await setUpSignedIn();
  await rig.provider.expire();
  rig.provider.hooks.before = (ctx) => Object.assign(ctx, answer);
  expect((await rig.run("Do write")).result).toMatchObject({ status: "completed", degraded: true, pending: [] });

  rig.provider.hooks.before = undefined;
  expect((await rig.run("Do write")).result).toMatchObject(CLEAN);
  expect(rig.done).toHaveLength(1);
});

test("SV6: five processes that are refused at the same moment renew the token once", async () => {
  const rig = await setUpSignedIn();
  await rig.provider.expire();
  const allHere = gate();
  rig.provider.hooks.api = () => (rig.tools.requests.length === 5 ? allHere.open() : allHere);
  const runs = await Promise.all([1, 2, 3, 4, 5].map(() => rig.cli("run", "a", "Do write", "--json")));

  expect(runs.map(({ json }) => json)).toMatchObject(Array(5).fill(CLEAN));
  expect(rig.done).toHaveLength(5);
  expect(rig.provider.refreshes()).toMatchObject([{ status: 200 }]);
  await rig.provider.expire();
  expect((await rig.run("Do read")).result).toMatchObject(CLEAN);
});

test.each([
  ["before", "completed"],
  ["after", "waiting"],
])(
  "SV6: a kill %s the service rotates the token leaves the run %s, and its write is sent once",
  async (hook, status) => {
    const rig = await setUpCrm();
    rig.provider.hooks.after = ({ body }) => void Object.assign(body, { expires_in: 0.001 });
    await signIn(rig);
    const reached = gate();
    rig.provider.hooks.after = undefined;
    rig.provider.hooks[hook] = () => reached.open() ?? never;
    const process = rig.start("run", "a", "Do write");
    await reached;
    await process.kill();
    rig.provider.hooks[hook] = undefined;

    const dept = await rig.open();
    const [{ run_id }] = await dept.runs();
    const result = await (await dept.resume(run_id)).result();
    expect(result.status).toBe(status);
    if (status === "waiting") {
      expect(result.pending).toMatchObject([{ kind: "sign_in", rule: expect.stringContaining("invalid_grant") }]);
      expect(await signIn(rig)).toMatchObject([CLEAN]);
    }
    expect(rig.tools.requests).toHaveLength(1);
    expect(rig.done).toHaveLength(1);
  },
);

test("a run that is canceled in the middle of a renewal still stores the new tokens", async () => {
  const rig = await setUpSignedIn();
  await rig.provider.expire();
  const answer = gate();
  rig.provider.hooks.after = () => answer;
  const dept = await rig.open();
  const run = await dept.run("a", "Do read");
  await until(() => rig.provider.refreshes().length > 0);
  await run.cancel();
  const closed = dept.close();
  answer.open();
  await closed;

  expect((await rig.run("Do read")).result).toMatchObject(CLEAN);
  expect(rig.provider.refreshes()).toHaveLength(1);
});

test("a sign-in serves only the terms that it was made on, and only under its own key", async () => {
  const rig = await setUpSignedIn();
  const elsewhere = await openOperator(rig, { ...CLIENT_ENV, DEPT_SECRET_KEY: "another-key" });
  expect(await elsewhere.signIns.list()).toMatchObject([
    { status: "needs_sign_in", note: expect.stringContaining("DEPT_SECRET_KEY") },
  ]);

  for (const change of [{ token_url: `${rig.tools.url}/token` }, { scopes: ["openid"] }]) {
    rig.changeSlot(change);
    expect((await rig.run("Do read")).result.pending).toMatchObject([{ kind: "sign_in" }]);
  }
  expect(rig.tools.requests).toEqual([]);
  rig.changeSlot({ redirect_uri: "http://127.0.0.1:8976/callback" });
  expect((await rig.run("Do read")).result).toMatchObject(CLEAN);
});
