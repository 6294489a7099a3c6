import { expect, test } from "vitest";
import { listKitTools } from "../../src/definitions/kit.ts";
import { describeArguments } from "../../src/definitions/tool-traits.ts";
import { KITS } from "../../src/kits/index.ts";
import { membersOf } from "../rig/project.ts";
import { setUpGit } from "./git-rig.ts";

test("tool steps write a file, commit it and push it, and a later member is handed that commit", async () => {
  const calls = [
    ["write_file", { path: '"b.txt"', content: "input.text" }],
    ["git_commit", { message: '"Add b"' }],
    ["git_push", { branch: '"dept/b"' }],
  ];
  const steps = calls.map(([tool, input], at) => ({
    id: tool,
    member: "builder",
    tool,
    input,
    depends_on: at > 0 ? [calls[at - 1][0]] : [],
  }));
  const diff = { id: "diff", member: "reviewer", tool: "git_diff", depends_on: ["git_push"] };
  const rig = await setUpGit({
    team: { members: membersOf(["builder", "reviewer"]), orchestration: { mode: "workflow", steps: [...steps, diff] } },
  });
  const { result } = await rig.run("two");

  expect(result).toMatchObject({
    status: "completed",
    output: expect.stringContaining("+two"),
    commits: [{ branch: "dept/b" }],
  });
  expect(rig.repo.git("show", "dept/b:b.txt")).toBe("two");
});

test("the arguments that `dept check` knows of each kit's tools are those that a model is offered", async () => {
  const agent = {
    workspace: { repository: "shop", access: "write", branches: ["dept/*"], merge_into: ["main"] },
    terminal: {},
    web_fetch: { allowed_hosts: ["docs.example.com"] },
    knowledge: "notes",
    skills: "skills",
  };
  const rig = await setUpGit({
    agents: { builder: agent },
    project: { terminals: { builder: { unsandboxed: true } } },
    files: {
      "notes/a.md": "Notes",
      "skills/tidy/SKILL.md": "---\nname: tidy\ndescription: Tidies.\n---\nTidy up.",
    },
    replies: { builder: { status: 400, error: "Enough" } },
  });
  await rig.run();
  const offered = new Map(
    rig.model.requests[0].body.tools.map(({ function: { name, parameters } }) => [name, parameters]),
  );
  const declared = listKitTools({ agent, slug: "builder", kits: KITS });

  expect(declared).toHaveLength(18);
  for (const tool of declared) {
    const { properties, required = [] } = offered.get(tool.name);
    expect(describeArguments(tool), tool.name).toEqual({ known: Object.keys(properties), required });
  }
});
