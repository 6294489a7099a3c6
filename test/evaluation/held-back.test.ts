import { readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { call, delegate } from "../rig/model-server.ts";
import { collect, spawn } from "../rig/modes.ts";
import { hub, makeFolder, setUp, writeFiles } from "../rig/project.ts";
import { never, until } from "../rig/server.ts";
import { setUpCoder } from "../teams/coding-rig.ts";
import { DESTRUCTIVE, startMcp, tool } from "../tools/mcp/mock.ts";

// Every reply here is scripted.

const CASES = { "cases.csv": "input,contains\nGo,Done\n" };

test("a subagent makes no write of any kind, whichever command takes its run up after kill -9", async () => {
  const [mcp, shared] = [await startMcp([tool("save"), tool("wipe", DESTRUCTIVE), tool("find")]), makeFolder()];
  const readers = ["wipe", "find"].map((name) => ({ name, read_only: true }));
  const writes = ["refund", "crm__save", "crm__wipe", "crm__find"].map((name) => call(name));
  const calls = [...writes, call("write_file", { path: "/shared/out/a.txt", content: "x" })];
  let isHeld = true;
  const rig = await setUp({
    team: hub(["desk", "clerk"]),
    files: CASES,
    project: (tools) => ({
      network: { allow_private: [tools.host, mcp.host] },
      mcp_servers: { crm: mcp.http },
      shared_folders: { out: { path: shared, access: "write" } },
    }),
    agents: (tools) => ({
      desk: { sub_agents: { enabled: true } },
      clerk: {
        tools: [tools.tool("refund")],
        mcp_servers: [{ name: "crm", tools: ["save", ...readers] }],
        workspace: { access: "write", shared: ["out"] },
      },
    }),
    replies: {
      desk: [spawn("clerk"), collect, "Done"],
      clerk: [{ calls }, () => (isHeld ? never : { calls }), "Filed"],
    },
  });
  const first = rig.start("eval", "team", join(rig.dir, "cases.csv"));
  await until(() => rig.model.callsOf("clerk").length === 2);
  await first.kill();
  isHeld = false;
  const dept = await rig.open();
  const [{ run_id }] = await dept.runs({ trials: true });
  expect((await (await dept.resume(run_id)).result()).output).toBe("Done");
  const [id] = readdirSync(join(rig.dir, ".dept", "evals"));
  expect((await rig.cli("eval", "--resume", id)).stdout).toContain("1/1");
  expect([rig.tools.requests, readdirSync(shared)]).toEqual([[], []]);
  expect(mcp.calls().map(({ name }) => name)).toEqual(["find", "find"]);
});

test("a coding agent's program is not started", async () => {
  const rig = await setUpCoder([[{ say: "Coded" }]], {
    team: hub(["desk", "coder"]),
    replies: { desk: [delegate("coder"), "Done"] },
  });
  writeFiles(rig.dir, CASES);
  expect((await rig.cli("eval", "team", join(rig.dir, "cases.csv"))).stdout).toContain("unjudged");
  expect(rig.pids()).toEqual([]);
});
