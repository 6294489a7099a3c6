import { expect, test } from "vitest";
import { call } from "../rig/model-server.ts";
import { membersOf, setUp } from "../rig/project.ts";
import { gate, never, until } from "../rig/server.ts";
import { READ_ONLY } from "../rig/tool-server.ts";

test("from another process, `cancel --task` ends one child and `note` reaches another", async () => {
  const noted = gate();
  const spawn = (agent) => call("spawn_agent", { agent, goal: "Work" });
  const rig = await setUp({
    agents: ({ tool }) => ({
      boss: { sub_agents: { enabled: true, allowed_agents: ["slow", "quick"] } },
      quick: { tools: [tool("look", READ_ONLY)] },
    }),
    handlers: { look: () => noted },
    replies: {
      boss: [{ calls: [spawn("slow"), spawn("quick")] }, "Under way", call("collect_agents"), (r) => r.results[0]],
      slow: () => never,
      quick: [call("look"), ({ body }) => `Read: ${body.messages.at(-1).content}`],
    },
  });
  const running = rig.start("run", "boss", "Go");
  await until(() => rig.tools.requests[0] && running.output.stderr.includes("not its last"));
  const [, run] = /Run (\S+)/.exec(running.output.stderr);
  const [shown, misspelt] = await Promise.all([rig.cli("show", run), rig.cli("note", run, "quik", "Hi")]);
  const [, slow] = /slow: working.*\[(.+)\]/.exec(shown.stdout);
  const sent = await Promise.all([
    rig.cli("cancel", run, "--task", slow),
    rig.cli("note", run, "quick", "Be", "brief"),
  ]);
  await until(() => running.output.stderr.includes("[quick] · note: Be brief"));
  noted.open({});

  expect(misspelt).toMatchObject({ code: 2, stderr: expect.stringContaining("no task") });
  expect(sent.map(({ code }) => code)).toEqual([0, 0]);
  const { code, stdout } = await running.done;
  expect(code).toBe(0);
  expect(stdout).toMatch(/slow: canceled[\s\S]*Read: A note from the user: Be brief/);
});

test("a workflow shows its steps by id, says which were skipped, and what a person is to approve", async () => {
  const steps = [
    { id: "draft", member: "a" },
    { id: "legal", member: "b", depends_on: ["draft"], when: false },
    { id: "sign", approve: "Publish it?", depends_on: ["draft"] },
  ];
  const rig = await setUp({
    team: { members: membersOf(["a", "b"]), orchestration: { mode: "workflow", steps } },
    replies: { a: "The text" },
  });
  const { code, stderr } = await rig.cli("run", "team", "Go");
  const [, run] = /Run (\S+)/.exec(stderr);
  const [, pending] = /dept approve (\S+)/.exec(stderr);

  expect(code).toBe(3);
  expect(stderr).toContain("[draft] The text");
  expect(stderr).toContain('[legal] · skipped: The guard of "legal" is false');
  expect(stderr).toMatch(/The step sign needs approval: "Publish it\?"\n {2}About: {"draft":"The text"}/);
  expect((await rig.cli("show", run)).stdout).toMatch(/a: completed {2}\[draft\][\s\S]*legal: skipped/);
  expect(await rig.cli("approve", pending)).toMatchObject({ code: 0, stdout: "The text\n" });
});
