import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { chownSync, copyFileSync, readFileSync, statSync } from "node:fs";
import { connect } from "node:net";
import { join } from "node:path";
import { createServer } from "node:tls";
import { expect, onTestFinished, test } from "vitest";
import { call } from "../rig/model-server.ts";
import { makeFolder, setUp } from "../rig/project.ts";
import { until } from "../rig/server.ts";
import { query, startCluster } from "./postgres/cluster.mjs";

// These run the built command, since Node reads its extra certificates only as it starts.

function certificate(names = "IP:127.0.0.1,DNS:localhost") {
  const dir = makeFolder();
  const [cert, key] = [join(dir, "server.crt"), join(dir, "server.key")];
  const kind = "req -x509 -nodes -days 1 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=test".split(" ");
  const files = ["-out", cert, "-keyout", key];
  execFileSync("openssl", [...kind, "-addext", `subjectAltName=${names}`, ...files], { stdio: "pipe" });
  return { cert, key };
}

/** Puts TLS in front of one of the rig's servers. Like a hosted one, it would rather speak HTTP/2. */
async function behindTls({ url }, { cert, key }) {
  const options = { cert: readFileSync(cert), key: readFileSync(key), ALPNProtocols: ["h2", "http/1.1"] };
  const front = createServer(options, (socket) => {
    const back = connect(Number(new URL(url).port), "127.0.0.1").on("error", () => socket.destroy());
    socket.on("error", () => back.destroy());
    socket.pipe(back).pipe(socket);
  });
  await once(front.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void front.close());
  return `127.0.0.1:${front.address().port}`;
}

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
