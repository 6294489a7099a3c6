import { once } from "node:events";
import { cpSync, existsSync, readdirSync, readFileSync, rmSync, statSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { openWorker } from "../../src/engine/open.ts";
import { loadSecrets } from "../../src/engine/stored-secrets.ts";
import { createDept } from "../../src/library/dept.ts";
import { openFolder } from "../../src/service/folder.ts";
import { Service } from "../../src/service/service.ts";
import { openStore, peekAtSecrets } from "../../src/store/open.ts";
import { runCli } from "../rig/cli.ts";
import { call } from "../rig/model-server.ts";
import { makeFolder, pipeline, setUp } from "../rig/project.ts";
import { startServer } from "../rig/serve.ts";
import { until } from "../rig/server.ts";
import { contentsOf, newStoreAddress, ON_SQLITE } from "../rig/store.ts";

const agentWith = (tools, slot) => ({
  tools: [tools.tool("echo", { repeatable: true, action: { auth_ref: "shop" } })],
  credential_slots: [{ ref: "shop", allowed_hosts: [tools.host], ...slot }],
});

const KEY = { DEPT_SECRET_KEY: "a dummy key for all" };
const setSecret = (folder, agent, value) => folder.setSecret(folder.findSlot(agent, "shop"), value);
const sourcesIn = async (folder) => (await folder.listSlots()).map(({ source }) => source);

/** What the commands work on, in this process. */
async function folderOf(dir, env = {}) {
  const warnings = [];
  const folder = await openFolder(dir, (text) => warnings.push(text), env);
  onTestFinished(() => folder.close());
  return { ...folder, warnings };
}

/** The project's definitions on another machine, which shares only the store. */
function elsewhere(rig, env) {
  const dir = makeFolder();
  cpSync(rig.dir, dir, { recursive: true, filter: (path) => !path.includes(".dept") });
  return { dir, env: { ...env, DEPT_STORE: rig.store ?? join(rig.dir, ON_SQLITE.store) } };
}

async function twoAgents(slot, env) {
  const beforeEcho = [];
  const rig = await setUp({
    team: pipeline(["ann", "bob"]),
    agents: (tools) => ({ ann: agentWith(tools, slot), bob: agentWith(tools, slot) }),
    handlers: {
      echo: async ({ headers }) => {
        await beforeEcho.shift()?.();
        return headers.authorization;
      },
    },
    replies: { ann: [call("echo"), "Done"], bob: [call("echo"), "Done"] },
    env,
  });
  const set = (agent, input, ...more) => runCli(rig.dir, ["secret", "set", agent, "shop", ...more], { input, env });
  return { ...rig, set, beforeEcho, sent: () => rig.tools.requests.map(({ headers }) => headers.authorization) };
}

test("two agents hold different keys for one service, and no value is shown or stored in the clear", async () => {
  const rig = await twoAgents();
  expect((await rig.cli("run", "team", "Go")).stderr).toContain("Run `dept secret set ann shop`.");
  const outputs = [await rig.set("ann", "dummy-key-of-ann\r\n"), await rig.set("bob", "\ufeffdummy-key-of-bob")];
  outputs.push(await rig.cli("run", "team", "Go"), await rig.cli("secret", "list"), await rig.cli("check", "team"));

  expect(outputs.map(({ code }) => code)).toEqual([0, 0, 0, 0, 0]);
  expect(rig.sent()).toEqual(["Bearer dummy-key-of-ann", "Bearer dummy-key-of-bob"]);
  const paths = readdirSync(rig.dir, { recursive: true }).map((file) => join(rig.dir, file));
  const files = paths.filter((path) => statSync(path).isFile()).map((path) => readFileSync(path, "latin1"));
  expect(
    JSON.stringify([outputs, files, await contentsOf(rig), rig.model.requests.map(({ raw }) => raw)]),
  ).not.toContain("dummy-key");
});

test("a stored key comes before the variable, until it is removed", async () => {
  const rig = await twoAgents({ env: "SHOP_TOKEN" }, { SHOP_TOKEN: "dummy-shared" });
  await setSecret(await folderOf(rig.dir), "bob", "dummy-own");
  const { slots } = (await rig.cli("secret", "list", "--json")).json;
  expect(slots.map(({ source }) => source)).toEqual(["variable", "stored"]);
  await rig.run();
  await rig.cli("secret", "remove", "bob", "shop");
  await rig.run();
  expect(rig.sent()).toEqual(["Bearer dummy-shared", "Bearer dummy-own", "Bearer dummy-shared", "Bearer dummy-shared"]);
});

test("a stored key does not follow its slot to other hosts", async () => {
  const rig = await twoAgents();
  await setSecret(await folderOf(rig.dir), "ann", "dummy-key");
  rig.redefine({ agents: (tools) => ({ ann: agentWith(tools, { allowed_hosts: [tools.host, "other.example"] }) }) });
  await expect(rig.run("Go", { name: "ann" })).rejects.toThrow("ann/shop is not set");
  expect(rig.sent()).toEqual([]);
});

test("a value given as an argument, or an empty one, is refused and not repeated", async () => {
  const rig = await twoAgents();
  const asArgument = await rig.set("ann", "", "dummy-key");
  const asSlot = await rig.cli("secret", "set", "ann", "dummy-key");
  expect([asArgument.code, asSlot.code, (await rig.set("ann", " \n")).code]).toEqual([2, 2, 2]);
  expect(asSlot.stderr).toContain("Its slots: shop.");
  expect(asArgument.stderr + asSlot.stderr).not.toContain("dummy-key");
});

test("a running server takes up a key that is stored meanwhile", async () => {
  const rig = await twoAgents();
  const server = await startServer(rig);
  const keys = async () => (await server.api("GET", "/agents/ann")).body.report.access[0].keys;
  expect(await keys()).toEqual([{ env: "ann/shop", set: false }]);
  await setSecret(await folderOf(rig.dir), "ann", "dummy-key");
  expect(await keys()).toEqual([{ env: "ann/shop", set: true }]);
  await until(() => server.logs.some(({ msg }) => msg === "files reloaded"));
  await server.api("POST", "/runs?wait=true", { body: { name: "ann", input: "Go" } });
  expect(rig.sent()).toEqual(["Bearer dummy-key"]);
});

test("git ignores a key that is stored before any run", async () => {
  const rig = await twoAgents();
  await setSecret(await folderOf(rig.dir), "ann", "dummy-key");
  expect(readFileSync(join(rig.dir, ".dept/.gitignore"), "utf8")).toBe("*\n");
});

test("a process on another disk needs only the store and the key, follows each change, and masks it", async () => {
  const rig = await twoAgents(undefined, KEY);
  const { dir, env } = elsewhere(rig, KEY);
  const dept = await rig.open({ dir, env });
  const folder = await folderOf(rig.dir, KEY);
  for (const value of ["dummy-first", "dummy-second"]) {
    await setSecret(folder, "ann", value);
    await (await dept.run("ann", "Go")).result();
  }
  await folder.removeSecret("ann", "shop");

  await expect(dept.run("ann", "Go")).rejects.toThrow("ann/shop is not set");
  expect(rig.sent()).toEqual(["Bearer dummy-first", "Bearer dummy-second"]);
  expect(rig.model.requests.at(-1).results).toEqual(['"Bearer [secret]"']);
  expect(existsSync(join(dir, ".dept"))).toBe(false);
});

test("a run at work sends a secret that is replaced meanwhile", async () => {
  const rig = await twoAgents();
  const folder = await folderOf(rig.dir);
  await setSecret(folder, "ann", "dummy-first");
  await setSecret(folder, "bob", "dummy-first");
  const worker = await openWorker({ dir: rig.dir, env: {} });
  onTestFinished(() => worker.close());
  rig.beforeEcho.push(() => setSecret(folder, "bob", "dummy-second").then(() => worker.refresh()));
  await (await createDept(new Service(worker)).run("team", "Go")).result();

  expect(rig.sent()).toEqual(["Bearer dummy-first", "Bearer dummy-second"]);
  expect(await contentsOf(rig)).not.toContain("dummy-");
});

test.each([{ DEPT_SECRET_KEY: "another dummy key" }, {}])(
  "with the key %j, a process says that it is not the secret's, and never sends the variable instead",
  async (key) => {
    const rig = await twoAgents({ env: "SHOP_TOKEN" });
    await setSecret(await folderOf(rig.dir, KEY), "ann", "dummy-own");
    const env = { SHOP_TOKEN: "dummy-shared", ...key };
    const folder = await folderOf(rig.dir, env);
    const said = /ann\/shop \(stored under another key\) is unreadable here/;

    await expect((await rig.open({ env })).run("ann", "Go")).rejects.toThrow(/another key.*\nSet DEPT_SECRET_KEY/);
    expect((await folder.check("ann")).problems).toMatchObject([{ message: expect.stringMatching(said) }]);
    expect(await sourcesIn(folder)).toEqual(["unreadable", "variable"]);
    expect(existsSync(join(rig.dir, ".dept/secret.key"))).toBe(false);
    await setSecret(folder, "bob", "dummy-other");
    expect(folder.warnings).toEqual([expect.stringContaining("also has 1 secret under another key")]);
  },
);

test("a store in memory has the secrets of the project's own file", async () => {
  const rig = await twoAgents();
  rig.redefine({ project: ON_SQLITE });
  const dept = await rig.open({ store: ":memory:" });
  await setSecret(await folderOf(rig.dir), "ann", "dummy-key");
  await (await dept.run("ann", "Go")).result();

  expect(rig.sent()).toEqual(["Bearer dummy-key"]);
  await expect(setSecret(await folderOf(rig.dir, { DEPT_STORE: ":memory:" }), "ann", "x")).rejects.toThrow(
    "would forget",
  );
});

test("`dept check` and `dept secret list` make no store, and the check goes on when the database is down", async () => {
  const rig = await twoAgents();
  const store = await newStoreAddress({ isEmpty: true });
  const folder = await folderOf(rig.dir, { DEPT_STORE: store });
  expect([(await folder.check("ann")).ok, await sourcesIn(folder)]).toEqual([true, ["missing", "missing"]]);
  expect([await peekAtSecrets(rig.dir, store), existsSync(join(rig.dir, ".dept"))]).toEqual([undefined, false]);

  const server = createServer((socket) => socket.destroy()).listen(0, "127.0.0.1");
  onTestFinished(() => void server.close());
  await once(server, "listening");
  const down = await folderOf(rig.dir, { DEPT_STORE: `postgres://dept@127.0.0.1:${server.address().port}/dept` });
  expect(await down.check("ann")).toMatchObject({
    ok: true,
    teams: [{ name: "ann" }],
    problems: [
      { severity: "warning", message: expect.stringContaining("Stored secrets, sign-ins and grants were not checked") },
    ],
  });
  await expect(down.listSlots()).rejects.toThrow("cannot be used");
});

test("an export carries them sealed, an import keeps the newer, and pruning leaves them", async () => {
  const rig = await twoAgents(undefined, KEY);
  const env = { ...KEY, DEPT_STORE: (await newStoreAddress()) ?? "other.db" };
  const [source, target] = [await folderOf(rig.dir, KEY), await folderOf(rig.dir, env)];
  await setSecret(target, "ann", "dummy-stale");
  for (const agent of ["bob", "ann"]) await setSecret(source, agent, `dummy-of-${agent}`);
  await source.prune({ olderThanMs: 0 });
  const file = join(rig.dir, "copy.jsonl");
  await source.exportToFile(file, false);
  await setSecret(target, "bob", "dummy-newer");
  await target.import(file);
  await (await (await rig.open({ env })).run("team", "Go")).result();

  expect(rig.sent()).toEqual(["Bearer dummy-of-ann", "Bearer dummy-newer"]);
  expect(readFileSync(file, "utf8")).not.toContain("dummy-");
});

describe("the files in which format 1 kept secrets", () => {
  // `dept secret set` of release e9535c2 wrote them, under this key.
  const env = { DEPT_SECRET_KEY: "dummy-seal-of-the-release" };
  const BOTH = ["Bearer dummy-released-key-of-ann", "Bearer dummy-released-key-of-bob"];
  const addFiles = (dir) => cpSync("test/formats/1/secrets", join(dir, ".dept/secrets"), { recursive: true });

  async function released() {
    const rig = await twoAgents({ allowed_hosts: ["127.0.0.1"] }, env);
    addFiles(rig.dir);
    return rig;
  }

  test("are seen before there is a store, and reach it when several processes start at once", async () => {
    const rig = await released();
    expect(await sourcesIn(await folderOf(rig.dir, env))).toEqual(["stored", "stored"]);
    const starts = await Promise.all([rig.cli("runs"), rig.cli("runs")]);
    rmSync(join(rig.dir, ".dept/secrets"), { recursive: true });
    await rig.run();

    expect([starts.map(({ code }) => code), rig.sent()]).toEqual([[0, 0], BOTH]);
  });

  test("survive a start that was cut short, one with the wrong key, and one on a store that is thrown away", async () => {
    const rig = await released();
    const store = await openStore(rig.dir, rig.store);
    const dieMidway = (rows) =>
      store.secrets.addMissing(rows.slice(0, 1)).then(() => Promise.reject(new Error("Killed")));
    await expect(loadSecrets(rig.dir, { ...store.secrets, addMissing: dieMidway })).rejects.toThrow("Killed");
    await store.close();
    await (await rig.open({ store: join(makeFolder(), "once.db") })).close();
    await (await rig.open({ env: { DEPT_SECRET_KEY: "another dummy key" } })).close();
    await rig.run();

    expect(rig.sent()).toEqual(BOTH);
  });

  test("go when their secret is replaced or removed, and another machine's copy brings nothing back", async () => {
    const rig = await released();
    const folder = await folderOf(rig.dir, env);
    await setSecret(folder, "ann", "dummy-new");
    await folder.removeSecret("bob", "shop");
    expect(readdirSync(join(rig.dir, ".dept/secrets"))).toEqual([]);

    const other = elsewhere(rig, env);
    addFiles(other.dir);
    const dept = await rig.open(other);
    await (await dept.run("ann", "Go")).result();
    await expect(dept.run("bob", "Go")).rejects.toThrow("bob/shop is not set");
    expect(rig.sent()).toEqual(["Bearer dummy-new"]);
  });
});
