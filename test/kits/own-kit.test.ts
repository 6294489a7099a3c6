import { expect, test } from "vitest";
import { z } from "zod";
import { checkProject } from "../../src/authoring/check.ts";
import { searchCatalog } from "../../src/authoring/search.ts";
import { object, text } from "../../src/definitions/schemas/common.ts";
import { Project } from "../../src/engine/project.ts";
import { KITS } from "../../src/kits/index.ts";
import { runTest } from "../../src/quality/testing/run-test.ts";
import { loadTests } from "../../src/quality/testing/test-files.ts";
import { kitTool } from "../../src/tools/kit-tool.ts";
import { call } from "../rig/model-server.ts";
import { pipeline, setUp, writeFiles } from "../rig/project.ts";

const WRITE_NOTE = { name: "write_note", effect: "write" };

/** A kit that keeps notes in a notebook of dept.yaml, apart for each value of a var. */
function createNotesKit() {
  const notes = [];
  const equipped = [];
  const kit = {
    agentKeys: { notes: object({ notebook: text, per: text }).optional() },
    projectKeys: { notebooks: z.record(text, object({ title: text })).optional() },
    offline: "stubbed",
    isUsedBy: (agent) => agent.notes !== undefined,
    tools: () => [WRITE_NOTE],
    reach: ({ notes }) => ({ vars: [notes.per], access: [`writes in the notebook ${notes.notebook}`] }),
    check({ agent, project }, report) {
      if (project.notebooks?.[agent.notes.notebook]) return;
      report.error(["notes", "notebook"], "There is no such notebook.", "Declare it under notebooks.");
    },
    async equip(task) {
      const { notebook, per } = task.member.agent.notes;
      equipped.push(task.member.alias);
      const tool = kitTool(task, {
        declared: WRITE_NOTE,
        description: "Write a note.",
        input: z.object({ text: z.string() }),
        async act({ text }) {
          notes.push({ about: task.run.state.start.vars[per], text });
          return { result: { ok: true, text: "Noted." } };
        },
      });
      return { tools: [tool], instructions: `Your notebook is ${task.run.host.settings.notebooks[notebook].title}.` };
    },
  };
  return { kits: [...KITS, kit], notes, equipped };
}

const setUpTeam = (notes, team) =>
  setUp({
    project: { notebooks: { visits: { title: "The book of visits" } } },
    team: pipeline(["greeter", "clerk"], team),
    agents: { clerk: { notes } },
    replies: {
      greeter: ["Hello"],
      clerk: [call("write_note", { text: "Likes tea" }), ({ results }) => results.join()],
    },
  });

const SOUND = { notebook: "visits", per: "customer" };

async function listErrors({ dir }, kits) {
  const { catalog } = await Project.load({ dir, env: {}, kits });
  return catalog.problems
    .filter(({ severity }) => severity === "error")
    .map(({ file, message }) => `${file}: ${message}`);
}

test("a kit's keys are unknown until it is registered", async () => {
  const rig = await setUpTeam(SOUND);
  expect(await listErrors(rig, KITS)).toEqual([
    'agents/clerk.yaml: Unknown key "notes".',
    'dept.yaml: Unknown key "notebooks".',
  ]);
  expect(await listErrors(rig, createNotesKit().kits)).toEqual([]);
});

test.each([
  ["its schema", { notebook: "visits" }, '"notes.per" is missing.'],
  ["its own check", { ...SOUND, notebook: "diary" }, "There is no such notebook."],
])("a manifest is held to %s", async (_what, notes, message) => {
  expect(await listErrors(await setUpTeam(notes), createNotesKit().kits)).toEqual([`agents/clerk.yaml: ${message}`]);
});

test("the report and the catalog tell of a kit's tools, reach and declared names", async () => {
  const { dir } = await setUpTeam(SOUND);
  const project = await Project.load({ dir, env: {}, kits: createNotesKit().kits });
  const { teams } = await checkProject(project, "team");
  expect(teams[0].access).toMatchObject([
    { alias: "greeter", tools: [], other: [] },
    { alias: "clerk", tools: [{ name: "write_note", writes: true }], other: ["writes in the notebook visits"] },
  ]);
  expect(searchCatalog(project.catalog, "write_note")).toMatchObject({
    agents: [{ slug: "clerk" }],
    declared: { notebooks: ["visits"] },
  });
});

test("a run needs the kit's var, and its member alone is equipped, under the department's gates", async () => {
  const { kits, notes, equipped } = createNotesKit();
  const rig = await setUpTeam(SOUND, { require_approval: ["write_note"] });
  const dept = await rig.open({ kits });
  await expect(dept.run("team", "Go")).rejects.toThrow(/customer/);

  const { pending } = await (await dept.run("team", "Go", { vars: { customer: "7" } })).result();
  expect(pending).toMatchObject([{ kind: "approval", tool: "write_note" }]);
  expect(notes).toEqual([]);

  const result = await (await dept.approve(pending[0].id)).result();
  expect(result).toMatchObject({ output: "Noted.", actions: [{ tool: "write_note", outcome: "succeeded" }] });
  expect(notes).toEqual([{ about: "7", text: "Likes tea" }]);
  expect(new Set(equipped)).toEqual(new Set(["clerk"]));
  expect(JSON.stringify(rig.model.requests.at(-1))).toContain("Your notebook is The book of visits.");
});

test("in a test, the stubs answer for a stubbed kit, which is left untouched", async () => {
  const { kits, equipped } = createNotesKit();
  const { dir } = await setUpTeam(SOUND);
  writeFiles(dir, {
    "tests/team.yaml": {
      run: "team",
      tests: [
        {
          name: "notes",
          input: "Go",
          vars: { customer: "7" },
          tools: { write_note: "Stubbed." },
          replies: {
            greeter: ["Hello"],
            clerk: [{ calls: [{ tool: "write_note", arguments: { text: "Hi" } }] }, "Done"],
          },
          expect: { status: "completed", contains: ["Done"] },
        },
      ],
    },
  });
  const { catalog } = await Project.load({ dir, env: {}, kits });
  const [written] = await loadTests(catalog, []);
  expect(await runTest(catalog, written)).toMatchObject({ failures: [] });
  expect(equipped).toEqual([]);
});
