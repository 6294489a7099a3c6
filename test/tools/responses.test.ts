import { brotliCompressSync, deflateSync, gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { never, until } from "../rig/server.ts";
import { oneTool } from "./one-tool.ts";

const TEXT = "Größe: 5 € 字";
const MIB = 1024 * 1024;

async function toldOf(body, headers = {}, { status = 200, ...action } = {}) {
  const handler = (_request, response) => void response.writeHead(status, headers).end(body);
  const rig = await oneTool({ action: { method: "GET", ...action } }, { handler });
  return (await rig.make({})).told[0];
}

test.each([
  ["no content type", TEXT, {}, TEXT],
  ["a byte-order mark", `\ufeff${TEXT}`, { "content-type": "text/csv" }, TEXT],
  ["Latin-1", Buffer.from("Größe", "latin1"), { "content-type": "text/plain; charset=ISO-8859-1" }, "Größe"],
  ["Windows-1252", Buffer.from([0x35, 0x80]), { "content-type": 'text/plain; charset="windows-1252"' }, "5€"],
  ["Shift JIS", Buffer.from([0x8e, 0x9a]), { "content-type": "text/plain; charset=Shift_JIS" }, "字"],
  ["UTF-16", Buffer.from(`\ufeff${TEXT}`, "utf16le"), { "content-type": "text/plain; charset=utf-16" }, TEXT],
  ["an unknown charset", TEXT, { "content-type": "text/plain; charset=none" }, TEXT],
  ["bytes that are not UTF-8", Buffer.from([0x61, 0xff, 0x62]), {}, "a\ufffdb"],
  ["gzip", gzipSync(TEXT), { "content-encoding": "gzip" }, TEXT],
  ["deflate", deflateSync(TEXT), { "content-encoding": "deflate" }, TEXT],
  ["Brotli", brotliCompressSync(TEXT), { "content-encoding": "br" }, TEXT],
  ["an encoding and no body", "", { "content-encoding": "gzip" }, "HTTP 200"],
  [
    "a picture",
    Buffer.from([0x89, 0, 0]),
    { "content-type": "image/png" },
    expect.stringContaining("image/png, which is not text"),
  ],
  ["broken gzip", "plain", { "content-encoding": "gzip" }, expect.stringContaining("The response is cut here")],
])("a response with %s reaches the model as text", async (_how, body, headers, told) => {
  expect(await toldOf(body, headers)).toEqual(told);
});

test("an error's status and body reach the model", async () => {
  expect(await toldOf("No such order", {}, { status: 404 })).toBe("HTTP 404: No such order");
});

test("a response is cut after max_response_bytes, between characters, and the cut is marked", async () => {
  expect(await toldOf("字字", {}, { max_response_bytes: 6 })).toBe("字字");
  expect(await toldOf("字字字", {}, { max_response_bytes: 7 })).toBe(
    "字字\n[The response is cut here: it is larger than max_response_bytes (7).]",
  );
});

test("the limit counts what a compressed response expands to", async () => {
  const told = await toldOf(gzipSync("x".repeat(20 * MIB)), { "content-encoding": "gzip" }, { max_response_bytes: 5 });
  expect(told).toMatch(/^xxxxx\n\[The response is cut/);
});

test("a response that never ends is cut at 16 MiB, and its connection is closed", async () => {
  const handler = (_request, response) => {
    const more = () => response.write("x".repeat(64 * 1024));
    response.on("drain", more);
    more();
  };
  const rig = await oneTool({ action: { method: "GET" } }, { handler });
  const { events } = await rig.make({});

  const { page, lost, note } = events.find(({ type }) => type === "tool.ended").result;
  expect(page.total).toBe(16 * MIB);
  expect(note).toBe(`[The response is cut here: ${lost}.]`);
  await until(() => rig.sent[0].closed);
});

test("a read that gets no answer in timeout_secs fails, and its connections are closed", async () => {
  const rig = await oneTool({ action: { method: "GET", timeout_secs: 0.2 } }, { handler: () => never });
  const { told, result } = await rig.make({});

  expect(told[0]).toContain("no answer came in 0.2 s");
  expect(result.status).toBe("completed");
  await until(() => rig.sent.every(({ closed }) => closed));
});

test.each([
  ["stalls", {}, "The start"],
  ["stalls while compressed", { "content-encoding": "gzip" }, gzipSync("The start").subarray(0, -8)],
])("a response that %s is cut at the timeout", async (_how, headers, start) => {
  const handler = (_request, response) => void response.writeHead(200, headers).write(start);
  const rig = await oneTool({ action: { method: "GET", timeout_secs: 1.5 } }, { handler });
  const { told } = await rig.make({});

  expect(told).toEqual(["The start\n[The response is cut here: no answer came in 1.5 s.]"]);
});
