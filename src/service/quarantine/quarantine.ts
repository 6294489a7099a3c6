import { randomUUID } from "node:crypto";
import { totalmem } from "node:os";
import { fileURLToPath } from "node:url";
import type { Logger } from "pino";
import { DeptError } from "../../base/errors.ts";
import { setAside } from "../../engine/aside/set-aside.ts";
import type { OpenOptions } from "../../engine/open.ts";
import type { Worker } from "../../engine/worker.ts";
import { RetryLater } from "../../jobs/consumer.ts";
import { LEASE_MS } from "../../journal/lease.ts";
import { Child, type Exit } from "./child.ts";
import { type Candidate, chooseCarefulGroup, needsCare, split } from "./groups.ts";
import type { Order } from "./messages.ts";

const MAX_CHILDREN = 8;
/** The memory that there must be for each child, beside the server's own. */
const CHILD_BYTES = 256 * 1024 * 1024;
/** When a process is killed, nothing says that its run was the cause. So it takes this many to set the run aside. */
const MAX_CRASHES_ALONE = 4;
const SPIN_MS = 10_000;
/** The suspects of one death arrive over a while, and a careful group is chosen from all of them. */
const GATHER_MS = 500;

export interface QuarantineOptions extends Pick<OpenOptions, "store" | "env"> {
  /** The program of the child processes. Default: the build's own. */
  childEntry?: string;
  /** How much CPU time a child may use without a turn of its event loop. */
  spinMs?: number;
}

interface Suspect extends Candidate {
  run: string;
  label: string;
  resolve(): void;
  reject(error: unknown): void;
}

interface Group {
  child: Child;
  /** Suspects with this label join it as they come. It has none once it takes no more. */
  label?: string;
  /** Those that it has not let go of. */
  suspects: Map<string, Suspect>;
  /** How many it has ever been given. */
  given: number;
}

const readMemoryLimit = (): number => Math.min(process.constrainedMemory() || Number.POSITIVE_INFINITY, totalmem());

export type SuspectDriver = Pick<Quarantine, "drive" | "idle" | "stop" | "killSilent">;

/** Drives suspects in child processes, and sets aside one that kills a process which it has to itself. */
export class Quarantine {
  readonly #worker: Worker;
  readonly #log: Logger;
  readonly #options: QuarantineOptions;
  readonly #driving = new Map<string, Promise<boolean>>();
  readonly #groups = new Set<Group>();
  /** Those that wait for a process, by their label. */
  readonly #waiting = new Map<string, Suspect[]>();
  #careful?: Group;
  #needingCare: Suspect[] = [];
  #hasCarefulSurvived = false;
  #gathering?: NodeJS.Timeout;
  #isStopping = false;

  constructor(worker: Worker, log: Logger, options: QuarantineOptions) {
    this.#worker = worker;
    this.#log = log;
    this.#options = options;
  }

  /**
   * False for a run that is no suspect. Otherwise it resolves when the run is at rest or set aside, when another process
   * holds it, or at a stop. Throws when the run cannot go on here, as for want of a key.
   */
  drive(run: string): Promise<boolean> {
    const driving = this.#driving.get(run) ?? this.#drive(run).finally(() => this.#driving.delete(run));
    this.#driving.set(run, driving);
    return driving;
  }

  async idle(): Promise<void> {
    await Promise.allSettled(this.#driving.values());
  }

  /** The children hand their runs over as a server does. Those stay suspects. */
  async stop(): Promise<void> {
    this.#isStopping = true;
    clearTimeout(this.#gathering);
    this.#schedule();
    const children = [...this.#groups].map(({ child }) => child);
    for (const child of children) child.send({ is: "stop" });
    const killAll = (): void => {
      for (const child of children) child.kill();
    };
    const timer = setTimeout(killAll, this.#worker.project.stopGraceMs + LEASE_MS);
    await Promise.all([this.idle(), ...children.map(({ exited }) => exited)]).finally(() => clearTimeout(timer));
  }

  /** A child that hangs with no use of the CPU escapes its watchdog, and shows only by losing its lease. */
  killSilent(deadOwners: string[]): void {
    for (const { child } of this.#groups) if (child.owner && deadOwners.includes(child.owner)) child.kill();
  }

  async #drive(run: string): Promise<boolean> {
    const { store } = this.#worker;
    const record = await store.suspects.record(run);
    if (!record) return false;
    if (this.#isStopping || (await store.run(run))?.owned) return true;
    const { crashes, crashes_alone, label } = record;
    if ((crashes_alone ?? 0) >= MAX_CRASHES_ALONE) {
      await this.#setAside(run, `A process that drove only this run ended ${crashes_alone} times in a row.`);
      return true;
    }
    this.#log.warn({ run, crashes }, "run is a suspect");
    await new Promise<void>((resolve, reject) => {
      this.#admit({ run, label, crashes, mustBeAlone: crashes_alone !== null, resolve, reject });
    });
    return true;
  }

  #admit(suspect: Suspect): void {
    if (needsCare(suspect) && !this.#isStopping) {
      this.#needingCare.push(suspect);
      clearTimeout(this.#gathering);
      this.#gathering = setTimeout(() => {
        this.#gathering = undefined;
        this.#schedule();
      }, GATHER_MS);
    } else this.#enqueue(suspect);
    this.#schedule();
  }

  #enqueue(suspect: Suspect): void {
    const waiting = this.#waiting.get(suspect.label);
    if (waiting) waiting.push(suspect);
    else this.#waiting.set(suspect.label, [suspect]);
  }

  #hasRoom(): boolean {
    const { size } = this.#groups;
    return (
      size === 0 || (size < MAX_CHILDREN && process.memoryUsage.rss() + (size + 1) * CHILD_BYTES < readMemoryLimit())
    );
  }

  #schedule(): void {
    if (this.#isStopping) {
      for (const { resolve } of [...this.#needingCare.splice(0), ...[...this.#waiting.values()].flat()]) resolve();
      this.#waiting.clear();
      return;
    }
    for (const [label, suspects] of this.#waiting) {
      const open = [...this.#groups].find((group) => group.label === label);
      if (!open && !this.#hasRoom()) continue;
      this.#waiting.delete(label);
      this.#give(open ?? this.#startGroup(label), suspects);
    }
    if (this.#needingCare.length > 0 && !this.#careful && !this.#gathering && this.#hasRoom()) this.#startCareful();
  }

  #startCareful(): void {
    const chosen = new Set(chooseCarefulGroup(this.#needingCare, this.#hasCarefulSurvived));
    this.#needingCare = this.#needingCare.filter((suspect) => !chosen.has(suspect));
    const group = this.#startGroup();
    this.#careful = group;
    const [first] = chosen;
    const isNewlyAlone = first && chosen.size === 1 && !first.mustBeAlone;
    if (isNewlyAlone) first.mustBeAlone = true;
    // This is on record before the run is loaded, since this process may die with the child.
    const noted = isNewlyAlone ? this.#worker.store.suspects.noteAlone(first.run, first.crashes) : undefined;
    this.#give(group, [...chosen], noted);
  }

  #startGroup(label?: string): Group {
    // The built command's files are all in one folder.
    const { childEntry = fileURLToPath(new URL("quarantine.js", import.meta.url)), spinMs = SPIN_MS } = this.#options;
    const { store, env } = this.#options;
    // It ends itself before the system would, which might take this process too, and would give no reason.
    const limit = readMemoryLimit();
    const maxRss = Math.max(CHILD_BYTES, limit / 2, limit * 0.9 - process.memoryUsage.rss());
    const options = { dir: this.#worker.project.catalog.dir, store, env };
    const open: Order = { is: "open", options, limits: { spinMs, maxRss, parent: process.pid } };
    const child = new Child(childEntry, open, ({ run, error: refusal }) => {
      const error = refusal && new DeptError(refusal.code, refusal.summary, refusal.remedy);
      // The child has put the run back under this obstacle, which holds for this process too.
      if (error) this.#worker.obstacles.add(error);
      this.#finish(group, run, error);
    });
    const group: Group = { child, label, suspects: new Map(), given: 0 };
    this.#groups.add(group);
    child.exited.then((exit) => this.#onExit(group, exit));
    return group;
  }

  #give(group: Group, suspects: Suspect[], after: Promise<void> = Promise.resolve()): void {
    for (const suspect of suspects) {
      const { run } = suspect;
      group.suspects.set(run, suspect);
      group.given += 1;
      after.then(
        () => group.child.send({ is: "drive", run }),
        (error) => this.#finish(group, run, error),
      );
    }
  }

  #finish(group: Group, run: string, error?: unknown): void {
    const suspect = group.suspects.get(run);
    if (!suspect) return;
    group.suspects.delete(run);
    if (error) suspect.reject(error);
    else this.#clear(suspect).then(suspect.resolve, suspect.reject);
    if (group.suspects.size > 0) return;
    group.label = undefined;
    group.child.send({ is: "stop" });
  }

  async #clear({ run, label, mustBeAlone }: Suspect): Promise<void> {
    const { store } = this.#worker;
    const row = await store.run(run);
    if (!row || row.suspect) return;
    if (mustBeAlone || label) await store.suspects.clear(run);
    this.#log.info({ run, status: row.status }, "run at rest");
  }

  async #onExit(group: Group, exit: Exit): Promise<void> {
    group.label = undefined;
    const left = [...group.suspects.values()];
    group.suspects.clear();
    try {
      if (exit.isClean) for (const { resolve } of left) resolve();
      else if (left.length > 0) await this.#judge(left, group.given === 1, exit);
    } catch (error) {
      for (const { reject } of left) reject(error);
    }
    this.#groups.delete(group);
    if (this.#careful === group) {
      this.#careful = undefined;
      this.#hasCarefulSurvived = left.length === 0 && this.#needingCare.length > 0;
    }
    this.#schedule();
  }

  /** Decides what becomes of the runs that a child held when it died. */
  async #judge(left: Suspect[], wasAlone: boolean, { owner, fault, stderr }: Exit): Promise<void> {
    if (owner === undefined) {
      this.#log.error({ runs: left.length, stderr }, "no process could be started to drive suspects");
      throw new RetryLater("No process could be started to drive the run.");
    }
    this.#log.error({ runs: left.length, fault, stderr }, "a process that drove suspects died");
    const { suspects } = this.#worker.store;
    const [only] = left;
    if (only && wasAlone) {
      if (fault) await this.#setAside(only.run, `A process that drove only this run ${fault}.`);
      else if (!only.mustBeAlone) await suspects.noteAlone(only.run, only.crashes);
      // If it is still a suspect, it starts again from what the store now says.
      this.#drive(only.run).then(() => only.resolve(), only.reject);
      return;
    }
    // The groups are in the store, since any server may take these runs' next jobs.
    for (const part of split(left)) {
      const label = randomUUID();
      for (const crashes of new Set(part.map((suspect) => suspect.crashes))) {
        const runs = part.flatMap((suspect) => (suspect.crashes === crashes ? suspect.run : []));
        await suspects.regroup(runs, label, owner, crashes);
      }
      for (const suspect of part) suspect.label = label;
    }
    for (const suspect of left) this.#enqueue(suspect);
  }

  async #setAside(run: string, cause: string): Promise<void> {
    if (await setAside(this.#worker, run, cause)) this.#log.error({ run, cause }, "run set aside");
  }
}
