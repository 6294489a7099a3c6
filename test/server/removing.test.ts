import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { makeFolder, pipeline, setUp, writeFiles } from "../rig/project.ts";
import { startServer } from "../rig/serve.ts";

const TRIGGER = "/triggers/daily/definition";
const DAILY = '# Before work.\nrun: team\nschedule: "0 8 1 1 *"\nprompt: Report.\n';
const testOf = (key, name) => ({ [key]: name, tests: [{ name: "works", replies: {} }] });

async function serve(rig) {
  const server = await startServer(rig);
  const listUses = async (route) =>
    (await server.api("GET", `${route}/uses`)).body.uses.map(({ kind, name, effect }) => `${kind} ${name} ${effect}`);
  const remove = async (route) =>
    server.api("DELETE", `${route}?version=${(await server.api("GET", route)).body.version}`);
  const read = (file) => existsSync(join(rig.dir, file)) && readFileSync(join(rig.dir, file), "utf8");
  return { ...server, listUses, remove, read };
}

test("UI9: a removal says what uses it, breaks nothing, needs the version that was seen, and is undone whole", async () => {
  const files = {
    "triggers/daily.yaml": DAILY,
    "tests/team.yaml": testOf("run", "team"),
    "tests/daily.yaml": testOf("trigger", "daily"),
  };
  const rig = await setUp({ team: pipeline(["a", "b"]), replies: { a: "A", b: "B" }, files });
  const { api, admit, listUses, remove, read } = await serve(rig);
  const token = await admit("team");
  const call = async () =>
    (await api("POST", "/runs?wait=true", { token, body: { name: "team", input: "Go" } })).status;
  const before = ["departments/team.yaml", ...Object.keys(files)].map(read);

  expect(await listUses("/agents/a")).toEqual(["department team blocks"]);
  expect(await listUses("/departments/team")).toEqual([
    "trigger daily blocks",
    "exposure team stops",
    "grant alice stops",
    "test tests/team.yaml goes",
  ]);
  expect((await remove("/agents/a")).body.detail).toMatch("a is used by the department team.");
  expect((await remove("/departments/team")).status).toBe(409);
  expect((await api("DELETE", `${TRIGGER}?version=old`)).body.detail).toMatch("has changed on disk");
  expect((await api("DELETE", TRIGGER)).status).toBe(400);
  expect((await remove(TRIGGER)).body.files).toEqual(["triggers/daily.yaml", "tests/daily.yaml"]);
  expect((await remove("/departments/team")).status).toBe(200);
  expect(["departments/team.yaml", ...Object.keys(files)].filter(read)).toEqual([]);
  expect(await call()).toBeGreaterThanOrEqual(403);
  expect((await api("GET", "/removed")).body.removed.map(({ name }) => name)).toEqual(["team", "daily"]);

  for (const route of ["/departments/team", TRIGGER]) expect((await api("POST", `${route}/restore`)).status).toBe(200);
  expect(["departments/team.yaml", ...Object.keys(files)].map(read)).toEqual(before);
  expect(await call()).toBe(201);
  expect((await api("GET", "/removed")).body.removed).toEqual([]);
  expect((await api("POST", `${TRIGGER}/restore`)).status).toBe(404);
});

test("UI9: an agent goes with its folder, waits for its runs, and is never restored over a newer one", async () => {
  const rig = await setUp({
    replies: { a: "A" },
    files: {
      "agents/desk/agent.yaml": "system_prompt: You help.\n",
      "agents/desk/notes.md": "Notes",
      "departments/ask.yaml": {
        members: [{ alias: "a", agent: "a" }],
        orchestration: { mode: "workflow", steps: [{ id: "go", ask: "Go?" }] },
      },
    },
  });
  const { api, admit, listUses, remove, read } = await serve(rig);
  const { run_id } = (await api("POST", "/runs?wait=true", { body: { name: "ask", input: "Go" } })).body;
  expect(await listUses("/departments/ask")).toEqual([`run ${run_id} blocks`]);

  const token = await admit("desk");
  expect((await remove("/agents/desk")).body.files).toEqual(["agents/desk"]);
  await api("PUT", "/agents/desk", { body: { definition: { system_prompt: "You are new." }, version: null } });
  expect((await api("POST", "/runs", { token, body: { name: "desk", input: "Go" } })).status).toBeGreaterThanOrEqual(
    401,
  );
  expect((await api("POST", "/agents/desk/restore")).status).toBe(409);
  expect([read("agents/desk.yaml"), read("agents/desk/notes.md")]).toEqual(["system_prompt: You are new.\n", false]);
});

test("UI9: what names who may decide is neither removed nor got round by a restore", async () => {
  const refund = (approval) => ({
    system_prompt: "You refund.",
    tools: [
      { name: "refund", action: { type: "http", method: "POST", url: "https://shop.example.com/refunds" }, approval },
    ],
  });
  const dir = makeFolder({
    "dept.yaml": { model: "scripted/none", people: { maria: { groups: ["finance"] } } },
    "scripted/none.yaml": { replies: {} },
    "agents/loose.yaml": refund("none"),
  });
  const { api, remove } = await serve({ dir });
  expect((await remove("/agents/loose")).status).toBe(200);
  writeFiles(dir, { "agents/billing.yaml": refund({ by: ["finance"] }) });

  expect((await api("POST", "/agents/loose/restore")).status).toBe(403);
  expect((await api("GET", "/agents/billing/uses")).body.refusal).toMatch("names who may decide");
  expect((await remove("/agents/billing")).status).toBe(403);
  const checked = await api("POST", "/agents/billing/check", { body: { definition: refund("none") } });
  expect(checked.body.refusal).toMatch("names who may decide");
});

test("a trigger is checked and saved like a team, under a slug of its own, and projects are told apart", async () => {
  const rig = await setUp({ team: pipeline(["a", "b"]), files: { "triggers/daily.yaml": DAILY } });
  const { api, read } = await serve(rig);
  const { definition, version } = (await api("GET", TRIGGER)).body;
  const checked = await api("POST", `${TRIGGER}/check`, { body: { definition: { ...definition, run: "tema" } } });
  expect(checked.body).toMatchObject({ before: DAILY, problems: [{ path: ["run"] }] });
  await api("PUT", TRIGGER, { body: { definition: { ...definition, prompt: "Sum up." }, version } });
  expect(read("triggers/daily.yaml")).toBe(DAILY.replace("Report.", "Sum up."));
  expect((await api("PUT", "/triggers/team/definition", { body: { definition, version: null } })).status).toBe(200);

  const identify = async (folder) => (await (await startServer(folder)).api("GET", "/project")).body.id;
  const { id } = (await api("GET", "/project")).body;
  expect(await identify(rig)).toBe(id);
  expect(await identify(await setUp({ replies: { a: "A" } }))).not.toBe(id);
});
