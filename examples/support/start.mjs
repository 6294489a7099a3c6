// Starts the shop, and runs the support team in team/ against it through the `dept` command.
import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { cpSync, existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { fileURLToPath } from "node:url";
import { parseArgs, stripVTControlCharacters } from "node:util";
import { parse as parseEnv } from "dotenv";
import { chooseModel } from "./choose-model.mjs";
import { readLedger, startShop } from "./shop.mjs";

const REQUEST = "The teapot in order 1042 arrived broken, and I would like a refund for it. And where is order 1043?";
const USAGE =
  'Use: npm start [-- --model provider/model] [-- "a request"], npm start -- --web [--port N], or npm start -- --approve | --deny';
const TO_THE_PAGE = "To chat with this team in the browser, watch it work and build your own:\n  npm start -- --web";
const WAITING = 3;

const here = (path) => fileURLToPath(new URL(path, import.meta.url));
const cli = process.env.DEPT_CLI || here("../../dist/cli.js");
/** Each start gets a project folder of its own in here, with its store and the shop's ledger. */
const home = process.env.DEPT_EXAMPLE_DIR || here(".dept");
const token = randomUUID();
const env = {
  ...(existsSync(".env") && parseEnv(readFileSync(".env"))),
  ...Object.fromEntries(Object.entries(process.env).filter(([, value]) => value)),
  SHOP_TOKEN: token,
  DEPT_STORE: "",
};

const say = (words) => console.log(stripVTControlCharacters(words));

/** Runs the command on this terminal, or quietly for its JSON. */
async function dept(dir, ...args) {
  const isJson = args.includes("--json");
  const child = spawn(process.execPath, [cli, "-C", dir, ...args], { env, stdio: isJson ? "pipe" : "inherit" });
  const stop = () => child.kill();
  process.once("SIGTERM", stop);
  const [[code], output] = await Promise.all([once(child, "close"), isJson && text(child.stdout)]);
  process.off("SIGTERM", stop);
  return isJson ? JSON.parse(output) : (code ?? 1);
}

const pendingIn = async (dir) => (await dept(dir, "pending", "--json")).pending ?? [];

function edit(path, change) {
  if (existsSync(path)) writeFileSync(path, change(readFileSync(path, "utf8")));
}

const modelFor = (named) => (named ? { model: named, label: `Using ${named}.` } : chooseModel(env));

/** Copies the team into a new `dir`, and points it at the shop. A run pins its tools' URLs, so the port is kept for next time. */
async function openShop(dir) {
  const portFile = join(dir, "port");
  const before = existsSync(portFile) ? Number(readFileSync(portFile, "utf8")) : undefined;
  const shop = await startShop({ token, ledgerFile: join(dir, "ledger.json"), port: before });
  if (before === undefined) cpSync(here("team"), dir, { recursive: true });
  for (const file of ["dept.yaml", ...readdirSync(here("team/agents")).map((name) => `agents/${name}`)]) {
    edit(join(dir, file), (old) => old.replaceAll(`127.0.0.1:${before ?? 9000}`, `127.0.0.1:${shop.port}`));
  }
  writeFileSync(portFile, String(shop.port));
  say(`The shop is open at http://127.0.0.1:${shop.port}`);
  return { ...shop, hasMoved: before !== undefined && before !== shop.port };
}

async function sumUp(dir, mayWait = true) {
  const refunds = readLedger(join(dir, "ledger.json"));
  const entries = refunds.map(({ refund_id, order_id, amount }) => `${refund_id}: $${amount} for order ${order_id}`);
  say(`\nThe shop's ledger of refunds:\n  ${entries.join("\n  ") || "empty"}`);
  const approvals = (mayWait ? await pendingIn(dir) : []).filter(({ kind }) => kind === "approval");
  if (approvals.length === 0) return;
  for (const { member, tool, arguments: args } of approvals) {
    say(`\nWaiting for your approval: ${member} wants to call ${tool} ${JSON.stringify(args)}`);
  }
  say("The shop closes with this command. These open it again, and run `dept approve` or `dept deny` for you:");
  say("  npm start -- --approve\n  npm start -- --deny");
}

async function start(request, named) {
  const { model, label } = await modelFor(named);
  const dir = join(home, `${Date.now()}-${process.pid}`);
  mkdirSync(dir, { recursive: true });
  const shop = await openShop(dir);
  say(`${label}\n\nCustomer c_17 writes: ${request}`);
  const flags = ["--var", "customer_id=c_17", ...(model ? ["--model", model] : [])];
  const code = await dept(dir, "run", "support", ...flags, "--", request).finally(shop.stop);
  await sumUp(dir, code === WAITING);
  say(`\n${TO_THE_PAGE}`);
  return code;
}

/** Serves the page until Ctrl-C. Its folder is the same each time, so that what was built there is kept. */
async function serve({ model: named, port }) {
  const { model, label } = await modelFor(named);
  const dir = join(home, "web");
  mkdirSync(dir, { recursive: true });
  const shop = await openShop(dir);
  edit(join(dir, "dept.yaml"), (old) => old.replace(/^model: .*\n/m, "") + (model ? `model: ${model}\n` : ""));
  const waiting = shop.hasMoved ? await pendingIn(dir) : [];
  for (const run of new Set(waiting.map(({ run_id }) => run_id))) await dept(dir, "resume", run, "--repin", "--json");
  say(label);
  if (model === "scripted/demo")
    say("The script fits only the request below. Any other, or a team of your own, needs a real model.");
  say(`The project is in ${dir}\n\nIn the page, chat with Support. Give customer_id as c_17, and write:`);
  say(`  ${REQUEST}\nCtrl-C stops the server and the shop.\n`);
  return dept(dir, "serve", "--log-level", "warn", ...(port ? ["--port", port] : [])).finally(shop.stop);
}

/** Settles what the latest start left waiting. */
async function decide(verdict) {
  const latest = existsSync(home)
    ? readdirSync(home)
        .filter((name) => /^\d+-\d+$/.test(name))
        .sort()
        .at(-1)
    : undefined;
  const dir = latest && join(home, latest);
  let pending = dir ? await pendingIn(dir) : [];
  const [first] = pending;
  if (!first) {
    say("Nothing is waiting. Run `npm start` first.");
    return 0;
  }
  const shop = await openShop(dir);
  // An approval covers one exact request. At a new port that is a new request, which the run has to ask for again.
  if (shop.hasMoved) pending = (await dept(dir, "resume", first.run_id, "--repin", "--json")).pending ?? [];
  const approval = pending.find(({ kind }) => kind === "approval");
  const code = approval ? await dept(dir, verdict, approval.id) : await dept(dir, "resume", first.run_id);
  shop.stop();
  await sumUp(dir);
  return code;
}

function readArguments() {
  const [flag, value] = [{ type: "boolean" }, { type: "string" }];
  const options = { approve: flag, deny: flag, web: flag, model: value, port: value };
  try {
    const parsed = parseArgs({ options, allowPositionals: true });
    const { approve, deny, web, port } = parsed.values;
    if ([approve, deny, web].filter(Boolean).length > 1)
      throw new Error("Give only one of --approve, --deny and --web.");
    if (port && !web) throw new Error("--port goes with --web.");
    return parsed;
  } catch (error) {
    console.error(`error: ${error.message}\n${USAGE}`);
    return process.exit(2);
  }
}

// A terminal sends Ctrl-C to `dept` too. The shop stays open while that cancels the run.
process.on("SIGINT", () => {});

const { values, positionals } = readArguments();
const verdict = ["approve", "deny"].find((name) => values[name]);
const request = positionals.join(" ") || REQUEST;
const code = await (values.web ? serve(values) : verdict ? decide(verdict) : start(request, values.model));
// A refund that waits for a person is what this example is there to show.
process.exitCode = code === WAITING ? 0 : code;
