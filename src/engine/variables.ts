import type { Env } from "../definitions/providers/providers.ts";

/** A project's variables. They follow those that it was given, so that a run at work sends a rotated key. */
export class Variables {
  /** Each is looked up when it is read. */
  readonly env: Env;
  /** Goes up with each change, so that the new value is masked before any answer can hold it. */
  revision = 0;
  readonly #values: Record<string, string | undefined>;

  /** `read` holds `given` as it stood, with the values of .env. */
  constructor(read: Env, given: Env) {
    this.#values = { ...read };
    this.env = new Proxy(this.#values, {
      get: (values, name) => {
        if (typeof name === "string") this.#set(name, given[name]);
        return Reflect.get(values, name);
      },
    });
  }

  #set(name: string, value: unknown): void {
    if (typeof value !== "string" || !value || value === this.#values[name]) return;
    this.#values[name] = value;
    this.revision += 1;
  }

  /** Takes the values of a later reading. One that is gone stays, for the runs that are using it. */
  update(newer: Env): void {
    for (const [name, value] of Object.entries(newer)) this.#set(name, value);
  }
}
