import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { build } from "tsdown";
import { expect, test } from "vitest";
import { startProgram } from "../../src/policy/programs.ts";
import { makeFolder } from "../rig/project.ts";
import { listen, until } from "../rig/server.ts";

const options = { cwd: ".", env: { PATH: process.env.PATH } };

/** A program whose child ignores every polite request, and holds a connection for as long as it lives. */
async function stubborn() {
  const seen = { open: 0, closed: 0 };
  const server = await listen((_request, response) => {
    seen.open += 1;
    response.on("close", () => (seen.closed += 1));
  });
  const script = `process.on("SIGTERM", () => {}); fetch("${server.url}"); setInterval(() => {}, 1000)`;
  return { seen, args: ["-c", '"$0" -e "$1" & read _', process.execPath, script] };
}

test("arguments reach a program as they are", async () => {
  const { child, ended } = startProgram("printf", ["%s|", "$HOME; `id`", "a b", "*"], options);
  const [text, { code }] = await Promise.all([child.stdout.setEncoding("utf8").toArray(), ended]);
  expect([text.join(""), code]).toEqual(["$HOME; `id`|a b|*|", 0]);
  expect((await startProgram("no-such-program", [], options).ended).code).toBe(127);
});

test.each(["is killed", "ends by itself"])("what a program started ends when it %s", async (how) => {
  const { seen, args } = await stubborn();
  const program = startProgram("sh", args, options);
  await until(() => seen.open === 1);
  if (how === "is killed") program.kill();
  else program.child.stdin.end();
  await program.ended;
  await until(() => seen.closed === 1);
  expect(seen).toEqual({ open: 1, closed: 1 });
});

test("nothing is left when the process that started it is killed", async () => {
  const { seen, args } = await stubborn();
  const outDir = makeFolder();
  await build({ entry: "src/policy/programs.ts", outDir, config: false, dts: false, logLevel: "silent" });
  const script = `(await import(process.argv[1])).startProgram("sh", JSON.parse(process.argv[2]), {env: process.env})`;
  const parent = spawn(process.execPath, [
    "--input-type=module",
    "-e",
    script,
    join(outDir, "programs.mjs"),
    JSON.stringify(args),
  ]);
  await until(() => seen.open === 1);
  parent.kill("SIGKILL");
  await once(parent, "close");
  await until(() => seen.closed === 1);
  expect(seen).toEqual({ open: 1, closed: 1 });
});
