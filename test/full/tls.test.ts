import { chownSync, copyFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { call } from "../rig/model-server.ts";
import { setUp } from "../rig/project.ts";
import { until } from "../rig/server.ts";
import { query, startCluster } from "./postgres/cluster.mjs";
import { behindTls, certificate } from "./tls-rig.ts";

// These run the built command, since Node reads its extra certificates only as it starts.

async function payingAgent({ ofModel, ofTool, trusted }) {
  const rig = await setUp({
    replies: { solo: [call("pay"), ({ results }) => `Told: ${results[0]}`] },
    env: { NODE_EXTRA_CA_CERTS: trusted.cert },
  });
  const [model, tool] = await Promise.all([behindTls(rig.model, ofModel), behindTls(rig.tools, ofTool)]);
  rig.redefine({
    agents: { solo: { tools: [rig.tools.tool("pay", { action: { url: `https://${tool}/pay` } })] } },
    project: { providers: { lab: { base_url: `https://${model}/v1` } }, network: { allow_private: [tool] } },
  });
  return { ...rig, result: (await rig.cli("run", "solo", "Go", "--json")).json };
}

test("a model and a tool are reached over TLS", async () => {
  const trusted = certificate();
  const { result, tools } = await payingAgent({ ofModel: trusted, ofTool: trusted, trusted });
  expect(result).toMatchObject({ status: "completed", output: expect.stringContaining('{"done":"pay"}') });
  expect(tools.requests).toHaveLength(1);
});

test("a write to a server whose certificate is not trusted is not sent, and nobody is asked what became of it", async () => {
  const trusted = certificate();
  const { result, tools } = await payingAgent({ ofModel: trusted, ofTool: certificate(), trusted });
  expect(result).toMatchObject({ status: "completed", pending: [], output: expect.stringContaining("certificate") });
  expect(tools.requests).toEqual([]);
});

test("a provider whose certificate names another host is sent nothing, and charges nothing", async () => {
  const trusted = certificate("DNS:other.example.com");
  const { result, model } = await payingAgent({ ofModel: trusted, ofTool: trusted, trusted });
  expect(result).toMatchObject({
    status: "failed",
    cost_usd: 0,
    reason: { message: expect.stringContaining("altnames") },
  });
  expect(model.requests).toEqual([]);
});

test("PostgreSQL is reached over TLS, and only with a certificate that is trusted", async () => {
  const cluster = await startCluster();
  onTestFinished(cluster.stop);
  const { cert, key } = certificate();
  const [{ data_directory: data }] = await query(cluster.url, "SHOW data_directory");
  for (const [from, name] of [
    [cert, "server.crt"],
    [key, "server.key"],
  ]) {
    copyFileSync(from, join(data, name));
    chownSync(join(data, name), statSync(data).uid, statSync(data).gid);
  }
  await query(cluster.url, "ALTER SYSTEM SET ssl = on");
  await query(cluster.url, "SELECT pg_reload_conf()");
  await until(async () => (await query(cluster.url, "SHOW ssl"))[0].ssl === "on");

  const runOn = async (options) => {
    const rig = await setUp({ replies: { solo: "Done" }, env: { DEPT_STORE: `${cluster.url}?${options}` } });
    return rig.cli("run", "solo", "Go");
  };
  expect(await runOn(`sslmode=verify-full&sslrootcert=${encodeURIComponent(cert)}`)).toMatchObject({ code: 0 });
  expect(await runOn("sslmode=verify-full")).toMatchObject({ code: 1, stderr: expect.stringContaining("certificate") });
});
