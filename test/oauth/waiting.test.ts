import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { openFolder, runTests } from "../../src/service/folder.ts";
import { startCli } from "../rig/cli.ts";
import { call } from "../rig/model-server.ts";
import { makeFolder, membersOf, writeFiles } from "../rig/project.ts";
import { startServer } from "../rig/serve.ts";
import { sendJson, until } from "../rig/server.ts";
import { openOperator, REDIRECT_URI, setUpCrm, signIn } from "./crm.ts";
import { CLIENT_ENV, visit } from "./provider.ts";

const CLEAN = { status: "completed", degraded: false };
const WAITING = { status: "waiting", pending: [{ kind: "sign_in", sign_in: { agent: "a", slot: "crm" } }] };

test("SV5: every run that waits for a slot goes on after one `dept connect`, in another process", async () => {
  const rig = await setUpCrm();
  for (const request of ["Do read", "Do write"]) expect((await rig.run(request)).result).toMatchObject(WAITING);
  expect(rig.tools.requests).toEqual([]);

  expect((await rig.cli("pending")).stdout).toMatch(/a needs a sign-in for the slot crm.*dept connect a crm/s);
  const connect = rig.start("connect", "a", "crm");
  const back = await visit(await until(() => /^(http\S+)\n/.exec(connect.output.stdout)?.[1]));
  expect((await fetch(new URL("?code=stolen&state=guessed", back))).status).toBe(404);
  expect(await (await fetch(back)).text()).toContain("You have signed in");
  const { code, stdout } = await connect.done;
  expect(code).toBe(0);
  expect(stdout.match(/^run_\w+: completed$/gm)).toHaveLength(2);
  expect(rig.done).toHaveLength(2);
});

test("over SSH, the address that the browser could not load is pasted", async () => {
  const rig = await setUpCrm();
  const connect = startCli(rig.dir, ["connect", "a", "crm", "--json"], { env: CLIENT_ENV, keepsInput: true });
  const back = await visit(await until(() => /^(http\S+)\n/m.exec(connect.output.stderr)?.[1]));
  connect.child.stdin.write(`nonsense\n ${back} \r\n`);
  const { code, json, stderr } = await connect.done;
  expect([code, json.status]).toEqual([0, "signed_in"]);
  expect(stderr).toContain("Paste the whole address");
});

test("a write that meets a revoked grant is approved once, counts once towards its cap, and is made once", async () => {
  const rig = await setUpCrm({
    write: {
      approval: "human",
      max_amount: 5,
      input_schema: { type: "object", properties: { amount: { type: "number" } } },
    },
  });
  await signIn(rig);
  const { dept, result } = await rig.run("Do write");
  await rig.provider.revoke();
  expect(await (await dept.approve(result.pending[0].id)).result()).toMatchObject(WAITING);
  expect(await (await dept.resume(result.run_id)).result()).toMatchObject(WAITING);

  expect(await signIn(rig)).toMatchObject([{ ...CLEAN, pending: [] }]);
  expect(rig.done).toHaveLength(1);
});

test("a workflow's tool step waits for a sign-in too, and is made once", async () => {
  const steps = [{ id: "post", member: "a", tool: "write" }];
  const rig = await setUpCrm({ team: { members: membersOf(["a", "b"]), orchestration: { mode: "workflow", steps } } });
  await signIn(rig);
  await rig.provider.revoke();
  expect((await rig.run()).result).toMatchObject(WAITING);
  expect(await signIn(rig)).toMatchObject([{ ...CLEAN, output: { got: "Bearer [secret]" } }]);
  expect([rig.done.length, rig.model.requests.length]).toEqual([1, 0]);
});

test("a cancel while a refused write waits leaves no outcome in doubt", async () => {
  const rig = await setUpCrm();
  await signIn(rig);
  await rig.provider.revoke();
  const { run, result } = await rig.run("Do write");
  expect(result).toMatchObject(WAITING);
  expect(await run.cancel()).toMatchObject({ status: "canceled", pending: [] });
});

test("a wait uses up none of an idempotent write's tries", async () => {
  const rig = await setUpCrm({ write: { annotations: { idempotentHint: true } } });
  await signIn(rig);
  await rig.provider.revoke();
  await rig.run("Do write");
  rig.provider.hooks.api = (_request, response) => rig.tools.requests.length < 4 && sendJson(response, {}, 429);
  expect(await signIn(rig)).toMatchObject([CLEAN]);
});

test("a write whose first try is in doubt stays so when its sign-in is declined", async () => {
  const rig = await setUpCrm({ write: { annotations: { idempotentHint: true } } });
  await signIn(rig);
  rig.provider.hooks.api = async (_request, response) => {
    if (rig.tools.requests.length === 1) await rig.provider.revoke().then(() => response.destroy());
  };
  const { dept, result } = await rig.run("Do write");
  expect(result).toMatchObject(WAITING);
  expect((await (await dept.deny(result.pending[0].id)).result()).pending).toMatchObject([{ kind: "outcome_unknown" }]);
});

test("a declined sign-in is told to the model and degrades the run, and nothing else settles one", async () => {
  const rig = await setUpCrm();
  const { dept, result } = await rig.run("Do write");
  const [{ id }] = result.pending;
  await expect(dept.approve(id)).rejects.toThrow(/is a sign-in.\nSettle it with `dept connect` or `dept deny`/);

  expect(await (await dept.deny(id, "Not today")).result()).toMatchObject({
    degraded: true,
    gaps: [{ code: "unauthorized" }],
  });
  expect(rig.told()).toMatch(/not made.*declined: Not today/);
  expect(rig.tools.requests).toEqual([]);
});

test("a run whose slot has changed is told to move to the files, and a fork uses the same sign-in", async () => {
  const rig = await setUpCrm({ write: { approval: "human" } });
  const { dept, result } = await rig.run("Do write");
  rig.changeSlot({ scopes: ["openid", "offline_access", "read"] });
  const waiting = await (await dept.approve(result.pending[0].id)).result();
  expect(waiting.pending[0].rule).toContain("--repin");
  expect(await signIn(rig)).toEqual([]);
  expect(await (await dept.resume(result.run_id, { repin: true })).result()).toMatchObject({ ...CLEAN, pending: [] });

  const read = await rig.run("Do read");
  expect(await (await read.dept.fork(read.run.id, "a")).result()).toMatchObject(CLEAN);
  expect(rig.done).toHaveLength(3);
});

test("a sign-in after the slot was mended names the run that still waits, and moving that run closes its pending", async () => {
  const replies = {
    a: ({ results }) => [call("read", { amount: 5 }), call("write", { amount: 5 }), "Done"][results.length],
  };
  const rig = await setUpCrm({ write: { approval: "human" }, replies });
  const { dept, result } = await rig.run("Go");
  rig.changeSlot({ scopes: ["openid", "offline_access", "read"] });
  const { signIns } = await openOperator(rig);
  const { url } = await signIns.begin("a", "crm", REDIRECT_URI);

  const { note, runs } = await signIns.finish((await visit(url)).search);
  expect(runs).toEqual([]);
  expect(note).toContain(`dept resume ${result.run_id} --repin`);
  const moved = await (await dept.resume(result.run_id, { repin: true })).result();
  expect(moved.pending.map(({ kind }) => kind)).toEqual(["approval"]);
  expect((await signIns.get("a", "crm")).note).toBeUndefined();
});

test("through the API a caller only waits, and only the admin who began a sign-in finishes it, once", async () => {
  const rig = await setUpCrm();
  const server = await startServer(rig, { env: CLIENT_ENV });
  const token = await server.admit("a");
  const chat = { model: "a", messages: [{ role: "user", content: "Do read" }] };
  const reply = await (await server.send("POST", "/v1/chat/completions", { token, body: chat })).json();
  expect(reply.choices[0].message.content).toContain("waits for a person to sign in");
  const [pending] = (await server.api("GET", "/pendings", { token })).body.pending;
  expect(pending).toEqual({
    id: pending.id,
    run_id: pending.run_id,
    kind: "sign_in",
    member: "a",
    may_decide: false,
    why_not: "It is for someone else.",
  });
  expect((await server.api("POST", `/pendings/${pending.id}/deny`, { token, body: {} })).status).toBe(403);

  const begin = async () => visit((await server.api("POST", "/sign-ins/a/crm", { body: {} })).body.url);
  const finish = ({ search }, as) => server.api("POST", "/sign-ins", { token: as, body: { query: search } });
  expect((await finish(await begin(), await server.tokenFor("admin", "other"))).status).toBe(409);
  const back = await begin();
  expect(back.href).toContain(`${server.url}/oauth/callback?`);
  expect((await finish(back)).body).toMatchObject({ status: "signed_in", runs: [pending.run_id] });
  expect((await finish(back)).status).toBe(409);
  await until(async () => (await server.api("GET", `/runs/${pending.run_id}`)).body.status === "completed");

  expect((await server.api("DELETE", "/sign-ins/a/crm")).status).toBe(204);
  expect((await server.api("GET", "/sign-ins")).body.sign_ins).toMatchObject([{ status: "needs_sign_in" }]);
});

test.each([
  ["is a refusal", { code: "", error: "access_denied" }, /did not allow the sign-in \(access_denied\)/],
  ["names another issuer", { iss: "https://other.example.com" }, /does not come from/],
  ["has a wrong code", { code: "wrong" }, /invalid_grant/],
])("an answer that %s leaves the earlier sign-in as it was", async (_what, changes, message) => {
  const rig = await setUpCrm();
  await signIn(rig);
  const { signIns } = await openOperator(rig);
  const { searchParams } = await visit((await signIns.begin("a", "crm", REDIRECT_URI)).url);
  await expect(
    signIns.finish(String(new URLSearchParams({ ...Object.fromEntries(searchParams), ...changes }))),
  ).rejects.toThrow(message);
  expect((await rig.run("Do read")).result).toMatchObject(CLEAN);
});

test("`dept check` and `dept secret list` say what is not signed in, and a test needs no sign-in", async () => {
  const rig = await setUpCrm({ files: { ".env": "APP_ID=app" } });
  const folder = await openFolder(rig.dir, () => {});
  const { problems, teams } = await folder.check();
  expect(problems.map(({ remedy }) => remedy)).toContain("Run `dept connect a crm`.");
  expect(teams[0]).toMatchObject({
    missing_keys: ["APP_WORD"],
    access: [{ hosts: [rig.tools.host, rig.provider.host] }],
  });
  expect(teams[0].access[0].other).toEqual([
    expect.stringMatching(/by a person's sign-in at .* \(openid, offline_access\)/),
  ]);
  expect(await folder.listSlots()).toMatchObject([{ source: "needs_sign_in" }]);
  await signIn(rig);
  expect(await folder.listSlots()).toMatchObject([{ source: "signed_in" }]);
  await folder.close();

  const replies = { a: [{ calls: [{ tool: "write" }] }, "Done"] };
  writeFiles(rig.dir, {
    "tests/a.yaml": { run: "a", tests: [{ name: "writes", input: "Go", replies, tools: { write: "ok" } }] },
  });
  for await (const result of runTests(rig.dir, [])) expect(result).toMatchObject({ passed: true });
  expect.assertions(6);
});

test("an evaluation leaves a case that needs a sign-in unjudged, and nothing in the inbox", async () => {
  const rig = await setUpCrm({ files: { "cases.csv": "input,contains\nDo read,Done\n" } });
  const { stdout } = await rig.cli("eval", "a", join(rig.dir, "cases.csv"));
  expect(stdout).toContain("dept connect a crm");
  expect(await (await rig.open()).pending()).toEqual([]);
});

test("sign-ins go with a move, and never with a copy", async () => {
  const rig = await setUpCrm();
  await signIn(rig);
  const folder = await openFolder(rig.dir, () => {});
  const exportRows = async (isMove) => {
    const file = join(makeFolder(), "export");
    await folder.exportToFile(file, isMove);
    return readFileSync(file, "utf8").match(/"type":"sign_in"/g)?.length ?? 0;
  };
  expect([await exportRows(false), await exportRows(true)]).toEqual([0, 1]);
  expect(await folder.listSlots()).toMatchObject([{ source: "needs_sign_in" }]);
  await folder.close();
});
