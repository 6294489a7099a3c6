import { join } from "node:path";
import type { Env } from "../definitions/providers.ts";
import type { ProjectDefinition } from "../definitions/schemas/project.ts";

export interface Closable {
  close(): Promise<void>;
}

/** The machine's side of a run. Its settings are the operator's as they stand now, and are never pinned. */
export class Host {
  /** The project's folder, as an absolute path. */
  readonly dir: string;
  /** Where workspaces and indexes are kept. */
  readonly stateDir: string;
  readonly settings: ProjectDefinition;
  readonly env: Env;
  readonly #shared = new Map<string, Closable>();

  constructor(dir: string, settings: ProjectDefinition, env: Env, stateDir = join(dir, ".dept")) {
    this.stateDir = stateDir;
    this.dir = dir;
    this.settings = settings;
    this.env = env;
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
