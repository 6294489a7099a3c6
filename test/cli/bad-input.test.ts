import { readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { runCli } from "../rig/cli.ts";
import { makeFolder } from "../rig/project.ts";
import { ON_SQLITE } from "../rig/store.ts";
import { echoAgent } from "./teams.ts";

const FILES = {
  "broken.json": "{",
  "latin.txt": Buffer.from([0x63, 0xe9]),
  "huge.txt": "x".repeat(17 * 1024 * 1024),
  "agents/wrong.yaml": "system_prompt: Hi\nmodle: a/b\n",
};

/** The arguments, and what the message must hold. A word that starts with @ is a file in the project. */
const CASES = [
  ["", /Name a command[\s\S]*--help/],
  ["rnu", /Did you mean run/],
  ["run", /missing required argument[\s\S]*dept run --help/],
  ["run solo", /no request[\s\S]*Give a prompt/],
  ["run solo -", /empty[\s\S]*Give a prompt/],
  ["run sole Go", /solo/],
  ["run wrong Go", /agents\/wrong.yaml:2[\s\S]*"?model/],
  ["run solo Go --bugdet 1", /Did you mean --budget/],
  ["run solo Go --budget $5", /plain number/],
  ["run solo Go --budget 1e999", /plain number/],
  ["run solo Go --limit max_turn=3", /max_turns/],
  ["run solo Go --var who", /name=value/],
  ["run solo Go --model small", /provider\/model/],
  ["run solo --input {", /not JSON[\s\S]*Write it as JSON/],
  ["run solo Go --input [1]", /one or the other/],
  ["run solo --input 1 --input-file @broken.json", /Use one of them/],
  ["run solo --input-file @broken.json", /not JSON/],
  ["run solo --input-file @absent.txt", /cannot be read[\s\S]*Check its path/],
  ["run solo --input-file @agents", /cannot be read/],
  ["run solo --input-file @latin.txt", /UTF-8/],
  ["run solo --input-file @huge.txt", /larger than[\s\S]*Shorten/],
  ["check", /agents\/wrong.yaml:2/],
  ["show run_x", /no run[\s\S]*dept runs/],
  ["retry run_x", /no run[\s\S]*dept runs/],
  ["approve p_x", /no pending[\s\S]*dept pending/],
  ["resolve p_x --done --retry", /one of --done/],
  ["runs --status done", /completed/],
  ["runs -n 0", /whole number/],
  ["usage --since 2026-02-31", /YYYY-MM-DD/],
  ["init --template hub", /support, pipeline, peers/],
  ["init @latin.txt", /another folder/],
  ["-C @absent runs", /no folder[\s\S]*dept init/],
];

test("bad input exits 2 with a remedy, no stack trace and no model call", async () => {
  const rig = await echoAgent({ files: FILES });
  const waiting = CASES.values();
  const work = async () => {
    for (const [line, message] of waiting) {
      const words = line.split(" ").filter(Boolean);
      const { code, stderr } = await rig.cli(
        ...words.map((word) => word.replace(/^@(.*)/, (_, file) => join(rig.dir, file))),
      );
      expect.soft({ line, code, stderr }).toEqual({ line, code: 2, stderr: expect.stringMatching(message) });
      expect.soft(stderr).not.toMatch(/^\s+at /m);
    }
  };
  await Promise.all([work(), work()]);
  expect(rig.model.requests).toEqual([]);
});

test("under --json an error is the one document on stdout", async () => {
  const rig = await echoAgent({ files: { "agents/wrong.yaml": FILES["agents/wrong.yaml"] } });
  const [flag, missing, file] = await Promise.all([
    rig.cli("runs", "--nope", "--json"),
    rig.cli("--json", "show", "run_x"),
    rig.cli("run", "wrong", "Go", "--json"),
  ]);

  expect(flag).toMatchObject({
    code: 2,
    json: { error: { code: "usage", message: expect.stringContaining("--nope") } },
  });
  expect(missing).toMatchObject({ code: 2, json: { error: { code: "not_found" } } });
  expect(file.json.error).toMatchObject({ code: "definition", problems: [{ file: "agents/wrong.yaml", line: 2 }] });
});

test("a store that cannot be read exits 1, with no stack trace", async () => {
  const rig = await echoAgent({
    project: ON_SQLITE,
    files: { [ON_SQLITE.store]: "This is not a database. ".repeat(100) },
  });
  const { code, json, stderr } = await rig.cli("runs", "--json");
  expect({ code, json }).toMatchObject({ code: 1, json: { error: { code: "store" } } });
  expect(stderr).not.toMatch(/^\s+at /m);
});

test("commands leave nothing behind in a folder that is no project", async () => {
  const dir = makeFolder();
  const lines = ["runs", "pending", "usage", "agents", "check", "show run_x", "run team Go"];
  const results = await Promise.all(lines.map((line) => runCli(dir, line.split(" "))));
  expect(results.map(({ code }) => code)).toEqual([0, 0, 0, 0, 2, 2, 2]);
  expect(readdirSync(dir)).toEqual([]);
});
