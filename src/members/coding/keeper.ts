import type { Task } from "../../policy/task.ts";
import type { Store } from "../../store/store.ts";
import type { Session } from "./session.ts";

const MAX_KEPT = 8;
const LOOK_MS = 500;

/**
 * The programs whose runs wait for a person, kept so that a decision in this process reaches the very request that
 * was made. Nothing depends on it: a task that finds its program gone starts another.
 */
class Keeper {
  /** By the id of the pending, the oldest first. */
  readonly #kept = new Map<string, { session: Session; timer: NodeJS.Timeout }>();
  #isClosed = false;

  async keep(store: Store, run: string, pending: string, session: Session): Promise<void> {
    if (this.#isClosed || session.keepMs === 0) return session.link.close();
    const until = performance.now() + session.keepMs;
    let wasOpen = true;
    // A pending that is seen closed twice was settled by another process, or its run was canceled.
    const look = async (): Promise<void> => {
      const open = await store.pendings({ run }).catch(() => []);
      const isOpen = open.some(({ id }) => id === pending);
      if ((!isOpen && !wasOpen) || performance.now() > until) await this.#end(pending);
      wasOpen = isOpen;
    };
    session.link.isAwaited = false;
    this.#kept.set(pending, { session, timer: setInterval(look, LOOK_MS).unref() });
    const [oldest = pending] = this.#kept.keys();
    if (this.#kept.size > MAX_KEPT) await this.#end(oldest);
  }

  take(pending: string): Session | undefined {
    const { session, timer } = this.#kept.get(pending) ?? {};
    this.#kept.delete(pending);
    clearInterval(timer);
    if (session) session.link.isAwaited = true;
    return session;
  }

  async #end(pending: string): Promise<void> {
    await this.take(pending)?.link.close();
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    await Promise.all([...this.#kept.keys()].map((pending) => this.#end(pending)));
  }
}

export function getKeeper({ run }: Task): Keeper {
  return run.host.shared("coding agents", () => new Keeper());
}
