import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { runWithCut } from "../rig/crash.ts";
import { PHOTO, upload } from "../rig/files.ts";
import { call, delegate } from "../rig/model-server.ts";
import { hub, membersOf, setUp, writeFiles } from "../rig/project.ts";
import { edit, filesOf, read, resultsOf, scripted, solo, soloRig, WRITER, write } from "./workspace-rig.ts";

const sha256 = (bytes) => createHash("sha256").update(bytes).digest("hex");
const copy = (from, to) => call("copy_file", { from, to });
const attach = (name, more) => call("attach_file", { name, ...more });
const GIVER = { ...WRITER, output_files: true };
const textsOf = (dept, files) =>
  Promise.all(files.map(async ({ id }) => Buffer.from((await dept.file(id)).data).toString()));

test("E7: an image and a 2 MB table each reach one workspace, whole, and one comes back", async () => {
  const table = upload("sales.csv", "text/csv", `\uFEFF${"1042,teapot,19.90\r\n".repeat(110_000)}`);
  const takeBoth = ["photo.png", "sales.csv"].map((name) => copy(`/attachments/${name}`, `in/${name}`));
  const rig = await setUp({
    team: hub(["boss", "eyes", "sums"]),
    agents: { boss: { ...WRITER, file_parts: [] }, eyes: WRITER, sums: GIVER },
    replies: {
      boss: [
        {
          calls: [
            delegate("eyes", "Look", { files: ["photo.png"] }),
            delegate("sums", "Add", { files: ["sales.csv"] }),
          ],
        },
        copy("/attachments/sum.csv", "back.csv"),
        "Done",
      ],
      eyes: scripted(...takeBoth),
      sums: scripted(...takeBoth, copy("in/sales.csv", "sum.csv"), attach("sum.csv")),
    },
  });
  const { result } = await rig.run("Go", { files: [PHOTO, table] });
  const sumOf = (slug, path) => sha256(readFileSync(join(filesOf(rig, slug), path)));
  expect(result).toMatchObject({ status: "completed", degraded: false });
  expect(sumOf("eyes", "in/photo.png")).toBe(sha256(PHOTO.data));
  expect([sumOf("sums", "in/sales.csv"), sumOf("boss", "back.csv")]).toEqual(Array(2).fill(sha256(table.data)));
  expect(resultsOf(rig, "eyes")[1]).toContain("no such file");
  expect(resultsOf(rig, "sums")[0]).toContain("no such file");
  for (const { raw } of rig.model.callsOf("boss")) expect(raw).not.toContain("teapot");
});

test("E7: a member that can only read a workspace still fails clearly on an image that it cannot take", async () => {
  const rig = await soloRig({ workspace: {}, file_parts: [] }, []);
  expect((await rig.run("Look", { files: [PHOTO] })).result.reason.code).toBe("unsupported_file");
});

test("an attachment is read-only, and passes the input rails when it is read or searched", async () => {
  const agent = { ...WRITER, guardrails: { input: { redact_pii: true } } };
  const rig = await soloRig(agent, [
    read("/attachments/a.txt"),
    call("search_files", { text: "mail", path: "/attachments" }),
    write("/attachments/a.txt", "x"),
  ]);
  await rig.run("Go", {
    files: [upload("a.txt", "text/plain", "Mail ann@example.com"), upload("..", "text/plain", "Odd")],
  });
  expect(resultsOf(rig)).toEqual([/^Mail /, /a.txt:1: Mail /, /read-only/].map((one) => expect.stringMatching(one)));
  expect(resultsOf(rig).join()).not.toContain("ann@");
});

test("attach_file takes a workspace file as it is by then, through the output rails, whatever its name", async () => {
  const { dept, result, results } = await solo({ ...GIVER, guardrails: { output: { redact_pii: true } } }, [
    write("a/index.ts", "first"),
    attach("a/index.ts"),
    edit("a/index.ts", "first", "second"),
    attach("a/index.ts"),
    write("b/index.ts", "other"),
    attach("b/index.ts"),
    write("mail.png", "ann@example.com"),
    attach("mail.png", { media_type: "application/pdf" }),
    write("mail.pdf", "%PDF-1.4 ann@example.com"),
    attach("mail.pdf"),
    ...["../own", "a", "none"].map((name) => attach(name)),
  ]);
  expect(result.files.map(({ name, media_type }) => `${name} ${media_type}`)).toEqual([
    ...["index.ts", "b_index.ts", "mail.png"].map((name) => `${name} text/plain`),
    "mail.pdf application/pdf",
  ]);
  expect(await textsOf(dept, result.files)).toEqual([
    "second",
    "other",
    ...Array(2).fill(expect.not.stringContaining("ann@")),
  ]);
  expect(results.slice(-3)).toEqual(
    [/leads out/, /not an ordinary file/, /no file "none"/].map((one) => expect.stringMatching(one)),
  );
});

test("the end of a page does not cut in two what a rail looks for", async () => {
  const bytes = Buffer.from(`${"x ".repeat(15_996)}ann@example.com`);
  const agent = { workspace: {}, guardrails: { input: { deny: ["ann@example.com"] } } };
  const next = ({ results }) => read("/attachments/a.txt", { offset: Number(/offset (\d+)/.exec(results[0])[1]) });
  const rig = await setUp({ agents: { solo: agent }, replies: { solo: [read("/attachments/a.txt"), next, "Done"] } });
  const { result } = await rig.run("Go", { files: [upload("a.txt", "text/plain", bytes)] });
  expect([result.reason?.code, rig.model.requests.length]).toEqual(["guardrail", 2]);
});

test("no secret leaves in a file, or in half at the end of a page", async () => {
  const key = "key-0123456789";
  const agent = { ...GIVER, credential_slots: [{ ref: "k", env: "K", allowed_hosts: ["example.com"] }] };
  const { dept, result, results } = await solo(
    agent,
    (files) => {
      writeFiles(files, { text: `It is ${key}`, binary: Buffer.from(`\0${key}`), long: `${".".repeat(31_990)}${key}` });
      return [attach("text"), attach("binary"), read("long")];
    },
    { env: { K: key } },
  );
  expect(await textsOf(dept, result.files)).toEqual(["It is [secret]"]);
  expect(results[1]).toContain("holds a secret");
  expect(results[2]).not.toContain("key-");
});

test("a brief names a workspace file, but not in the reply that changes it, nor past an output rail", async () => {
  const handOver = delegate("clerk", "Read", { files: ["notes/a.md"] });
  const rig = await setUp({
    team: hub(["boss", "clerk"]),
    agents: { boss: { ...WRITER, guardrails: { output: { deny: ["internal"] } } } },
    replies: {
      boss: [
        { calls: [write("notes/a.md", "The plan"), handOver] },
        handOver,
        edit("notes/a.md", "plan", "internal plan"),
        handOver,
      ],
      clerk: "Read",
    },
  });
  const { result } = await rig.run();
  expect(rig.model.callsOf("boss")[1].results[1]).toContain("Send it again");
  expect(rig.model.callsOf("clerk").map(({ brief }) => brief)).toEqual([
    expect.stringMatching(/"a.md"[\s\S]*The plan/),
  ]);
  expect(result.reason.code).toBe("guardrail");
});

test("a step of a plan is given a workspace file", async () => {
  const steps = [{ id: "one", member: "clerk", goal: "Read", files: ["a.md"] }];
  const rig = await setUp({
    team: {
      members: membersOf(["boss", "clerk"]),
      orchestration: { mode: "orchestrator", planner: "boss", style: "dynamic" },
    },
    agents: { boss: WRITER },
    replies: { boss: [write("a.md", "The plan"), call("submit_plan", { steps }), "Done"], clerk: "Read" },
  });
  await rig.run();
  expect(rig.model.callsOf("clerk")[0].brief).toContain("The plan");
});

test("wherever the journal is cut, a queued subagent gets the file as it was when it was handed over", async () => {
  const spawn = (goal) => call("spawn_agent", { agent: "clerk", goal, files: ["a.md"] });
  let wasCut = true;
  for (let lastId = 8; wasCut; lastId += 3) {
    const rig = await setUp({
      team: hub(["boss", "clerk"]),
      agents: { boss: { ...WRITER, sub_agents: { enabled: true, max_concurrent: 1, allowed_agents: ["clerk"] } } },
      replies: {
        boss: [
          write("a.md", "early"),
          { calls: [spawn("One"), spawn("Two")] },
          write("a.md", "late"),
          call("collect_agents"),
          "Done",
        ],
        clerk: "Read",
      },
    });
    const ran = await runWithCut(rig, lastId, {});
    wasCut = ran.wasCut;
    expect(ran.result.status).toBe("completed");
    const briefs = rig.model
      .callsOf("clerk")
      .map(({ brief }) => `${brief.slice(0, 3)} ${/<file>\n(.*)/.exec(brief)?.[1]}`);
    expect(new Set(briefs)).toEqual(new Set(["One early", "Two early"]));
  }
});
