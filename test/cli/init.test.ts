import { existsSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { runCli } from "../rig/cli.ts";
import { makeFolder, writeFiles } from "../rig/project.ts";
import { listen } from "../rig/server.ts";

const read = (...path) => readFileSync(join(...path), "utf8");

test.each([
  ["support", "on Thursday"],
  ["pipeline", "air scatters"],
  ["peers", "rose 25%"],
  ["workflow", "File menu"],
])("the %s template is sound, and the command that `init` prints runs with no key", async (template, answer) => {
  const parent = makeFolder();
  const dir = join(parent, "my team");
  const { stdout } = await runCli(parent, ["init", "my team", "--template", template]);
  const [, name, request] = /dept run (\w+) "(.*)" --model scripted\/demo/.exec(stdout);
  writeFiles(dir, { ".env": read(dir, ".env.example").replace("OPENAI_API_KEY=", "$&dummy-key-for-check") });
  const [check, run] = await Promise.all([
    runCli(dir, ["check", "--json"]),
    runCli(dir, ["run", name, request, "--model", "scripted/demo", "--json"]),
  ]);

  expect(stdout).toContain(`cd "${dir}"`);
  expect(check.json).toMatchObject({ ok: true, problems: [] });
  expect(run).toMatchObject({
    code: 0,
    json: { degraded: false, scripted: true, output: expect.stringContaining(answer) },
  });
  const schemas = { "dept.yaml": "project", "scripted/demo.yaml": "script" };
  for (const { file, kind } of check.json.teams) schemas[file] = kind;
  for (const [file, kind] of Object.entries(schemas)) {
    const [, schema] = /^# yaml-language-server: \$schema=(\.\S+)/.exec(read(dir, file));
    expect(read(dir, dirname(file), schema)).toBe(read("schemas", `${kind}.json`));
  }
});

test("a template runs on a local server that is marked free", async () => {
  const server = await listen((_request, response) => {
    const chunk = { choices: [{ index: 0, delta: { content: "Hello" }, finish_reason: "stop" }] };
    response
      .writeHead(200, { "content-type": "text/event-stream" })
      .end(`data: ${JSON.stringify(chunk)}\n\ndata: [DONE]\n\n`);
  });
  const dir = makeFolder();
  await runCli(dir, ["init"]);
  writeFiles(dir, {
    "dept.yaml": `${read(dir, "dept.yaml")}providers: {lab: {base_url: "${server.url}", free: true}}\n`,
  });

  expect(await runCli(dir, ["run", "support", "Hi", "--model", "lab/any"])).toMatchObject({
    code: 0,
    stdout: "Hello\n",
  });
});

test.each([
  ["approve", "is recorded"],
  ["deny", "has not been made"],
])("the support template's refund waits, and its scripted answer is true to `%s`", async (verdict, answer) => {
  const dir = makeFolder();
  await runCli(dir, ["init"]);
  const { code, json } = await runCli(dir, [
    "run",
    "support",
    "Refund order 1042",
    "--model",
    "scripted/demo",
    "--json",
  ]);
  expect(code).toBe(3);
  expect((await runCli(dir, [verdict, json.pending[0].id])).stdout).toContain(answer);
});

test("`init` keeps every file that is there, also one in another format", async () => {
  const mine = { ".gitignore": "mine\n", "dept.toml": "", "agents/billing.md": "Mine", "agents/shipping.yaml": "mine" };
  const dir = makeFolder(mine);
  const { code, json, stderr } = await runCli(dir, ["init", "--json"]);

  expect(code).toBe(0);
  expect(json.kept.toSorted()).toEqual(Object.keys(mine).toSorted());
  expect(json.created).toContain("departments/support.yaml");
  for (const [file, text] of Object.entries(mine)) expect(read(dir, file)).toBe(text);
  expect(["dept.yaml", "agents/billing.yaml"].filter((file) => existsSync(join(dir, file)))).toEqual([]);
  expect(stderr).toContain("lists .env");
  expect((await runCli(dir, ["init", "--json"])).json.created).toEqual([]);
});
