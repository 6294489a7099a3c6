import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

// node bench/catalog.mjs [agents]: the time that a new process takes to open a project. No two schemas are alike.

const RUNS = 5;

const manifest = (n) => `name: Agent ${n}
description: Settles the orders of shop ${n}.
system_prompt: |
  You settle billing questions for shop ${n}.
  Look the order up before you refund it, and say what you did.
output_schema: {type: object, properties: {refunded_${n}: {type: boolean}}, required: [refunded_${n}]}
tools:
  - name: get_order
    description: Look an order up.
    input_schema: {type: object, properties: {order_${n}: {type: string}}, required: [order_${n}]}
    action:
      type: http
      url: https://shop${n}.example.com/orders/{order_${n}}
      auth_ref: shop
  - name: refund
    description: Refund an order, fully or in part.
    input_schema:
      type: object
      properties: {order_${n}: {type: string}, amount: {type: number}}
      required: [order_${n}, amount]
    action:
      type: http
      method: POST
      url: https://shop${n}.example.com/orders/{order_${n}}/refunds
      body_template: {amount: "{amount}"}
      auth_ref: shop
    approval: human
    max_amount: 200
credential_slots:
  - {ref: shop, env: SHOP_${n}_TOKEN, allowed_hosts: [shop${n}.example.com]}
`;

async function load(dir, agents) {
  const { open } = await import(process.env.DEPT_ENTRY ?? "dept-agents");
  const cpuBefore = process.cpuUsage();
  const before = performance.now();
  const dept = await open({ dir, env: {} });
  const { user, system } = process.cpuUsage(cpuBefore);
  const seconds = (performance.now() - before) / 1000;
  // Only a sound agent gets as far as needing its key.
  const { message } = await dept.run(`agent-${agents - 1}`, "Go").catch((error) => error);
  await dept.close();
  if (!/_TOKEN/.test(message)) throw new Error(`The last agent did not load: ${message}`);
  return { seconds, cpuMs: (user + system) / 1000 };
}

function measure(agents) {
  const dir = mkdtempSync(join(tmpdir(), "dept-bench-"));
  try {
    mkdirSync(join(dir, "agents"));
    writeFileSync(join(dir, "dept.yaml"), "model: ollama/bench\n");
    for (let n = 0; n < agents; n++) writeFileSync(join(dir, "agents", `agent-${n}.yaml`), manifest(n));
    const once = () =>
      JSON.parse(execFileSync(process.execPath, [...process.execArgv, fileURLToPath(import.meta.url), agents, dir]));
    const runs = Array.from({ length: RUNS }, once).sort((a, b) => a.seconds - b.seconds);
    return { agents, ...runs[Math.floor(RUNS / 2)], slowestSeconds: runs.at(-1).seconds };
  } finally {
    rmSync(dir, { recursive: true });
  }
}

const [agents = "1000", dir] = process.argv.slice(2);
console.log(JSON.stringify(dir ? await load(dir, Number(agents)) : measure(Number(agents))));
