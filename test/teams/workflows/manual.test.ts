import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { setUp } from "../../rig/project.ts";
import { briefsOf, fields, json } from "./workflow.ts";

const manual = readFileSync("docs/workflows.md", "utf8");
const TEXT = { type: "string" };

const setUpManual = () =>
  setUp({
    files: Object.fromEntries([...manual.matchAll(/```yaml\n# (\S+)\n([^`]*)```/g)].map((match) => match.slice(1))),
    agents: {
      triage: { output_schema: fields({ kind: TEXT, order_id: TEXT }) },
      reviewer: { output_schema: fields({ ok: { type: "boolean" }, notes: TEXT }) },
    },
    replies: {
      triage: json({ kind: "refund", order_id: "1042" }),
      billing: "Refunded",
      reviewer: ({ brief }) =>
        json({ ok: brief.includes("Better"), notes: brief.includes("Better") ? "Fine" : "Weak" }),
      writer: ({ brief }) => (brief.includes("Weak") ? "Better" : "Written"),
    },
  });

test("the manual's refunds workflow runs", async () => {
  const rig = await setUpManual();
  expect((await rig.run("Refund me", { name: "refunds" })).result.output).toBe("Written");
  expect(briefsOf(rig, "billing")).toEqual([expect.stringContaining("1042")]);
});

test("the manual's digest workflow runs", async () => {
  const rig = await setUpManual();
  expect((await rig.run({ articles: ["Worse", "Better"] }, { name: "digest" })).result.output).toBe("Written");
  expect(briefsOf(rig, "writer").map((brief) => JSON.parse(brief))).toEqual([["Fine"]]);
});

test("the manual's article workflow runs", async () => {
  const { dept, result } = await (await setUpManual()).run("On tea", { name: "article" });
  expect(await (await dept.approve(result.pending[0].id)).result()).toMatchObject({
    degraded: false,
    output: "Better",
  });
});
