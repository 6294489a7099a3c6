import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, existsSync, mkdtempSync, readdirSync, rmSync, symlinkSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { promisify } from "node:util";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { withOwnProxy } from "../rig/own-proxy.ts";
import { makeFolder, writeFiles } from "../rig/project.ts";

const PROGRAM = `
import { open, type RunResult } from "dept-agents";

const dept = await open({ dir: "team" });
const run = await dept.run("support", "Where is order 1042?", { model: "scripted/demo" });
const members = new Set<string>();
for await (const event of run.events()) if (event.type === "text.delta") members.add(event.member);
const result: RunResult = await run.result();
await dept.close();
console.log(JSON.stringify({ status: result.status, members: [...members] }));
`;

const MISTAKE = `
import { open } from "dept-agents";

await (await open()).run("support", "Hi", { budget: "five" });
`;

// What `npm run` adds would point the inner npm at this checkout. The machine's own npm settings stay.
const env = Object.fromEntries(
  Object.entries(process.env).filter(
    ([name]) => !/^(npm_config_(local_)?prefix|npm_package_|DEPT_|NODE_ENV)/.test(name),
  ),
);

async function run(cwd, program, ...args) {
  return (await promisify(execFile)(program, args, { cwd, env: program === "npm" ? withOwnProxy(env) : env })).stdout;
}

/** A repository of the working tree as it stands, so that nothing is built or packed in the checkout itself. */
let copy = "";
/** Both installs go here, so that the second finds Dept's dependencies in place. */
let app = "";

beforeAll(async () => {
  app = mkdtempSync(join(tmpdir(), "dept app-"));
  writeFiles(app, { "package.json": '{"type": "module"}', "program.ts": PROGRAM, "mistake.ts": MISTAKE });
  copy = mkdtempSync(join(tmpdir(), "dept-copy-"));
  const files = (await run(".", "git", "ls-files", "-z", "--cached", "--others", "--exclude-standard")).split("\0");
  for (const file of files) if (existsSync(file)) cpSync(file, join(copy, file));
  const author = ["-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"];
  await run(copy, "git", "init");
  await run(copy, "git", "add", ".");
  await run(copy, "git", ...author, "commit", "--message", "Copy");
  symlinkSync(resolve("node_modules"), join(copy, "node_modules"), "junction");
});

afterAll(() => {
  for (const folder of [copy, app]) rmSync(folder, { recursive: true, force: true });
});

async function packed() {
  const folder = makeFolder();
  await run(copy, "npm", "pack", "--pack-destination", folder);
  return join(folder, readdirSync(folder)[0]);
}

test.each([
  ["a tarball", packed],
  ["a git URL", () => `git+${pathToFileURL(copy)}`],
])("installed from %s, the command, the page and the typed library work", async (_name, source) => {
  for (const left of ["node_modules/dept-agents", "team", "program.js"])
    rmSync(join(app, left), { recursive: true, force: true });
  await run(app, "npm", "install", "--no-audit", "--no-fund", "--prefer-offline", await source(), "@types/node@20");
  const dept = (...args) => run(app, join(app, "node_modules/.bin/dept"), ...args);

  const { created } = JSON.parse(await dept("init", "team", "--json"));
  expect(created).toEqual(expect.arrayContaining([".gitignore", ".env.example", ".schemas/agent.json"]));
  expect(await dept("-C", "team", "check")).toContain("0 errors");
  expect(await dept("-C", "team", "run", "support", "Where is order 1042?", "--model", "scripted/demo")).toContain(
    "Thursday",
  );

  const command = [join(app, "node_modules/dept-agents/dist/cli.js"), "-C", "team", "serve", "--port", "0", "--json"];
  const server = spawn(process.execPath, command, { cwd: app, env, stdio: ["ignore", "pipe", "ignore"] });
  onTestFinished(() => void server.kill());
  const { url } = JSON.parse((await once(server.stdout, "data")).join());
  const assets = (await (await fetch(url)).text()).match(/assets\/[^"]+/g);
  expect(assets).toContainEqual(expect.stringMatching(/\.js$/));
  for (const asset of assets) expect((await fetch(`${url}/${asset}`)).status, asset).toBe(200);

  const flags = ["--strict", "--module", "nodenext", "--target", "es2023", "--types", "node"];
  const tsc = [resolve("node_modules/typescript/bin/tsc"), ...flags, "program.ts", "mistake.ts"];
  const errors = await run(app, process.execPath, ...tsc).catch(({ stdout }) => stdout);
  expect(errors).toMatch(/^mistake\.ts.*not assignable to type 'number'.*\n$/);
  const printed = JSON.parse(await run(app, process.execPath, "program.js"));
  expect(printed).toEqual({ status: "completed", members: ["coordinator", "shipping"] });
});
