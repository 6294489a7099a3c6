import type { CallToolResult } from "@modelcontextprotocol/client";
import { pause } from "../../base/abort.ts";
import { DeptError, refuse } from "../../base/errors.ts";
import { sha256 } from "../../base/hash.ts";
import { truncate } from "../../base/text.ts";
import { findSlots } from "../../definitions/compile/slots.ts";
import type { CredentialSlot } from "../../definitions/schemas/common.ts";
import type { Secrets } from "../../net/secrets.ts";
import { backoffMs } from "../../policy/halt.ts";
import { listNetworkVariables } from "../../policy/network-variables.ts";
import { buildEnvironment, fillVariables } from "../../policy/programs.ts";
import { prepareProgram, watchHidden } from "../../policy/sandbox/hiding.ts";
import type { Task } from "../../policy/task.ts";
import type { Arguments } from "../../tools/tool.ts";
import type { Exchange } from "./connection.ts";
import { Connection, type Patience } from "./connection.ts";
import { findServer } from "./declared.ts";
import { HttpLink } from "./http.ts";
import { McpFault, type McpLink } from "./link.ts";
import { fetchListing, type Listed, type ToolListing } from "./listing.ts";
import { Pool, type PoolLease } from "./pool.ts";
import type { McpServer, ServerUse } from "./schema.ts";
import { StdioLink } from "./stdio.ts";

const DEFAULT_SECS = { timeout_secs: 60, start_timeout_secs: 60, idle_secs: 300 };
const MAX_LISTINGS = 3;
const MAX_WAIT_MS = 30_000;
const MAX_FAULT_CHARS = 2000;

type Meta = Record<string, string>;

function fillHeaders(written: Record<string, string> | undefined, secrets: Secrets): Record<string, string> {
  const filled = Object.entries(written ?? {}).map(([name, text]) => {
    const value = fillVariables(text, secrets);
    if (/[^ -~]/.test(value))
      refuse(`The ${name} header's variable holds characters that a header cannot carry.`, "Retype it.");
    return [name, value];
  });
  return Object.fromEntries(filled);
}

/** A server as one task reaches it. Its methods throw a Fault, SignInNeeded, or the signal's reason. */
export class Server {
  readonly use: ServerUse;
  readonly #task: Task;
  readonly #settings?: McpServer;
  #listing?: Promise<ToolListing>;

  constructor(task: Task, use: ServerUse) {
    this.use = use;
    this.#task = task;
    this.#settings = findServer(use.name, task.run.host.settings);
  }

  get slots(): CredentialSlot[] {
    return findSlots(this.#task.member.agent.credential_slots, this.use.auth_ref);
  }

  #patience(setting: keyof typeof DEFAULT_SECS): Patience {
    return { setting, secs: this.#settings?.[setting] ?? DEFAULT_SECS[setting] };
  }

  /** How to reach it, and the keys that the other end then holds. */
  #route(): { makeLink(): McpLink; keys: unknown; watch?: PoolLease["watch"] } {
    const { run, member } = this.#task;
    const { command, args = [], env: declared, url, headers: written, unsandboxed } = this.#settings ?? {};
    try {
      if (url !== undefined) {
        const slot = member.agent.credential_slots?.find(({ ref }) => ref === this.use.auth_ref);
        const headers = fillHeaders(written, run.secrets);
        return { makeLink: () => new HttpLink(url, headers, run.egress, slot), keys: [slot, headers] };
      }
      if (command === undefined) throw new McpFault("is no longer in dept.yaml", { hadNoEffect: true });
      const env = { ...listNetworkVariables(run.host.env, declared), ...buildEnvironment(this.#task, declared) };
      const launch = { command, args, cwd: run.host.dir, env, unsandboxed };
      return {
        makeLink: () => new StdioLink(() => prepareProgram(run.host, launch), run.secrets),
        keys: env,
        watch: () => watchHidden(run.host, unsandboxed),
      };
    } catch (error) {
      throw error instanceof DeptError ? new McpFault(`lacks a key: ${error.message}`, { hadNoEffect: true }) : error;
    }
  }

  /** A server may keep what it saw, and two contexts may be two customers. So neither agents nor contexts share. */
  async #ask<T>(patience: Patience, signal: AbortSignal, work: Exchange<T>): Promise<T> {
    const { run, member } = this.#task;
    const { makeLink, keys, watch } = this.#route();
    const lease = {
      key: sha256(JSON.stringify([member.slug, run.state.start.context_id, keys])),
      connect: () => new Connection(makeLink, this.#patience("start_timeout_secs")),
      watch,
      idleSecs: this.#patience("idle_secs").secs,
      severed: run.severed,
    };
    const pool = run.host.shared(`mcp ${this.use.name}`, () => new Pool());
    return pool
      .use(lease, (connection) => connection.ask(patience, signal, work))
      .catch((error) => {
        throw (error instanceof McpFault && error.traits.signIn) || error;
      });
  }

  async #list(): Promise<ToolListing> {
    const { scope, run } = this.#task;
    const patience = this.#patience("start_timeout_secs");
    for (let tries = 1; ; tries++) {
      scope.signal.throwIfAborted();
      try {
        return await this.#ask(patience, scope.signal, (client, options) => fetchListing(client, options, run.secrets));
      } catch (error) {
        if (!(error instanceof McpFault && error.traits.isRetryable) || tries === MAX_LISTINGS) throw error;
        const { isStale, waitMs = backoffMs(tries) / 2 } = error.traits;
        if (waitMs > MAX_WAIT_MS) throw error;
        if (!isStale) await pause(waitMs, scope.signal);
      }
    }
  }

  /** Its tools as they are now. Not every server can send word of a change, so nothing is kept. */
  list(): Promise<ToolListing> {
    this.#listing ??= this.#list().finally(() => {
      this.#listing = undefined;
    });
    return this.#listing;
  }

  async call({ name, schema }: Listed, args: Arguments, signal: AbortSignal, meta?: Meta): Promise<CallToolResult> {
    // Given the definition, the SDK neither sends a call twice nor compiles a schema of the server's.
    const toolDefinition = { name, inputSchema: { ...schema, type: "object" as const } };
    const patience = { ...this.#patience("timeout_secs"), isRetryable: true };
    const send: Exchange<CallToolResult> = (client, options) =>
      client.callTool({ name, arguments: args, ...(meta && { _meta: meta }) }, { ...options, toolDefinition });
    signal.throwIfAborted();
    return this.#ask(patience, signal, send).catch((error) => {
      if (error instanceof McpFault && error.traits.isStale) return this.#ask(patience, signal, send);
      throw error;
    });
  }

  /** A sentence that is safe to store and to show. */
  describe({ message }: McpFault): string {
    const said = truncate(this.#task.run.secrets.mask(message), MAX_FAULT_CHARS);
    return `The MCP server "${this.use.name}" ${said.replace(/\.$/, "")}.`;
  }
}
