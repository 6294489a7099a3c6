import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { PHOTO, pdfOf, upload } from "../rig/files.ts";
import { call, delegate } from "../rig/model-server.ts";
import { hub, membersOf, pipeline, setUp } from "../rig/project.ts";
import { startServer } from "../rig/serve.ts";

const sha256 = (bytes) => createHash("sha256").update(bytes).digest("hex");
const ROWS = Array.from({ length: 100_000 }, (_, row) => `${row},Zoë,row-of-sales`).join("\r\n");
const SALES = upload("sales.csv", "text/csv", `\ufeff${ROWS}`);
const NOTE = upload("note.txt", "text/plain", "The code is 7.");

const imagesIn = ({ body }) =>
  body.messages
    .flatMap(({ content }) => (Array.isArray(content) ? content : []))
    .flatMap((part) => (part.image_url ? [Buffer.from(part.image_url.url.split(",")[1], "base64")] : []));

test("E7: a hub hands an image to one member and a 2 MB table to another, and each can read only its own", async () => {
  const pages = [];
  const readOn = ({ results }) => {
    const [, page, offset] = /^([\s\S]*)\n\[(?:\d+ more characters, from offset (\d+)\.|The file ends here\.)\]$/.exec(
      results[0],
    );
    pages.push(page);
    return offset ? call("read_attachment", { file: "sales.csv", offset: Number(offset) }) : "Read it all";
  };
  const first = { calls: ["sales.csv", "photo.png"].map((file) => call("read_attachment", { file })) };
  const rig = await setUp({
    team: hub(["boss", "eyes", { alias: "sums", max_turns: 100 }]),
    agents: { boss: { file_parts: [] }, sums: { context_window: 40_000, compact_at_tokens: 0 } },
    replies: {
      boss: [
        {
          calls: [
            delegate("eyes", "Look", { files: ["photo.png"] }),
            delegate("sums", "Add", { files: ["sales.csv"] }),
          ],
        },
        "Done",
      ],
      eyes: "A teapot",
      sums: (request) => (request.turn === 0 ? first : readOn(request)),
    },
  });
  const server = await startServer(rig);
  const token = await server.admit("team");
  const send = ({ name, media_type, data }) =>
    server.api("POST", `/files?name=${name}`, { token, body: data, headers: { "content-type": media_type } });
  const files = (await Promise.all([PHOTO, SALES].map(send))).map(({ body }) => body);
  const body = { name: "team", input: "Go", files: files.map(({ id }) => id) };

  expect((await server.api("POST", "/runs?wait=1", { token, body })).body).toMatchObject({
    output: "Done",
    degraded: false,
  });
  expect(SALES.data.length).toBeGreaterThan(2_000_000);
  expect(files.map((file) => file.sha256)).toEqual([sha256(PHOTO.data), sha256(SALES.data)]);
  const [eyes] = rig.model.callsOf("eyes");
  expect(imagesIn(eyes).map(sha256)).toEqual([sha256(PHOTO.data)]);
  expect(sha256(pages.join(""))).toBe(sha256(ROWS.replaceAll("\r\n", "\n")));
  expect(eyes.raw).not.toMatch(/sales|read_attachment/);
  expect(rig.model.callsOf("sums").flatMap(imagesIn)).toEqual([]);
  expect(rig.model.callsOf("sums")[1].results[1]).toContain('You have no file "photo.png"');
  for (const { raw } of rig.model.callsOf("boss")) expect(raw).not.toMatch(/row-of-sales|base64/);
});

test.each([
  [
    "is declared to take none",
    { file_parts: [] },
    "Unused",
    /cannot open "photo.png" \(image\/png\). It takes: text/,
    0,
  ],
  ["refuses them", {}, { status: 400, error: "image input is not supported" }, /was sent "photo.png".*file_parts/, 1],
])("E7: an image for a model that %s gives a clear error", async (_case, agent, reply, message, calls) => {
  const rig = await setUp({ agents: { solo: agent }, replies: { solo: reply } });
  const { result } = await rig.run("Look", { files: [PHOTO] });
  expect(result).toMatchObject({
    status: "failed",
    reason: { code: "unsupported_file", message: expect.stringMatching(message) },
  });
  expect(rig.model.requests).toHaveLength(calls);
});

test("a PDF goes as a file part and is reserved by its pages, and a broken one is refused", async () => {
  const rig = await setUp({ replies: { solo: "Read" } });
  const { events } = await rig.run("Read", { files: [pdfOf(3)] });
  expect(rig.model.requests[0].brief[1].file).toMatchObject({
    filename: "report.pdf",
    file_data: expect.stringMatching(/^data:application\/pdf/),
  });
  expect(events.find(({ type }) => type === "model.requested").reserved.input_tokens).toBeGreaterThan(30_000);
  expect(JSON.stringify(events)).not.toContain(pdfOf(3).data.toString("base64"));
  const broken = await rig.run("Read", { files: [upload("a.pdf", "application/pdf", "no")] });
  expect(broken.result.reason.code).toBe("unsupported_file");
});

test("a brief cannot name a file that its writer was not given, even by its id", async () => {
  const rig = await setUp({
    team: hub(["boss", "clerk"]),
    replies: {
      boss: [({ brief }) => delegate("clerk", "Read", { files: [brief.split("\n")[0]] }), (r) => r.results[0]],
    },
  });
  const [{ id }] = (await rig.run("note.txt!", { files: [NOTE] })).events[0].files;
  const { result } = await rig.run(id, { files: [upload("other.txt", "text/plain", "Other")] });
  expect(result.output).toBe(`You have no file "${id}". Your files: "other.txt".`);
  expect(rig.model.callsOf("clerk")).toEqual([]);
});

test.each([
  ["a short file", NOTE],
  ["a page of a long one", upload("long.txt", "text/plain", "The code is 7. ".repeat(2000))],
])("%s passes the reader's input rails", async (_case, file) => {
  const rig = await setUp({
    agents: { solo: { guardrails: { input: { deny: ["code is"] } } } },
    replies: { solo: [call("read_attachment", { file: file.name })] },
  });
  expect((await rig.run("Read", { files: [file] })).result.reason.code).toBe("guardrail");
  expect(rig.model.requests.filter(({ raw }) => raw.includes("code is"))).toEqual([]);
});

test("steps get the request's files and their dependencies', unless they map their input or say otherwise", async () => {
  const steps = [
    { id: "make", member: "make" },
    { id: "plain", member: "a", depends_on: ["make"] },
    { id: "mapped", member: "b", input: "input.text" },
    { id: "asked", member: "c", input: "input.text", files: true },
    { id: "spared", member: "d", files: false },
  ];
  const rig = await setUp({
    team: {
      members: membersOf(["make", "a", "b", "c", "d"]),
      orchestration: { mode: "workflow", steps, output: "steps.make.output" },
    },
    agents: { make: { output_files: true } },
    replies: { make: [call("attach_file", { name: "made.txt", text: "Made" }), "M"], a: "A", b: "B", c: "C", d: "D" },
  });
  const { result } = await rig.run("Go", { files: [NOTE] });
  const namesFor = (agent) => rig.model.callsOf(agent)[0].brief.match(/\w+\.txt/g) ?? [];
  expect(["a", "b", "c", "d"].map(namesFor)).toEqual([["note.txt", "made.txt"], [], ["note.txt"], []]);
  expect(result.files).toMatchObject([{ name: "made.txt", size: 4 }]);
});

test.each([
  [
    "spawn_agent",
    hub(["boss", "clerk"]),
    [call("spawn_agent", { agent: "clerk", goal: "Read", files: ["note.txt"] }), "Wait", "Wait", "Done"],
  ],
  [
    "submit_plan",
    {
      members: membersOf(["boss", "clerk"]),
      orchestration: { mode: "orchestrator", planner: "boss", style: "dynamic" },
    },
    [call("submit_plan", { steps: [{ id: "read", member: "clerk", goal: "Read", files: ["note.txt"] }] }), "Done"],
  ],
])("a file travels by %s", async (_tool, team, boss) => {
  const agents = { boss: { sub_agents: { enabled: true, allowed_agents: ["clerk"] } } };
  const rig = await setUp({ team, agents, replies: { boss, clerk: "Read" } });
  expect((await rig.run("Go", { files: [NOTE] })).result.output).toBe("Done");
  expect(rig.model.callsOf("clerk")[0].brief).toContain("The code is 7.");
});

test("a forwarded answer keeps its files, whose text passes the forwarder's rails too", async () => {
  const made = [
    call("attach_file", { name: "list.csv", media_type: "text/csv", text: "ann@example.com" }),
    call("attach_file", { name: "map.png", media_type: "image/png", url: "https://example.com/map.png" }),
  ];
  const rig = await setUp({
    team: hub(["boss", "clerk"]),
    agents: { boss: { guardrails: { output: { redact_pii: true } } }, clerk: { output_files: true } },
    replies: {
      boss: [delegate("clerk"), call("forward_answer", { agent: "clerk" })],
      clerk: [{ calls: made }, "Here"],
    },
  });
  const { dept, result } = await rig.run();
  expect(rig.model.callsOf("boss")[1].results[0]).toMatch(/handed back these files:\n- "list.csv".*\n- "map.png"/);
  expect(result.files).toMatchObject([{ name: "list.csv" }, { name: "map.png", url: "https://example.com/map.png" }]);
  expect(Buffer.from((await dept.file(result.files[0].id)).data).toString()).toBe("[email]");
});

test("`run --attach` sends a file to every stage, and `file` saves one without overwriting", async () => {
  const rig = await setUp({
    files: { "my notes.md": "The code is 7." },
    team: pipeline(["a", "b"]),
    agents: { b: { output_files: true } },
    replies: { a: "A", b: [call("attach_file", { name: "my notes.md" }), "B"] },
  });
  const { json } = await rig.cli("run", "team", "Go", "--attach", join(rig.dir, "my notes.md"), "--json");
  const save = (name) => rig.cli("file", json.files[0].id, join(rig.dir, name));
  const [saved, refused] = await Promise.all([save("copy.md"), save("dept.yaml")]);
  expect(rig.model.callsOf("a")[0].brief).toMatch(/text\/markdown[\s\S]*The code is 7/);
  expect([saved.code, refused.code]).toEqual([0, 2]);
  expect(readFileSync(join(rig.dir, "copy.md"), "utf8")).toBe("The code is 7.");
});

test.each([
  [[upload("big.txt", "text/plain", Buffer.alloc(10 * 2 ** 20 + 1))], "larger than 10 MiB"],
  [Array(17).fill(NOTE), "at most 16 files"],
  [[upload("../a.txt", "text/plain", "A")], "not a valid file name"],
  [[upload("a.txt", "text/plain\r\nx: y", "A")], "valid media type"],
])("a request with bad files is refused (%#)", async (files, message) => {
  const dept = await (await setUp({ replies: { solo: "A" } })).open();
  await expect(dept.run("solo", "Go", { files })).rejects.toThrow(message);
  expect(await dept.runs()).toEqual([]);
});

test.each([
  ["UTF-8", (text) => Buffer.from(text)],
  ["UTF-8 with a mark", (text) => Buffer.from(`\ufeff${text}`)],
  ["UTF-16", (text) => Buffer.from(`\ufeff${text}`, "utf16le")],
])("a known secret in an attachment in %s is masked before the file is stored", async (_encoding, save) => {
  const key = "the-dummy-key-of-the-shop";
  const credential_slots = [{ ref: "shop", env: "SHOP_KEY", allowed_hosts: ["shop.example.com"] }];
  const rig = await setUp({
    replies: { solo: ["Read."] },
    agents: { solo: { credential_slots } },
    env: { SHOP_KEY: key },
  });
  const files = [{ name: "app.log", media_type: "text/plain", data: save(`é sent ${key}\r\n`) }];
  const { dept, events } = await rig.run("Go", { files });
  const { data, size } = await dept.file(events[0].files[0].id);
  expect([Buffer.from(data).toString(), size]).toEqual(["é sent [secret]\r\n", data.length]);
});
