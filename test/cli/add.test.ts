import { existsSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { peekAtSecrets } from "../../src/store/open.ts";
import { runCli } from "../rig/cli.ts";
import { call } from "../rig/model-server.ts";
import { makeFolder, pipeline, setUp, writeFiles } from "../rig/project.ts";
import { startServer } from "../rig/serve.ts";
import { addTo, BILLING, contentsOf, makeProject, manifestIn, markdown, REFUND } from "./add-sources.ts";
import { inTerminal, KEY } from "./terminal.ts";

test("with no terminal it shows what the agent wants, and adds it only with --yes", async () => {
  const [dir, source] = [makeProject(), makeFolder({ "billing.yaml": BILLING })];
  const before = contentsOf(dir);
  const { code, stdout, stderr } = await runCli(dir, ["add", source], { env: { SHOP_TOKEN: "the-shop-secret" } });
  expect(stdout).toMatch(/Hosts +shop.example.com\n.*Keys +SHOP_TOKEN.*\n.*Writes +refund \(POST .*after approval/);
  expect(stdout).toContain("SHOP_TOKEN is already set here, and would go to shop.example.com");
  expect([code, stderr, contentsOf(dir)]).toEqual([2, expect.stringContaining("--yes"), before]);
  expect((await runCli(dir, ["add", source, "--yes", "--json"])).json).toMatchObject({ written: true });

  writeFiles(source, { "billing.yaml": { ...BILLING, tools: [{ ...REFUND, approval: "none" }] } });
  expect(await runCli(dir, ["add", source, "--yes", "--json"])).toMatchObject({
    code: 2,
    json: { written: false, error: { code: "conflict" }, agents: [{ widens: ["drops the approval of refund"] }] },
  });
  await runCli(dir, ["add", source, "--yes", "--allow-wider"]);
  expect(manifestIn(dir, "billing").tools[0].approval).toBe("none");
});

test("a person picks from many agents and confirms; a script must name them, and what it adds runs", async () => {
  const rig = await setUp({ replies: { two: "A scripted hello." } });
  rmSync(join(rig.dir, "agents"), { recursive: true });
  const source = makeFolder({ "one.md": markdown("one"), "two.md": markdown("two") });
  expect((await rig.cli("add", source, "--yes")).stderr).toMatch(/2 agents: one, two.\n.*--all/);
  const terminal = inTerminal(rig.dir, ["add", source]);
  await terminal.answer("Which agents?", KEY.down, " ", KEY.enter);
  await terminal.answer("Add 1 agent?", "y");
  expect([await terminal.done, readdirSync(join(rig.dir, "agents"))]).toEqual([0, ["two"]]);
  expect((await rig.run()).result.output).toBe("A scripted hello.");
});

test("remove refuses while the agent is used, and asks before it deletes the only copy", async () => {
  const dir = makeProject(
    {},
    {
      "agents/billing.yaml": BILLING,
      "agents/boss.yaml": { system_prompt: "Lead.", sub_agents: { enabled: true, allowed_agents: ["billing"] } },
      "departments/team.yaml": pipeline(["boss", "billing"]),
      "departments/broken.yaml": "members: [{agent: billing",
    },
  );
  const { code, stderr } = await runCli(dir, ["remove", "billing", "--yes"]);
  expect([code, stderr]).toEqual([
    2,
    expect.stringContaining("agents/boss.yaml, departments/broken.yaml, departments/team.yaml"),
  ]);
  rmSync(join(dir, "departments"), { recursive: true });
  expect((await runCli(dir, ["remove", "boss"])).stderr).toContain("--yes");
  await runCli(dir, ["remove", "boss", "--yes"]);
  expect(readdirSync(join(dir, "agents"))).toEqual(["billing.yaml"]);
});

test.each(["dept remove", "hand"])(
  "an agent that was deleted by %s leaves nothing to a later one of its name",
  async (way) => {
    const dir = makeProject({}, { "agents/other.yaml": { system_prompt: "Other." } });
    const source = makeFolder({ "billing.yaml": BILLING });
    await addTo(dir, source);
    await runCli(dir, ["secret", "set", "billing", "shop"], { input: "the-shop-secret" });
    const server = await startServer({ dir });
    const token = await server.admit("billing");
    await server.api("POST", "/grants/other", { body: { agent: "billing" } });
    if (way === "hand") {
      rmSync(join(dir, "agents/billing"), { recursive: true });
      await runCli(dir, ["add", source, "--yes"]);
    } else {
      const { json } = await runCli(dir, ["remove", "billing", "--json"]);
      expect(json).toEqual({
        removed: "billing",
        path: "agents/billing",
        exposure: true,
        grants: 2,
        secrets: 1,
        memories: 0,
        workspaces: 0,
      });
    }
    expect(existsSync(join(dir, "agents/billing"))).toBe(way === "hand");
    expect(await peekAtSecrets(dir)).toMatchObject([{ sealed: null }]);
    for (const route of ["/grants", "/exposure"])
      expect(Object.values((await server.api("GET", route)).body).filter(Array.isArray)).toEqual([[]]);
    expect((await server.api("GET", "/catalog", { token })).status).toBe(401);
  },
);

test("remove sets the agent's workspaces aside, where no later agent of its name finds them", async () => {
  const write = ({ results }) =>
    results.length > 0 ? "Done" : { calls: [call("write_file", { path: "private.txt", content: "Mine" })] };
  const workspace = { access: "write" };
  const rig = await setUp({
    agents: { clerk: { workspace }, "clerk-2": { workspace } },
    replies: { clerk: write, "clerk-2": write },
  });
  for (const name of ["clerk", "clerk-2"]) await rig.run("Go", { name, context: name });
  const held = () => Object.keys(contentsOf(join(rig.dir, ".dept"))).filter((path) => path.endsWith("private.txt"));
  const other = held().find((path) => path.includes("clerk-2"));

  expect((await rig.cli("remove", "clerk", "--yes")).stdout).toContain("1 workspace to .dept/removed");
  expect(held().sort()).toEqual([expect.stringContaining(join(".dept", "removed", "clerk-")), other]);
});
