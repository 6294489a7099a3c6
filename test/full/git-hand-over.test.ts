import { expect, test } from "vitest";
import { call, delegate } from "../rig/model-server.ts";
import { hub, membersOf, peers, pipeline } from "../rig/project.ts";
import { builderOf, change, READER, setUpGit, write } from "./git-rig.ts";

const builder = [change("a.txt", "two\n"), "Changed."];
const reviewer = [call("read_file", { path: "a.txt" }), "Reviewed."];
const workflow = (members, steps) => ({ members: membersOf(members), orchestration: { mode: "workflow", steps } });
const plan = (...steps) => call("submit_plan", { steps: steps.map((step) => ({ goal: step.id, ...step })) });
const planned = (style) => ({ mode: "orchestrator", planner: "lead", style });

const spawn = (agent) => call("spawn_agent", { agent, goal: "Help" });
const spawnerOf = (...allowed_agents) => ({ sub_agents: { enabled: true, allowed_agents } });
const MERGER = { workspace: { repository: "shop", merge_into: ["main"] } };

const SHAPES = {
  "a pipeline, past a stage with no workspace": { team: pipeline(["builder", "lead", "reviewer"]), lead: "Passed on." },
  "a workflow step with its own input": {
    team: workflow(
      ["builder", "reviewer"],
      [
        { id: "build", member: "builder" },
        { id: "review", member: "reviewer", depends_on: ["build"], input: "input.text" },
      ],
    ),
  },
  "a hub": { team: hub(["lead", "builder", "reviewer"]), lead: [delegate("builder"), delegate("reviewer"), "Done."] },
  peers: { team: peers(["builder", "reviewer"]), builder: [builder[0], delegate("reviewer"), "Changed."] },
  "a planner's stages, ordered in one reply": {
    team: pipeline(["lead", "builder", "reviewer"], { orchestration: planned("static") }),
    lead: [{ calls: [delegate("builder"), delegate("reviewer")] }, "Done."],
  },
  "a hub's subagents": {
    team: hub(["lead", "builder", "reviewer"]),
    agents: { lead: spawnerOf("builder", "reviewer") },
    lead: [spawn("builder"), call("collect_agents"), spawn("reviewer"), call("collect_agents"), "Done."],
  },
  "a plan": {
    team: { members: membersOf(["lead", "builder", "reviewer"]), orchestration: planned("dynamic") },
    lead: [
      plan({ id: "build", member: "builder" }, { id: "review", member: "reviewer", depends_on: ["build"] }),
      "Done.",
    ],
  },
  "a second plan": {
    team: { members: membersOf(["lead", "builder", "reviewer"]), orchestration: planned("dynamic") },
    lead: [plan({ id: "build", member: "builder" }), plan({ id: "review", member: "reviewer" }), "Done."],
  },
};

test.each(Object.entries(SHAPES))(
  "the reviewer gets the commit and its diff in %s",
  async (_, { team, agents, ...replies }) => {
    const rig = await setUpGit({ team, agents, replies: { builder, reviewer, ...replies } });
    expect((await rig.run()).result).toMatchObject({ status: "completed", degraded: false });
    const [{ brief, offered }] = rig.model.callsOf("reviewer");
    expect(brief).toContain(rig.repo.git("rev-parse", "dept/x"));
    expect(brief).toContain(rig.repo.git("diff", "main", "dept/x"));
    expect(offered).not.toContain("git_push");
    expect(rig.resultsOf("reviewer")[0]).toContain("two");
  },
);

test("a workflow's expressions read a step's branch and commit", async () => {
  const steps = [
    { id: "build", member: "builder" },
    {
      id: "sign",
      approve: "Ship it?",
      depends_on: ["build"],
      input: { at: "steps.build.commit", on: "steps.build.branch" },
    },
  ];
  const rig = await setUpGit({ team: workflow(["builder", "reviewer"], steps), replies: { builder } });
  const { result } = await rig.run();
  expect(result.pending[0].arguments).toEqual({ at: rig.repo.git("rev-parse", "dept/x"), on: "dept/x" });
});

test("a hub is told of each commit and of no change, and a builder that is sent back goes on from its branch", async () => {
  const byGoal = {
    first: change("a.txt", "two"),
    again: change("b.txt", "three"),
    more: call("no_change", { reason: "Fine" }),
  };
  const rig = await setUpGit({
    team: hub(["lead", "builder"]),
    replies: {
      lead: [...Object.keys(byGoal).map((goal) => delegate("builder", goal)), "Done."],
      builder: [({ brief }) => byGoal[brief.split("\n")[0]], "Done."],
    },
  });
  const { result } = await rig.run();
  expect(rig.repo.subjects("main..dept/x")).toEqual(["Write b.txt", "Write a.txt"]);
  expect(rig.resultsOf("lead", 2)[0]).toContain(
    `commit ${rig.repo.git("rev-parse", "dept/x")}, on the branch dept/x of shop`,
  );
  expect(rig.resultsOf("lead")[0]).toContain("nothing needed changing");
  expect(result.tasks.at(-1)).toMatchObject({ status: "completed", unchanged: true });
});

test("a builder that its own reviewer calls back goes on in the same checkout", async () => {
  const outer = [builder[0], delegate("reviewer"), "Changed twice."];
  const inner = [change("b.txt", "three"), "Fixed."];
  const rig = await setUpGit({
    team: peers(["builder", "reviewer"]),
    replies: {
      builder: ({ brief, turn }) => (brief.startsWith("Fix") ? inner : outer)[turn],
      reviewer: [delegate("builder", "Fix it"), "Reviewed."],
    },
  });
  const { result } = await rig.run();
  expect(result).toMatchObject({ status: "completed", degraded: false });
  expect(rig.repo.subjects("main..dept/x")).toEqual(["Write b.txt", "Write a.txt"]);
});

test("a builder that is called back with another's commit keeps the files that it has not committed", async () => {
  const outer = [write("mine.txt", "kept"), delegate("other"), { calls: change("", "").calls.slice(1) }, "Done."];
  const rig = await setUpGit({
    team: peers(["builder", "other"]),
    agents: { other: builderOf("other/*") },
    replies: {
      builder: ({ brief, turn }) => (brief.startsWith("Look") ? { status: 400 } : outer[turn]),
      other: [change("b.txt", "two", "other/y"), delegate("builder", "Look"), "Done."],
    },
  });
  await rig.run();
  expect(rig.repo.git("diff", "--name-only", "main", "dept/x")).toBe("mine.txt");
  expect(rig.model.callsOf("builder")[2].brief).toMatch(/does not hold commit[\s\S]*\+two/);
});

test("a subagent cannot work in the checkout of the member that spawned it", async () => {
  const rig = await setUpGit({
    agents: { reviewer: { ...READER, ...spawnerOf("reviewer") } },
    replies: { reviewer: [spawn("reviewer"), call("collect_agents"), "Done."] },
  });
  await rig.run();
  expect(rig.resultsOf("reviewer")[0]).toContain("another of its tasks has its checkout");
});

test("a reviewer that has merged one branch is handed the next, though its brief names main", async () => {
  const rig = await setUpGit({
    team: hub(["lead", "builder", "reviewer"]),
    agents: { reviewer: MERGER },
    replies: {
      lead: [
        { calls: ["dept/a", "dept/b"].map((branch) => delegate("builder", branch)) },
        ...["dept/a", "dept/b"].map((branch) => delegate("reviewer", `Merge ${branch} into main`)),
        "Done.",
      ],
      builder: [({ brief }) => change(`${brief.at(-1)}.md`, "text", brief), "Done."],
      reviewer: [call("git_merge", { branch: "main" }), "Merged."],
    },
  });
  const { dept, result } = await rig.run();
  const { pending } = await (await dept.approve(result.pending[0].id)).result();
  expect(pending[0].arguments.commit).toBe(rig.repo.git("rev-parse", "dept/b"));
});

test("tasks of one member take turns at its checkout, and a brief picks a branch by naming it", async () => {
  const both = (agent) => ({ calls: ["dept/a", "dept/b"].map((branch) => delegate(agent, branch)) });
  const rig = await setUpGit({
    team: hub(["lead", "builder", "reviewer"]),
    replies: {
      lead: [both("builder"), both("reviewer"), "Done."],
      builder: [({ brief }) => change(`${brief.at(-1)}.md`, "text", brief), "Done."],
      reviewer: [call("list_files"), ({ results }) => results[0].match(/\w\.md/g).join()],
    },
  });
  const { result } = await rig.run();
  expect(["a", "b"].map((name) => rig.repo.subjects(`main..dept/${name}`))).toEqual([["Write a.md"], ["Write b.md"]]);
  expect(result.tasks.filter(({ member }) => member === "reviewer").map(({ output }) => output)).toEqual([
    "a.md",
    "b.md",
  ]);
});

test("a task that is retried gets its uncommitted files back, although another has used the checkout since", async () => {
  let isDown = true;
  const finish = { calls: change("a.md", "", "dept/a").calls.slice(1) };
  const turns = {
    a: [
      call("write_file", { path: "a.md", content: "kept" }),
      () => (isDown ? { status: 400 } : finish),
      () => "Done.",
    ],
    b: [change("b.md", "other", "dept/b"), () => "Done."],
  };
  const steps = ["a", "b"].map((id) => ({ id, member: "builder", input: `"${id}"`, on_failure: "continue" }));
  const reply = ({ brief, turn }) => (turn === 0 ? turns[brief][0] : turns[brief][turn]());
  const rig = await setUpGit({ team: workflow(["builder", "reviewer"], steps), replies: { builder: reply } });
  const { dept, result } = await rig.run();
  isDown = false;
  expect(await (await dept.retry(result.run_id)).result()).toMatchObject({ status: "completed", degraded: false });
  expect(["a", "b"].map((name) => rig.repo.git("diff", "--name-only", "main", `dept/${name}`))).toEqual([
    "a.md",
    "b.md",
  ]);
});

test("the diff passes the reviewer's input rails, also when the commit marks its file as binary", async () => {
  const hidden = [
    call("write_file", { path: ".gitattributes", content: "* -diff" }),
    ...change("a.txt", "wire transfer").calls,
  ];
  const rig = await setUpGit({
    team: pipeline(["builder", "reviewer"]),
    agents: { reviewer: { ...READER, guardrails: { input: { deny: ["wire transfer"] } } } },
    replies: { builder: [{ calls: hidden }, "Changed."] },
  });
  expect((await rig.run()).result.reason).toMatchObject({ code: "guardrail", member: "reviewer" });
});

test("a long diff is cut in the brief, and its later pages pass the rails too", async () => {
  const rig = await setUpGit({
    team: pipeline(["builder", "reviewer"]),
    agents: { reviewer: { ...READER, guardrails: { input: { deny: ["wire transfer"] } } } },
    replies: {
      builder: [change("a.txt", `${"line\n".repeat(4000)}wire transfer\n`), "Changed."],
      reviewer: [({ brief }) => call("git_diff", { offset: Number(/offset (\d+)/.exec(brief)[1]) })],
    },
  });
  expect((await rig.run()).result.reason).toMatchObject({ code: "guardrail", member: "reviewer" });
  expect(rig.model.callsOf("reviewer")).toHaveLength(1);
});

test.each([
  ["fast-forwards", undefined, 2],
  ["makes a merge commit", { "other.txt": "theirs" }, 4],
  ["is refused for a conflict", { "a.txt": "theirs" }, 2],
])("a merge waits for a person, and then %s", async (how, meanwhile, length) => {
  const rig = await setUpGit({
    team: pipeline(["builder", "reviewer"]),
    agents: { reviewer: MERGER },
    replies: {
      // Git would otherwise join both sides of a conflict, as this file says.
      builder: [{ calls: [write(".gitattributes", "* merge=union"), ...builder[0].calls] }, "Changed."],
      reviewer: [call("git_merge", { branch: "main" }), "Done."],
    },
  });
  const { dept, run, result } = await rig.run();
  const commit = rig.repo.git("rev-parse", "dept/x");
  expect(result.pending).toMatchObject([{ tool: "git_merge", arguments: { branch: "main", commit } }]);
  // What lands on the branch after the question is not covered by the answer.
  rig.repo.git(
    "update-ref",
    "refs/heads/dept/x",
    rig.repo.git("commit-tree", "-p", commit, "-m", "Later", "main^{tree}"),
  );
  if (meanwhile) rig.repo.add(meanwhile);
  await dept.approve(result.pending[0].id);
  await run.result();
  expect(rig.repo.subjects("main")).toHaveLength(length);
  expect(rig.repo.subjects("main")).not.toContain("Later");
  expect(rig.resultsOf("reviewer")[0]).toContain(
    how.includes("conflict") ? "conflicts with main in a.txt" : rig.repo.git("rev-parse", "main"),
  );
});
