import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { call, delegate } from "../rig/model-server.ts";
import { hub, membersOf, setUp, writeFiles } from "../rig/project.ts";
import { gate, never } from "../rig/server.ts";
import { GATED, READ_ONLY } from "../rig/tool-server.ts";
import { takes } from "../tools/one-tool.ts";
import { testsOf } from "./rig.ts";

const SECRET = "dummy-shop-token";

async function recorded(rig, id) {
  const { code, json, stderr } = await rig.cli("test", "--from", id, "--json");
  expect([code, stderr]).toEqual([0, ""]);
  return readFileSync(join(rig.dir, json.file), "utf8");
}

/** Billing is asked first and ends last, and is then asked again in the same thread. */
async function shopRun() {
  const shipped = gate();
  const agents = (tools, more) => ({
    billing: {
      tools: [tools.tool("refund", { ...GATED, ...takes({ amount: "number" }), action: { auth_ref: "shop" } })],
      credential_slots: [{ ref: "shop", env: "SHOP_TOKEN", allowed_hosts: [tools.host] }],
      ...more,
    },
    shipping: { tools: [tools.tool("track", READ_ONLY)] },
  });
  const again = ({ results }) =>
    delegate("billing", "Thanks", { context_id: /context_id: (\S+);/.exec(results[0])[1] });
  const rig = await setUp({
    team: hub(["desk", "billing", "shipping"]),
    env: { SHOP_TOKEN: SECRET },
    agents,
    handlers: { refund: ({ headers }) => `Paid with ${headers.authorization}` },
    replies: {
      desk: [{ calls: [delegate("billing"), delegate("shipping")] }, again, "All settled"],
      billing: [() => shipped.then(() => call("refund", { amount: 40 })), "Refunded", "Welcome"],
      shipping: [call("track"), () => shipped.open() ?? "Near"],
    },
  });
  const files = [{ name: "receipt.txt", media_type: "text/plain", data: Buffer.from("Teapot, $40") }];
  const { dept, result } = await rig.run("My teapot broke", { files });
  await (await dept.approve(result.pending[0].id)).result();
  return { rig, id: result.run_id, agents };
}

test("K1: a recording holds no secret, and replays 20 times alike with no request to any server", async () => {
  const { rig, id } = await shopRun();
  const text = await recorded(rig, id);
  const before = [rig.model.requests.length, rig.tools.requests.length];
  expect(text).toContain("Paid with Bearer [secret]");
  expect(text).not.toContain(SECRET);
  expect(parse(text).tests[0]).toMatchObject({ decisions: [{ approve: "refund" }], expect: { output: "All settled" } });

  for (let replay = 0; replay < 20; replay++) {
    // One at a time, the children finish in the other order.
    const file = parse(text);
    if (replay % 2) file.tests[0].limits = { max_concurrent: 1 };
    writeFiles(rig.dir, { [`tests/team-${id.slice(-6)}.yaml`]: file });
    expect(await testsOf(rig.dir)).toMatchObject([{ failures: [], cost_usd: 0.00016 }]);
  }
  expect([rig.model.requests.length, rig.tools.requests.length]).toEqual(before);
  expect((await rig.cli("test", "--from", id)).stderr).toContain("exists already");
});

test("K1: an edited prompt fails at the first request that differs, shows how, and calls no model", async () => {
  const { rig, id, agents } = await shopRun();
  rig.redefine({ agents: (tools) => agents(tools, { system_prompt: "You are billing. Be strict." }) });
  await recorded(rig, id);
  const before = rig.model.requests.length;
  const { code, stdout } = await rig.cli("test");

  expect(code).toBe(1);
  expect(stdout).toMatch(
    /request 1 of billing \(its prompt\)\n.*\n +-You are billing\.\n +\+You are billing\. Be strict\./,
  );
  expect(stdout).not.toContain("of desk");
  expect(rig.model.requests).toHaveLength(before);
});

test("a workflow with a list, a failed member and a step that still waits is recorded", async () => {
  const steps = [
    { id: "each", member: "a", for_each: '["x", "y"]' },
    { id: "risky", member: "b", on_failure: "continue" },
    { id: "sign", approve: "Go on?", depends_on: ["each", "risky"] },
  ];
  const rig = await setUp({
    team: { members: membersOf(["a", "b"]), orchestration: { mode: "workflow", steps } },
    replies: { a: ({ brief }) => `Read ${brief.length}`, b: { status: 400 } },
  });
  const { result } = await rig.run();
  expect(parse(await recorded(rig, result.run_id)).tests[0].expect.status).toBe("waiting");
  expect(await testsOf(rig.dir)).toMatchObject([{ failures: [] }]);
});

test("a run that a replay cannot reproduce is refused, and nothing is written", async () => {
  const rig = await setUp({ replies: { slow: () => never } });
  const { result } = await rig.run("Go", { limits: { timeout_secs: 0.2 } });
  const { code, stderr } = await rig.cli("test", "--from", result.run_id);
  expect([code, stderr]).toEqual([2, expect.stringContaining("cannot be replayed")]);
  await expect(testsOf(rig.dir)).rejects.toThrow("There are no tests");
});
