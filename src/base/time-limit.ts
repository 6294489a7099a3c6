import { type Context, createContext, Script } from "node:vm";

const script = new Script("work()");
let context: Context | undefined;

/** Throws when the work takes longer, even inside a pattern that backtracks. The vm context is there only for its timeout. */
export function runWithTimeout<T>(work: () => T, ms: number): T {
  context ??= createContext();
  try {
    return script.runInContext(Object.assign(context, { work }), { timeout: ms });
  } finally {
    context.work = undefined;
  }
}

export const isTimeout = (error: unknown): boolean => Object(error).code === "ERR_SCRIPT_EXECUTION_TIMEOUT";
