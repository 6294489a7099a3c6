import { spawn } from "node:child_process";
import { EventEmitter, once } from "node:events";
import { createInterface } from "node:readline";
import { keysOf } from "./project.mjs";

const ELSEWHERE = ["--import", new URL("elsewhere.mjs", import.meta.url).href];

/**
 * The `dept` processes. Their logs say which runs each holds, which serves for pacing and timing and never for a
 * judgement. Emits "taken" and "rested", each with (run, member, log entry).
 */
export class Fleet extends EventEmitter {
  members = new Map();
  /** How often each error was logged. */
  errors = new Map();
  #options;
  #isClosed = false;

  /** `onError` hears of a process that ends unasked. */
  constructor(options) {
    super();
    this.#options = options;
  }

  /** Gives {url, admin_token}. */
  startServer(name = "server", flags = ["--queue-only"], isElsewhere = false) {
    return this.#start(name, ["serve", ...flags, "--port", "0"], isElsewhere);
  }

  startWorker(isElsewhere) {
    return this.#start(`worker-${this.members.size}`, ["worker"], isElsewhere);
  }

  async #start(name, args, isElsewhere = false) {
    if (this.#isClosed) return undefined;
    const { cli, dir, store, nodeFlags = [], onError } = this.#options;
    const env = { PATH: process.env.PATH, ...keysOf(name), ...(store && { DEPT_STORE: store }) };
    const argv = [...nodeFlags, ...(isElsewhere ? ELSEWHERE : []), cli, "-C", dir, ...args, "--json"];
    const child = spawn(process.execPath, argv, { env, stdio: ["ignore", "pipe", "pipe"] });
    const member = { name, child, isElsewhere, state: "starting", holds: new Set(), closed: once(child, "close") };
    this.members.set(name, member);
    let words = "";
    createInterface(child.stderr).on("line", (line) => {
      if (line.startsWith('{"level"') && line.endsWith("}")) this.#read(member, JSON.parse(line));
      else words = `${words}\n${line}`.slice(-2000);
    });
    const printed = createInterface(child.stdout).on("line", (line) => {
      words += `\n${line}`;
    });
    const first = await Promise.race([once(printed, "line"), member.closed.then(() => [])]);
    const greeting = first[0]?.match(/^\{"(url|pid)"/) ? JSON.parse(first[0]) : undefined;
    if (greeting) {
      words = "";
      if (member.state === "starting") member.state = "awake";
      member.closed.then(([code, signal]) => {
        if (member.state !== "killed") onError(new Error(`${name} ended unasked, with ${signal ?? code}.${words}`));
      });
      return greeting;
    }
    await member.closed;
    if (this.#isClosed) return undefined;
    member.state = "killed";
    throw new Error(`${name} did not start.${words}`);
  }

  #read(member, entry) {
    const { msg, run, level, error } = entry;
    if (level === "error") {
      const kind = `${msg}: ${(error ?? entry.message)?.split("\n")[0]}`;
      this.errors.set(kind, (this.errors.get(kind) ?? 0) + 1);
    }
    if (msg === "run taken up") {
      member.holds.add(run);
      this.emit("taken", run, member, entry);
    } else if (msg === "run at rest" || msg === "run dropped") {
      member.holds.delete(run);
      this.emit("rested", run, member, entry);
    }
  }

  /** True while some process, awake or frozen, may still act for the run. */
  isHeld(run) {
    return [...this.members.values()].some(({ state, holds }) => state !== "killed" && holds.has(run));
  }

  signal(member, signal) {
    if (member.state === "killed") return;
    member.state = { SIGKILL: "killed", SIGSTOP: "frozen", SIGCONT: "awake" }[signal];
    member.child.kill(signal);
  }

  async close() {
    this.#isClosed = true;
    for (const member of this.members.values()) this.signal(member, "SIGKILL");
    await Promise.all([...this.members.values()].map(({ closed }) => closed));
  }
}
