import fc from "fast-check";
import widthOf from "string-width";
import { expect, test } from "vitest";
import { wrap } from "../../src/cli/views/columns.ts";
import { call, delegate } from "../rig/model-server.ts";
import { hub, setUp } from "../rig/project.ts";
import { gate, never, until } from "../rig/server.ts";
import { echoAgent } from "./teams.ts";
import { ESC, inTerminal, widestOf } from "./terminal.ts";

const numbered = (name, count) => Array.from({ length: count }, (_, at) => `${name} line ${at}`);

test("the tree shows each member's words, open tool and cost while they work", async () => {
  const finish = gate();
  const slowly = (words) => (_request, stream) => {
    stream.text(words);
    return finish.then(() => " and done");
  };
  const rig = await setUp({
    team: hub(["boss", "a", "b", "c"]),
    agents: ({ tool }) => ({ c: { tools: [tool("look")] } }),
    handlers: { look: () => finish },
    replies: {
      boss: [{ calls: [delegate("a"), delegate("b"), delegate("c")] }, "The answer"],
      a: slowly("Apples so far"),
      b: slowly("Beans so far"),
      c: [call("look"), "Looked"],
    },
  });
  const terminal = inTerminal(rig.dir, ["run", "team", "Go"]);
  await terminal.sees(/boss +\$0\.000020 +waits for a, b, c\n├─ . a .*\n├─ . b .*\n└─ . c +\$0\.000020 +calls look/);
  await terminal.sees("Apples so far");
  await terminal.sees("Beans so far");
  await terminal.sees("$0.000040 · 30 tokens");
  finish.open();

  expect(await terminal.done).toBe(0);
  const screen = terminal.screen();
  expect(screen).toMatch(/✓ boss +\$0\.000040\n├─ ✓ a .*\n├─ ✓ b .*\n└─ ✓ c .*\n\nrun_\w+: completed/);
  expect(screen).not.toContain("Ctrl-C cancels");
  expect(screen.match(/The answer/g)).toHaveLength(1);
});

test("parallel streams taller than the terminal end up whole in the scrollback, one after the other", async () => {
  const both = gate();
  const streams = {};
  const join = (request, stream) => {
    streams[request.agent] = stream;
    if (Object.keys(streams).length === 2) both.open();
    return finish.then(() => "The end");
  };
  const finish = gate();
  const rig = await setUp({
    team: hub(["boss", "a", "b"]),
    replies: { boss: [{ text: "Asking", calls: [delegate("a"), delegate("b")] }, "Summed up"], a: join, b: join },
  });
  const terminal = inTerminal(rig.dir, ["run", "team", "Go"], { rows: 10 });
  await both;
  for (let at = 0; at < 60; at++) {
    for (const name of ["a", "b"]) streams[name].text(`${name} line ${at}\n`);
    if (at % 20 === 0) await terminal.sees(new RegExp(`^  [ab] line ${at}$`, "m"));
  }
  finish.open();

  expect(await terminal.done).toBe(0);
  const screen = terminal.screen();
  for (const name of ["a", "b"]) {
    expect(screen).toContain([...numbered(name, 60), "The end"].map((line) => `  ${line}`).join("\n"));
  }
  expect(screen.match(/line \d/g)).toHaveLength(120);
  expect(screen).toMatch(/Asking[\s\S]*The end[\s\S]*The end[\s\S]*Summed up/);
});

test("a tree larger than the terminal is cut to fit, and leaves nothing behind", async () => {
  const names = [..."abcdefg"].map((letter) => `${letter}-with-a-long-name`);
  const finish = gate();
  const words = "日本語のテキスト👍 ".repeat(9);
  const reply = (_request, stream) => {
    stream.text(words);
    return finish.then(() => "x".repeat(70));
  };
  const rig = await setUp({
    team: hub(["boss", ...names]),
    replies: {
      boss: [{ calls: names.map((name) => delegate(name)) }, "Done"],
      ...Object.fromEntries(names.map((name) => [name, reply])),
    },
  });
  const terminal = inTerminal(rig.dir, ["run", "team", "Go"], { columns: 30, rows: 9 });
  await terminal.sees("5 more tasks");
  await terminal.sees("日本語");
  expect(widestOf(terminal.screen())).toBeLessThan(30);
  finish.open();

  expect(await terminal.done).toBe(0);
  const [above] = terminal.screen().split(/^run_/m);
  expect(widestOf(above)).toBeLessThan(30);
  expect(above).not.toMatch(/more tasks|[⠀-⣿]/);
  expect(above.match(/日/g)).toHaveLength(7 * 9);
});

test("a reply that was cut off is marked as discarded, before the one that replaces it", async () => {
  const cut = gate();
  let attempts = 0;
  const solo = async (_request, stream) => {
    if (attempts++ > 0) return "Second try";
    stream.text("First try ");
    await cut;
    return void stream.response.destroy();
  };
  const terminal = inTerminal((await setUp({ replies: { solo } })).dir, ["run", "solo", "Go"]);
  await terminal.sees("First try");
  cut.open();

  expect(await terminal.done).toBe(0);
  expect(terminal.screen()).toMatch(/ {2}First try\n✗ the reply failed[\s\S]*discarded[\s\S]*\n {2}Second try/);
});

test("scripted replies are labelled, and NO_COLOR turns colour off", async () => {
  const rig = await echoAgent({ files: { "scripted/demo.yaml": { replies: { solo: ["Hello"] } } } });
  const args = ["run", "solo", "Go", "--model", "scripted/demo"];
  const [coloured, bare] = [{}, { NO_COLOR: "1" }].map((env) => inTerminal(rig.dir, args, { env }));
  await Promise.all([coloured.done, bare.done]);

  const colour = new RegExp(`${ESC}\\[\\d+m`);
  expect(coloured.seen.raw).toMatch(colour);
  expect(bare.seen.raw).not.toMatch(colour);
  expect(bare.screen()).toMatch(/● solo {2}scripted\n! Scripted replies: scripted\/demo is not a real model/);
});

test.each([
  ["--json", ["--json"], {}],
  ["--quiet", ["--quiet"], {}],
  ["a dumb terminal", [], { TERM: "dumb" }],
])("nothing is drawn in place under %s", async (_name, flags, env) => {
  const terminal = inTerminal((await echoAgent()).dir, ["run", "solo", "Go", ...flags], { env });
  expect(await terminal.done).toBe(0);
  expect(terminal.seen.stdout).toContain("Heard: Go");
  expect(terminal.seen.raw).not.toContain(ESC);
});

test("SIGINT cancels the run, keeps what was streamed and takes the tree down", async () => {
  const solo = (_request, stream) => {
    stream.text("Half a thought");
    return never;
  };
  const rig = await setUp({ replies: { solo } });
  const terminal = inTerminal(rig.dir, ["run", "solo", "Go"]);
  await terminal.sees("Half a thought");
  terminal.child.kill("SIGINT");

  expect(await terminal.done).toBe(130);
  expect(terminal.screen()).toMatch(/ {2}Half a thought\n✗ canceled/);
  expect(terminal.screen()).not.toContain("Ctrl-C cancels");
  expect(terminal.hidesCursor()).toBe(false);
  await until(() => rig.model.requests[0].closed);
});

test("wrapping loses no character, and no row is wider than asked", () => {
  const line = fc.string({
    unit: fc.constantFrom(..."ab  日é👍".match(/./gu), "e\u0301", "word"),
    maxLength: 300,
    size: "max",
  });
  const holds = fc.property(line, fc.integer({ min: 2, max: 60 }), (text, width) => {
    const rows = wrap(text, width);
    expect(rows.join("")).toBe(text);
    for (const row of rows) expect(widthOf(row.trimEnd())).toBeLessThanOrEqual(width);
  });
  fc.assert(holds, { seed: 1 });
});
