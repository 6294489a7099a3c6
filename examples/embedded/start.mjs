// Starts a courier's API on loopback, builds the page, and runs app.ts in a fresh copy of team/.
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { appendFileSync, cpSync, existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join, resolve } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { parse as parseEnv } from "dotenv";
import { build } from "vite";
import { chooseModel } from "../support/choose-model.mjs";

const QUIETLY = { configFile: false, logLevel: "error" };

const here = (path) => fileURLToPath(new URL(path, import.meta.url));
const library = pathToFileURL(resolve(process.env.DEPT_CLI || here("../../dist/cli.js"), "../index.js")).href;
const dir = resolve(process.env.DEPT_EXAMPLE_DIR || here(".dept"), `${Date.now()}-${process.pid}`);

async function startCourier() {
  const server = createServer(({ url }, response) => {
    const parcel = url === "/parcels/PX-77" ? { status: "on its way", due: "Thursday" } : undefined;
    response.writeHead(parcel ? 200 : 404, { "content-type": "application/json" });
    response.end(JSON.stringify(parcel ?? { error: "There is no such parcel." }));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return `127.0.0.1:${server.address().port}`;
}

function copyTeam(courier, model) {
  mkdirSync(dir, { recursive: true });
  cpSync(here("team"), join(dir, "team"), { recursive: true, filter: (path) => !path.endsWith(".dept") });
  for (const file of ["dept.yaml", "agents/orders.yaml"].map((name) => join(dir, "team", name))) {
    writeFileSync(file, readFileSync(file, "utf8").replaceAll("127.0.0.1:9000", courier));
  }
  if (model) appendFileSync(join(dir, "team/dept.yaml"), `model: ${JSON.stringify(model)}\n`);
}

/** Node 20 cannot run TypeScript itself. In a project of your own, "dept-agents" is an installed package. */
function buildApp() {
  const resolveId = (id) => (id === "dept-agents" ? { id: library, external: true } : undefined);
  return build({
    ...QUIETLY,
    root: here("."),
    plugins: [{ name: "dept-agents", enforce: "pre", resolveId }],
    ssr: { noExternal: true },
    build: { ssr: "app.ts", outDir: join(dir, "server"), rolldownOptions: { output: { entryFileNames: "app.mjs" } } },
  });
}

for (const [name, value] of Object.entries(existsSync(".env") ? parseEnv(readFileSync(".env")) : {})) {
  process.env[name] ||= value;
}
Object.assign(process.env, { DEPT_ADMIN_TOKEN: randomUUID(), DEPT_STORE: "" });
const { model, label } = await chooseModel(process.env);
copyTeam(await startCourier(), model);
await build({ ...QUIETLY, root: here("page"), build: { outDir: join(dir, "public") } });
await buildApp();

process.chdir(dir);
const { server } = await import(pathToFileURL(join(dir, "server/app.mjs")).href);
server.on("error", ({ message }) => {
  console.error(`error: The app cannot listen (${message}).\nSet PORT to a free one.`);
  process.exit(2);
});
if (!server.listening) await once(server, "listening");
const url = `http://127.0.0.1:${server.address().port}`;
console.log(
  `${label}\n\nThe shop's chat: ${url}\nThe staff's inbox: ${url}/dept/inbox?token=${process.env.DEPT_ADMIN_TOKEN}`,
);
console.log("Ctrl-C stops it.");
