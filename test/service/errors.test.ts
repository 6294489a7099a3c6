import { expect, onTestFinished, test } from "vitest";
import { open, scriptedModel } from "../../src/index.ts";

test("an error gives its summary and its remedy as fields, and both in its message", async () => {
  const agents = { solo: { system_prompt: "Help {vars.customer}.", model: "own/model" } };
  const dept = await open({ agents, env: {}, models: { "own/model": scriptedModel({ replies: { solo: ["Done"] } }) } });
  onTestFinished(() => dept.close());
  const expected = [
    [dept.get("run_x"), 'There is no run "run_x".', "List the runs with `dept runs`."],
    [dept.run("solo", " "), "The request is empty.", "Give a prompt, or JSON input."],
    [dept.run("solo", "Go"), "The run needs a value for customer.", "Pass --var customer=<value>."],
  ];
  await Promise.all(
    expected.map(([call, summary, remedy]) =>
      expect(call).rejects.toMatchObject({ summary, remedy, message: `${summary}\n${remedy}` }),
    ),
  );
});
