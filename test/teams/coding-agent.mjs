// A scripted agent that speaks the Agent Client Protocol. No model is behind it.
// Its folder holds script.json, and gets a ledger of all that it hears and does.
import { spawn } from "node:child_process";
import { appendFileSync, existsSync, readFileSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { createInterface } from "node:readline";

const [, , folder] = process.argv;
const script = JSON.parse(readFileSync(join(folder, "script.json"), "utf8"));
const ledger = join(folder, "ledger.jsonl");
const log = (entry) => appendFileSync(ledger, `${JSON.stringify({ pid: process.pid, ...entry })}\n`);
const send = (message) => process.stdout.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
const update = (update) => send({ method: "session/update", params: { sessionId: "s", update } });
const chunk = (kind, text) => update({ sessionUpdate: `agent_${kind}_chunk`, content: { type: "text", text } });
const never = new Promise(() => {});
const waiting = new Map();
let calls = 0;
let cancel = () => {};

function ask(toolCall, kinds = ["allow_always", "allow_once", "reject_always", "reject_once"]) {
  const id = `ask-${calls}`;
  const options = kinds.map((kind) => ({ optionId: kind, name: kind, kind }));
  send({ id, method: "session/request_permission", params: { sessionId: "s", toolCall, options } });
  return new Promise((answer) => waiting.set(id, answer));
}

/** Appends a line to a file, so that doing it twice shows. */
async function call({ append, to = "notes.txt", command, kind, asks = true, options, id, ends = true }) {
  const toolCallId = id ?? `${process.pid}-${calls}`;
  calls += 1;
  const path = resolve(to);
  const oldText = existsSync(path) ? readFileSync(path, "utf8") : null;
  const edit = {
    kind: "edit",
    title: `Edit ${to}`,
    content: [{ type: "diff", path, oldText, newText: `${oldText ?? ""}${append}\n` }],
  };
  const details = append ? edit : { kind: kind ?? "execute", title: command, rawInput: { command } };
  update({ sessionUpdate: "tool_call", toolCallId, status: asks ? "pending" : "in_progress", ...details });
  const { optionId = "cancelled" } = asks ? (await ask({ toolCallId }, options)).outcome : { optionId: "allow" };
  if (asks) log({ answer: optionId });
  const isAllowed = optionId.startsWith("allow");
  if (isAllowed && append) appendFileSync(path, `${append}\n`);
  const status = isAllowed ? "completed" : "failed";
  if (ends) update({ sessionUpdate: "tool_call_update", toolCallId, status, rawOutput: `It ${status}.` });
}

const STEPS = {
  call,
  say: (text) => chunk("message", text),
  sayTimes: ([text, times]) => chunk("message", text.repeat(times)),
  think: (text) => chunk("thought", text),
  cost: (amount) => update({ sessionUpdate: "usage_update", used: 1, size: 9, cost: { amount, currency: "USD" } }),
  print: (text) => process.stdout.write(text),
  blank: (length) => new Promise((sent) => process.stdout.write(`${" ".repeat(length)}\n`, sent)),
  child: () => log({ child: spawn(process.execPath, ["-e", "setInterval(() => {}, 1000)"], { stdio: "ignore" }).pid }),
  crash: (text) => process.stderr.write(text, () => process.exit(7)) && never,
  async until(file) {
    log({ waits: file });
    while (!existsSync(join(folder, file))) await new Promise((wake) => setTimeout(wake, 10));
  },
};

async function play(steps) {
  for (const step of steps) {
    const [[name, value]] = Object.entries(step);
    if (name === "end") return { result: value };
    if (name === "error") return { error: value };
    await STEPS[name](value);
  }
  return { result: { stopReason: "end_turn" } };
}

const METHODS = {
  async initialize() {
    if (script.start) return play(script.start);
    return { result: { protocolVersion: 1, agentCapabilities: script.capabilities ?? {} } };
  },
  "session/new": () => ({ result: { sessionId: `session-${process.pid}` } }),
  "session/load"() {
    if (script.forgets) return { error: { code: -32002, message: "No such session" } };
    chunk("message", "A replay.");
    update({ sessionUpdate: "tool_call", toolCallId: "old", title: "A replayed call", status: "completed" });
    return { result: {} };
  },
  "session/cancel": () => script.ignoresCancel || cancel({ result: { stopReason: "cancelled" } }),
  "session/prompt"() {
    const turn = readFileSync(ledger, "utf8").split('"method":"session/prompt"').length - 2;
    return Promise.race([play(script.turns[turn]), new Promise((resolve) => (cancel = resolve))]);
  },
};

writeFileSync(join(folder, "env.json"), JSON.stringify(process.env));
log({ cwd: process.cwd() });
createInterface({ input: process.stdin })
  .on("line", async (line) => {
    const { id, method, params, result } = JSON.parse(line);
    if (!method) return waiting.get(id)?.(result);
    log({ method, params });
    const response = await METHODS[method](params);
    if (id !== undefined) send({ id, ...response });
  })
  .on("close", () => script.ignoresCancel || process.exit(0));
setInterval(() => {}, 1000);
