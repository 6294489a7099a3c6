import { readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { hub, membersOf } from "../rig/project.ts";
import { setUpEvaluation } from "./rig.ts";

const echo = { replies: { echo: ({ brief }) => brief } };
const CLEAN = 'input,expected,contains\nCafé,Café,\n"One, two; ""3""\nfour",,"two\nfour"\nTea,Coffee,\n';
const SEMICOLONS = CLEAN.replaceAll(/,(?! )/g, ";");
const TABS = CLEAN.replaceAll(/,(?! )/g, "\t");

test("a dataset as a spreadsheet saves it gives the same result as a clean one", async () => {
  const { evaluate } = await setUpEvaluation(echo);
  const outcomeOf = async (dataset) =>
    (await evaluate(dataset)).cases.map(({ input, attempts: [{ verdict }] }) => [input, verdict]);
  const clean = await outcomeOf(CLEAN);
  expect(clean).toEqual([
    ["Café", "passed"],
    ['One, two; "3"\nfour', "passed"],
    ["Tea", "failed"],
  ]);

  for (const saved of [
    `\ufeff${SEMICOLONS.replace("\nTea", "\n;;\n\nTea")};;\n;;\n`.replaceAll("\n", "\r\n"),
    `sep=;\n${SEMICOLONS}`,
    `,,\n${CLEAN.replace("input,expected,contains", " Input ,EXPECTED,Contains,# Owner,,")}`,
    CLEAN.replaceAll("\n", "\r").trimEnd(),
    Buffer.from(`\ufeff${TABS.replaceAll("\n", "\r\n")}`, "utf16le"),
    [
      { input: "Café", expected: "Café" },
      { input: 'One, two; "3"\nfour', contains: ["two", "four"] },
      { input: "Tea", expected: "Coffee" },
    ],
  ]) {
    expect(await outcomeOf(saved), String(saved)).toEqual(clean);
  }
});

test("every bad row is named by its line, and nothing is spent or left behind", async () => {
  const { faultsIn, model, dir } = await setUpEvaluation({
    team: hub(["desk", "billing"]),
    agents: { desk: { system_prompt: "You are desk. Serve {vars.shop}." } },
  });
  const rows = [
    "input;expected;matches;route;vars.shop",
    '"Two\nlines";Fine;;;a',
    "",
    "No check;;;;a",
    ";No input;;;a",
    "Bad pattern;;(;;a",
    "Bad member;;;biling;a",
    "No var;Fine;;;",
    "One;cell;;;too;many",
    '"Never closed;Fine;;;a',
    'Swallowed;"Fine";;;a',
    '"Nor this;Fine;;;a',
  ];

  expect(await faultsIn(rows.join("\r\n"))).toEqual([
    "5: The case has no check.",
    '6: "input" is missing.',
    expect.stringMatching(/^7: "matches" is not valid/),
    '8: "biling" is not a member.',
    "9: The run needs a value for shop.",
    "10: Cell 6 is in no named column.",
    "11: A quotation mark is never closed. The same kind of fault is in 1 more row, at line 13.",
  ]);
  expect(model.requests).toEqual([]);
  expect(readdirSync(join(dir, ".dept", "evals"))).toEqual([]);
});

test.each([
  ["an unknown column", "input,expectd\na,b", ['1: Unknown column "expectd".']],
  ["a repeated column", "input,Input\na,b", ['1: The column "input" is repeated.']],
  ["no case", "input,expected\n,\n", ["1: The dataset has no case."]],
  ["another encoding", Buffer.from("input,expected\na,Café", "latin1"), ["2: The line is not UTF-8 text."]],
  ["one JSON list", '[{"input": "a"}]', ["1: The file is one JSON list."]],
  ["a huge row", `input,expected\n${"a".repeat(3 << 20)},b`, ["2: The row is longer than 2 MiB."]],
  [
    "bad JSON lines",
    '{"input":"a","expectd":"b"}\n\n{oops\n7\n{"input":"a","contains":[]}',
    [
      '1: Unknown key "expectd".',
      expect.stringMatching(/^3: The line is not JSON/),
      "4: The case is not a JSON object.",
      "5: The case has no check.",
    ],
  ],
])("a dataset with %s is refused", async (_, dataset, faults) => {
  expect(await (await setUpEvaluation(echo)).faultsIn(dataset)).toEqual(faults);
});

test("cells check JSON output too, by value, schema and CEL", async () => {
  const { evaluate } = await setUpEvaluation({
    replies: { clerk: '{"total": 42}' },
    agents: { clerk: { output_schema: { type: "object" } } },
  });
  const { attempts } = await evaluate(
    [
      "input\texpected\tschema\tcel",
      'a\t{"total":42}\t{"required":["total"]}\toutput.total == 42',
      'b\t{"total":41}\t{"required":["sum"]}\toutput.total > 42',
    ].join("\n"),
  );
  expect(attempts.map(({ failures }) => failures.map(({ check }) => check))).toEqual([[], ["output", "schema", "cel"]]);
});

test("a secret in a dataset is not kept", async () => {
  const { evaluate } = await setUpEvaluation({ ...echo, env: { OPENAI_API_KEY: "sk-made-up-0123456789" } });
  const { cases } = await evaluate([{ input: "My key is sk-made-up-0123456789", contains: "My key" }]);
  expect(cases[0].attempts[0].verdict).toBe("passed");
  expect(JSON.stringify(cases)).not.toContain("0123456789");
});

test("a workflow's input is JSON in its cell, and is held to its schema", async () => {
  const input_schema = { type: "object", properties: { order: { type: "string" } }, required: ["order"] };
  const steps = ["echo", "other"].map((member) => ({ id: member, member, input: "input.order" }));
  const { evaluate, faultsIn } = await setUpEvaluation({
    replies: { ...echo.replies, other: echo.replies.echo },
    team: { members: membersOf(["echo", "other"]), orchestration: { mode: "workflow", input_schema, steps } },
  });

  expect((await evaluate('input;contains\n{"order": "1042"};1042')).attempts[0].verdict).toBe("passed");
  expect(await faultsIn('input;contains\n{"id": 1};1')).toEqual([expect.stringMatching(/^2: .*input_schema/)]);
});

test("SV13: a fault that is in a thousand rows is reported once, and hides no other", async () => {
  const rows = Array.from({ length: 1000 }, (_row, at) => [`{"input": "Q${at}"}`, `Q${at} and no JSON`]).flat();
  const { faultsIn } = await setUpEvaluation(echo);
  expect(await faultsIn([...rows, '{"input": "Q", "matches": "("}'].join("\n"))).toEqual([
    expect.stringMatching(/^1: The case has no check. .* in 999 more rows, at lines 3, 5, 7, 9, 11 and later/),
    expect.stringMatching(/^2: The line is not JSON.* in 999 more rows/),
    expect.stringMatching(/^2001: /),
  ]);
});
