import { existsSync } from "node:fs";
import { expect, onTestFinished, test } from "vitest";
import { open, scriptedModel } from "../../src/index.ts";
import { call } from "../rig/model-server.ts";
import { pipeline, setUp } from "../rig/project.ts";
import { measureStore } from "../rig/store.ts";

test("definitions as objects run with no folder, and scripted replies are labelled", async () => {
  const dept = await open({
    project: { model: "test/script" },
    agents: { a: { system_prompt: "Draft." }, b: { system_prompt: "Edit." } },
    departments: { team: pipeline(["a", "b"]) },
    models: { "test/script": scriptedModel({ replies: { a: ["Draft"], b: ["Final"] } }) },
    env: {},
  });
  onTestFinished(() => dept.close());
  const run = await dept.run("team", { topic: "tea" });

  expect(await run.result()).toMatchObject({ status: "completed", output: "Final", scripted: true, cost_usd: 0 });
  expect(existsSync(".dept")).toBe(false);
});

test("a run that uses the host's model is driven only by a process that has it", async () => {
  const rig = await setUp({ agents: { a: { ask_user: true } }, replies: { a: "Must not be asked" } });
  const replies = { a: [{ calls: [{ tool: "ask_user", arguments: { question: "Sure?" } }] }, "Done"] };
  const host = await rig.open({ models: { "lab/small": scriptedModel({ replies }) } });
  const { run_id, pending } = await (await host.run("a", "Go")).result();

  expect(await rig.cli("answer", pending[0].id, "Yes")).toMatchObject({
    code: 0,
    stderr: expect.stringContaining("which a program supplied"),
  });
  expect((await (await host.resume(run_id)).result()).output).toBe("Done");
  expect(rig.model.requests).toEqual([]);
});

test("runs are listed newest first, by status and in pages", async () => {
  const rig = await setUp({ replies: { a: ({ brief }) => (brief === "bad" ? { status: 400 } : "Fine") } });
  const dept = await rig.open();
  const ids = [];
  for (const input of ["one", "bad", "three"]) ids.unshift((await (await dept.run("a", input)).result()).run_id);
  const listed = async (filter) => (await dept.runs(filter)).map(({ run_id }) => run_id);

  expect(await listed()).toEqual(ids);
  expect(await listed({ status: "failed" })).toEqual([ids[1]]);
  expect(await listed({ limit: 1, before: ids[1] })).toEqual([ids[2]]);
});

test.each([
  ["an empty request", " ", {}, "is empty"],
  ["a request over 1 MiB", "x".repeat(2 ** 20 + 1), {}, "larger than 1024 KiB"],
  ["deep input", JSON.parse(`${"[".repeat(40)}${"]".repeat(40)}`), {}, "nested more than 32"],
  ["an endless budget", "Go", { budget: Number.POSITIVE_INFINITY }, "max_budget_usd cannot be"],
  ["a misspelt limit", "Go", { limits: { max_turn: 3 } }, "max_turns"],
  ["a context id with a space", "Go", { context: "a b" }, "context id"],
])("%s is refused before anything is stored", async (_name, input, options, message) => {
  const dept = await (await setUp({ replies: { a: "A" } })).open();
  await expect(dept.run("a", input, options)).rejects.toMatchObject({
    code: message.includes("1024 KiB") ? "too_large" : "usage",
    message: expect.stringContaining(message),
  });
  expect(await dept.runs()).toEqual([]);
});

test("storage grows in line with the turns", async () => {
  const sizeAfter = async (turns) => {
    const rig = await setUp({
      agents: ({ tool }) => ({ a: { tools: [tool("page")], context_window: 20_000 } }),
      handlers: { page: ({ body }) => ({ ...body, text: "x".repeat(10_000) }) },
      replies: {
        a: () => (rig.tools.requests.length < turns ? call("page", { at: rig.tools.requests.length }) : "Done"),
      },
    });
    const { dept, result } = await rig.run("Go", { limits: { max_turns: turns + 1 } });
    expect(result.status).toBe("completed");
    await dept.close();
    return measureStore(rig);
  };
  expect((await sizeAfter(100)) / (await sizeAfter(50))).toBeLessThan(2.1);
});
