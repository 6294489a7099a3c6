// A stdio server whose every answer comes from the test, at the URL in its arguments.
import { request } from "node:http";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";

const [url, manner] = process.argv.slice(2);
const headers = { "content-type": "application/json", "x-pid": process.pid };
const post = (path, body, onResponse) =>
  request(url + path, { method: "POST", headers }, onResponse)
    .on("error", () => process.exit(9))
    .end(body);

// This request stays open for as long as the process lives.
post("/alive", JSON.stringify({ env: process.env, cwd: process.cwd() }));
console.log("Listening on stdio {as servers like to say}");

const lines = createInterface({ input: process.stdin });
if (manner === "stubborn") process.on("SIGTERM", () => {});
else lines.on("close", () => process.exit(0));

function flood(chunk) {
  process.stdout.write(chunk, () => flood(chunk));
}

lines.on("line", (line) =>
  post("/mcp", line, async (response) => {
    const body = await text(response);
    const act = response.headers["x-act"];
    if (act === "crash") process.stderr.write(body, () => process.exit(3));
    else if (act === "flood") flood(body.repeat(50_000));
    else if (body) console.log(body);
  }),
);
