import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { connect } from "node:net";
import { join } from "node:path";
import { createServer } from "node:tls";
import { onTestFinished } from "vitest";
import { makeFolder } from "../rig/project.ts";

export function certificate(names = "IP:127.0.0.1,DNS:localhost") {
  const dir = makeFolder();
  const [cert, key] = [join(dir, "server.crt"), join(dir, "server.key")];
  const kind = "req -x509 -nodes -days 1 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=test".split(" ");
  const files = ["-out", cert, "-keyout", key];
  execFileSync("openssl", [...kind, "-addext", `subjectAltName=${names}`, ...files], { stdio: "pipe" });
  return { cert, key };
}

/** Puts TLS in front of one of the rig's servers. Like a hosted one, it would rather speak HTTP/2. */
export async function behindTls({ url }, { cert, key }, onConnection = () => {}) {
  const options = { cert: readFileSync(cert), key: readFileSync(key), ALPNProtocols: ["h2", "http/1.1"] };
  const front = createServer(options, (socket) => {
    const back = connect(Number(new URL(url).port), "127.0.0.1").on("error", () => socket.destroy());
    socket.on("error", () => back.destroy());
    socket.pipe(back).pipe(socket);
  });
  await once(front.on("connection", onConnection).listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void front.close());
  return `127.0.0.1:${front.address().port}`;
}
