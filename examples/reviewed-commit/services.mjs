// What stands in for the outside: a Git repository, and a mock that takes pull requests and deployments.
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { createServer } from "node:http";
import { dirname, join } from "node:path";
import { json } from "node:stream/consumers";
import { fileURLToPath } from "node:url";

/** Made up, and known only to the mock. Each opens one path. */
export const KEYS = { FORGE_TOKEN: "demo-forge-key", DEPLOY_TOKEN: "demo-deploy-key" };

const ROUTES = {
  "/pulls": { key: KEYS.FORGE_TOKEN, answer: { number: 1, state: "open" } },
  "/deployments": { key: KEYS.DEPLOY_TOKEN, answer: { environment: "staging", state: "live" } },
};

/** A bare repository whose main holds the files in seed/. One that is there already is kept. */
export function makeRepository(dir) {
  const path = join(dir, ".dept", "shop.git");
  if (existsSync(path)) return path;
  const settings = ["user.name=Example", "user.email=example@dept.invalid", "commit.gpgSign=false"];
  const flags = [...settings.flatMap((setting) => ["-c", setting]), "--git-dir", path, "--work-tree", "."];
  execFileSync("git", ["init", "--quiet", "--bare", "--initial-branch=main", path]);
  execFileSync("git", [...flags, "add", "."], { cwd: join(dir, "seed") });
  execFileSync("git", [...flags, "commit", "--quiet", "-m", "Add prices up"], { cwd: join(dir, "seed") });
  return path;
}

export async function startMock(port, onAccepted) {
  const server = createServer(async (request, response) => {
    const route = ROUTES[request.url];
    const isAllowed = route !== undefined && request.headers.authorization === `Bearer ${route.key}`;
    if (isAllowed) onAccepted({ path: request.url, body: await json(request).catch(() => null) });
    response.writeHead(isAllowed ? 201 : 401, { "content-type": "application/json" });
    response.end(JSON.stringify(isAllowed ? route.answer : { error: "That key is not for this." }));
  });
  await once(server.listen(port, "127.0.0.1"), "listening");
  return server;
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  const path = makeRepository(dirname(process.argv[1]));
  await startMock(8790, (request) => console.log(`POST ${request.path} ${JSON.stringify(request.body)}`));
  console.log(`The repository is ${path}. The mock listens on 127.0.0.1:8790 until you press Ctrl-C.`);
}
