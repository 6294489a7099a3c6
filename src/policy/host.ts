import { join } from "node:path";
import { getMachineTimezone } from "../base/timezones.ts";
import type { Env } from "../definitions/providers/providers.ts";
import type { ProjectDefinition } from "../definitions/schemas/project.ts";

export interface Closable {
  close(): Promise<void>;
}

export interface ToolCall {
  runId: string;
  contextId: string;
  /** From whoever started the run, and never from a model. */
  vars: Record<string, string>;
  /** The same for every try of this call, also after a crash. */
  idempotencyKey: string;
  /** Aborts when Dept no longer waits for the answer. */
  signal: AbortSignal;
}

/** The arguments have passed the tool's input_schema. It gives text, or a value for JSON. */
export type ToolFunction = (args: Record<string, unknown>, call: ToolCall) => unknown;

/** By an agent's slug, then by its tool's name. */
export type HostFunctions = Record<string, Record<string, ToolFunction>>;

/** The machine's side of a run. Its settings are the operator's as they stand now, and are never pinned. */
export class Host {
  /** The project's folder, as an absolute path. */
  readonly dir: string;
  /** Where workspaces and indexes are kept. */
  readonly stateDir: string;
  readonly settings: ProjectDefinition;
  readonly env: Env;
  functions: HostFunctions = {};
  /** The SQLite file that is open, as an absolute path. */
  storeFile?: string;
  readonly #shared = new Map<string, Closable>();
  #timezone?: string;

  constructor(dir: string, settings: ProjectDefinition, env: Env, stateDir = join(dir, ".dept")) {
    this.stateDir = stateDir;
    this.dir = dir;
    this.settings = settings;
    this.env = env;
  }

  /** The zone of new runs. */
  get timezone(): string {
    this.#timezone ??= this.settings.timezone ?? getMachineTimezone();
    return this.#timezone;
  }

  findFunction(agent: string, tool: string): ToolFunction | undefined {
    const own = Object.hasOwn(this.functions, agent) ? this.functions[agent] : undefined;
    return own && Object.hasOwn(own, tool) && typeof own[tool] === "function" ? own[tool] : undefined;
  }

  /** Something that runs share, such as a server's process or an index. It is closed with the project. */
  shared<Thing extends Closable>(key: string, make: () => Thing): Thing {
    const thing = this.#shared.get(key) ?? make();
    this.#shared.set(key, thing);
    return thing as Thing;
  }

  async close(): Promise<void> {
    await Promise.allSettled([...this.#shared.values()].map((thing) => thing.close()));
  }
}
