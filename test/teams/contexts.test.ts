import { expect, test } from "vitest";
import { call, delegate } from "../rig/model-server.ts";
import { hub, pipeline, setUp } from "../rig/project.ts";
import { gate, until } from "../rig/server.ts";
import { GATED } from "../rig/tool-server.ts";

const contentsOf = ({ body }) => body.messages.slice(1).map(({ content }) => content);

test("a context carries the entry member's conversation, and no other context's", async () => {
  const rig = await setUp({ replies: { a: ({ turn }) => `Answer ${turn}` } });
  const { result } = await rig.run("One");
  await rig.run("Elsewhere");
  await rig.run("Two", { context: result.context_id });

  expect(rig.model.requests.map(contentsOf)).toEqual([["One"], ["Elsewhere"], ["One", "Answer 0", "Two"]]);
});

test("a pipeline is given the earlier requests and answers", async () => {
  const rig = await setUp({ team: pipeline(["a", "b"]), replies: { a: "Notes", b: "The answer" } });
  await rig.run("First request", { context: "chat" });
  await rig.run("Second request", { context: "chat" });

  expect(rig.model.callsOf("a")[1].brief).toMatch(/First request[\s\S]*The answer[\s\S]*Second request/);
});

test("context_id continues a task that this caller started, also in a later run, and no other", async () => {
  const idIn = ({ raw }) => /context_id: ([\w-]+)/.exec(raw)[1];
  const rig = await setUp({
    team: hub(["boss", "a", "b"]),
    replies: {
      boss: [
        delegate("a", "First job"),
        "Done",
        (request) => ({ calls: ["a", "b"].map((alias) => delegate(alias, "More", { context_id: idIn(request) })) }),
        "Done again",
      ],
      a: ["First result", "Second result"],
    },
  });
  await rig.run("One", { context: "chat" });
  await rig.run("Two", { context: "chat" });

  expect(contentsOf(rig.model.callsOf("a")[1])).toEqual(["First job", "First result", "More"]);
  expect(rig.model.requests.at(-1).results[1]).toContain("You have started no task of b");
});

test("a context's working runs take turns", async () => {
  const first = gate();
  const rig = await setUp({ replies: { a: [() => first, "Second answer"] } });
  const dept = await rig.open();
  await dept.run("a", "One", { context: "chat" });
  const second = await (await rig.open()).run("a", "Two", { context: "chat" });
  await until(() => rig.model.requests.length === 1);
  first.open("First answer");

  expect((await second.result()).output).toBe("Second answer");
  expect(contentsOf(rig.model.requests[1])).toEqual(["One", "First answer", "Two"]);
});

test("a waiting run does not block a later one, which is told that it waits", async () => {
  const rig = await setUp({
    agents: ({ tool }) => ({ a: { tools: [tool("pay", GATED)] } }),
    replies: { a: [call("pay"), "Paid", "It is waiting"] },
  });
  const { dept, result } = await rig.run("Pay", { context: "chat" });
  expect((await rig.run("Any news?", { context: "chat" })).result.output).toBe("It is waiting");
  expect(rig.model.requests[1].raw).toContain("waiting for a person");

  expect((await (await dept.approve(result.pending[0].id)).result()).output).toBe("Paid");
});

test("a context keeps its team", async () => {
  const rig = await setUp({ replies: { a: "A", b: "B" } });
  await rig.run("One", { context: "chat" });
  await expect(rig.run("Two", { context: "chat", name: "b" })).rejects.toThrow('was started with "a"');
});
