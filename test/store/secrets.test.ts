import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { startCollector } from "../rig/collector.ts";
import { call } from "../rig/model-server.ts";
import { setUp } from "../rig/project.ts";
import { spawnServer } from "../rig/serve.ts";
import { sendJson, until } from "../rig/server.ts";
import { contentsOf } from "../rig/store.ts";
import { GATED, READ_ONLY } from "../rig/tool-server.ts";

const KEYS = { model: "dummy-model-key-71c4", tool: "dummy-tool-key-93be", collector: "dummy-collector-key-25af" };

const formsOf = (secret) => [secret, btoa(secret).replace(/=+$/, ""), Buffer.from(secret).toString("hex")];

test("J1: no key or token is in the store, logs, events, spans, a recording or an export, and the run goes on", async () => {
  // Every server echoes the key that it was sent.
  const echo = ({ headers }) => `You sent ${headers.authorization}`;
  const collector = await startCollector((request, response) => {
    if (request.path === "/v1/metrics") sendJson(response, { message: echo(request) }, 401);
  });
  let asked = 0;
  const refuseOnce = (request) =>
    asked++ === 0 ? { status: 429, headers: { "retry-after": "0.01" }, error: echo(request) } : call("lookup");
  const action = { auth_ref: "shop" };
  const rig = await setUp({
    env: {
      ...collector.env,
      LAB_KEY: KEYS.model,
      SHOP_TOKEN: KEYS.tool,
      OTEL_EXPORTER_OTLP_HEADERS: `authorization=Bearer%20${KEYS.collector}`,
    },
    agents: (tools) => ({
      a: {
        tools: [tools.tool("lookup", { ...READ_ONLY, action }), tools.tool("refund", { ...GATED, action })],
        credential_slots: [{ ref: "shop", env: "SHOP_TOKEN", allowed_hosts: [tools.host] }],
      },
    }),
    handlers: { lookup: (request, response) => sendJson(response, echo(request), 403), refund: echo },
    replies: { a: [refuseOnce, call("refund"), echo] },
  });
  const providers = { lab: { base_url: `${rig.model.url}/v1`, api_key_env: "LAB_KEY" } };
  rig.redefine({ project: { ...collector.project({ content: true }), providers } });

  const server = await spawnServer(rig);
  const token = await server.admit("a");
  const input = `Refund me. I found ${Object.values(KEYS).join(" and ")}`;
  const { run_id } = (await server.api("POST", "/runs", { token, body: { name: "a", input } })).body;
  const pending = await until(async () => (await server.api("GET", `/runs/${run_id}`)).body.pending[0]);
  const stream = await server.send("GET", `/api/v1/runs/${run_id}/events`);
  const whileWaiting = await contentsOf(rig);
  const [served, events] = await Promise.all([server.kill("SIGTERM"), stream.text()]);

  // Another process has to look each key up again.
  const approved = await rig.cli("approve", pending.id, "--json");
  expect(approved.json).toMatchObject({ status: "completed", output: "You sent Bearer [secret]" });
  const keysSeenBy = ({ requests }) => [...new Set(requests.map(({ headers }) => headers.authorization))];
  expect([rig.model, rig.tools, collector].map(keysSeenBy)).toEqual(
    Object.values(KEYS).map((key) => [`Bearer ${key}`]),
  );
  expect(rig.tools.callsOf("refund")).toHaveLength(1);

  const [shown, recorded, exported] = await Promise.all([
    rig.cli("show", run_id),
    rig.cli("test", "--from", run_id, "--json"),
    rig.cli("export", join(rig.dir, "export.jsonl")),
  ]);
  const places = {
    whileWaiting,
    store: await contentsOf(rig),
    logs: [served, approved, shown, recorded, exported].map(({ stderr }) => stderr).join("\n") + approved.stdout,
    events,
    transcript: shown.stdout,
    spans: collector.text(),
    recording: readFileSync(join(rig.dir, recorded.json.file), "utf8"),
    export: readFileSync(join(rig.dir, "export.jsonl"), "utf8"),
  };
  const forms = [...Object.values(KEYS), token].flatMap(formsOf);
  for (const [place, text] of Object.entries(places)) {
    // The mask shows that a key came this way, and that the search is of the right text.
    expect([place, text.includes("[secret]"), forms.filter((form) => text.includes(form))]).toEqual([place, true, []]);
  }
  expect(collector.spans().flatMap((span) => span["error.type"] ?? [])).toEqual(["model_failed", "tool_failed"]);
  expect(approved.stderr).toContain("did not take some metrics (HTTP 401)");
});
