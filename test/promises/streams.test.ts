import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { call, delegate } from "../rig/model-server.ts";
import { eventsOf, hub, peers, setUp } from "../rig/project.ts";
import { gate } from "../rig/server.ts";

const textOf = (events, task) =>
  events.flatMap((event) => (event.type === "text.delta" && event.task === task ? [event.text] : [])).join("");

test("F1: a grandchild's words and tools are seen live, and a reconnection has no gap or repeat", async () => {
  const seen = gate();
  const rig = await setUp({
    team: peers(["a", "b", "c"]),
    agents: ({ tool }) => ({ c: { tools: [tool("note")] } }),
    replies: {
      a: [delegate("b"), "A"],
      b: [delegate("c"), "B"],
      c: [
        call("note"),
        (_request, stream) => {
          stream.text("Early words. ");
          return seen.then(() => "<final_answer>C</final_answer>");
        },
      ],
    },
  });
  const run = await (await rig.open()).run("team", "Go");
  const before = [];
  for await (const event of run.events()) {
    before.push(event);
    if (event.type === "text.delta") break;
  }
  expect(before.at(-1)).toMatchObject({ member: "c", offset: 0, text: "Early words. " });
  expect(before.find(({ type }) => type === "tool.ended")).toMatchObject({ member: "c", tool: "note" });

  const rest = [];
  for await (const event of run.events({ after: before.findLast(({ id }) => id).id })) {
    rest.push(event);
    seen.open();
  }
  const ids = [...before, ...rest].flatMap(({ id }) => id ?? []);
  expect(ids).toEqual(ids.map((_, index) => index + 1));
  expect(rest[0]).toEqual(before.at(-1));
  expect(textOf(rest, "a/1.1/1.1")).toBe("Early words. <final_answer>C</final_answer>");
  expect([...rig.model.callsOf("a"), ...rig.model.callsOf("b")].map(({ raw }) => raw).join()).not.toContain("Early");
});

test("F2: parallel streams of one member are told apart by task, live and afterwards", async () => {
  const rig = await setUp({
    team: hub(["boss", "a"]),
    replies: {
      boss: [{ calls: [delegate("a", "X"), delegate("a", "Y")] }, "Root answer"],
      a: async ({ brief }, stream) => {
        for (let chunk = 0; chunk < 9; chunk++) await sleep(5, stream.text(brief));
        return brief;
      },
    },
  });
  const { run, events: live } = await rig.run();

  for (const events of [live, await eventsOf(await (await rig.open()).get(run.id))]) {
    expect(["boss/1.1", "boss/1.2", "boss"].map((task) => textOf(events, task))).toEqual([
      "X".repeat(10),
      "Y".repeat(10),
      "Root answer",
    ]);
    const ofTasks = events.filter(({ type }) => !type.startsWith("run."));
    expect(new Set(ofTasks.map(({ member, task, parent }) => `${member} ${task} ${parent}`))).toEqual(
      new Set(["boss boss null", "a boss/1.1 boss", "a boss/1.2 boss"]),
    );
  }
});
