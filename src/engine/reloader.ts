import { setTimeout as sleep } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import { getMessage } from "../base/errors.ts";
import { findProjectFolder } from "../definitions/load.ts";
import type { SealedSecret } from "../store/secrets.ts";
import { Project, type ProjectOptions } from "./project.ts";
import type { SecretWatch } from "./secret-watch.ts";
import { areEqual, haveChanged, type Stamps, takeStamps } from "./stamps.ts";

const STILL_MS = 50;
/** A deployment may take files away a moment before it puts the new ones there. */
const STILL_AFTER_REMOVAL_MS = 500;
const MAX_WAIT_MS = 2000;
const FILES_AT_A_GLANCE = 50;

/** What a project was read from: the state of its files, and the variables that it was given. */
interface Reading {
  stamps: Stamps;
  variables: string;
}

/** Tells whether a project's files, variables or stored secrets have changed since they were read, and reads them again. */
export class Reloader {
  readonly #options: ProjectOptions;
  readonly #dir: string | undefined;
  #loaded: Reading;
  /** Why the last reading failed altogether. It is tried again at every look. */
  #failure?: string;
  /** The paths that some look has found gone since they were read, though they may be back. */
  readonly #lost = new Set<string>();

  #nextFile = 0;
  #secrets?: SecretWatch;
  #loadedSecrets: SealedSecret[] = [];

  /** Make it before the files are first read, so that no change can fall between the two. */
  constructor(options: ProjectOptions) {
    this.#options = options;
    this.#dir = findProjectFolder(options);
    this.#loaded = this.#look();
  }

  /** Call once the store is open, and the project has the watch's rows. */
  followSecrets(watch: SecretWatch): void {
    this.#secrets = watch;
    this.#loadedSecrets = watch.rows;
  }

  /** As of the last `lookAtSecrets`. */
  get hasNewSecrets(): boolean {
    return this.#secrets !== undefined && !isDeepStrictEqual(this.#secrets.rows, this.#loadedSecrets);
  }

  async lookAtSecrets(): Promise<void> {
    await this.#secrets?.look();
  }

  #readVariables(): string {
    return JSON.stringify(this.#options.env ?? process.env);
  }

  #look(): Reading {
    return { stamps: this.#dir === undefined ? new Map() : takeStamps(this.#dir), variables: this.#readVariables() };
  }

  #noteLosses(stamps: Stamps): Stamps {
    for (const path of this.#loaded.stamps.keys()) if (!stamps.has(path)) this.#lost.add(path);
    return stamps;
  }

  /** The files whose turn it is to be looked at. Gives nothing when that is all of them. */
  pickFiles(): string[] | undefined {
    const { stamps } = this.#loaded;
    if (stamps.size <= FILES_AT_A_GLANCE) return undefined;
    const from = this.#nextFile < stamps.size ? this.#nextFile : 0;
    this.#nextFile = from + FILES_AT_A_GLANCE;
    return [...stamps.keys()].slice(from, this.#nextFile);
  }

  /** With `files`, other definitions are not looked at. */
  isStale(files?: string[]): boolean {
    const { stamps, variables } = this.#loaded;
    if (this.#failure !== undefined || variables !== this.#readVariables()) return true;
    if (this.#dir === undefined || (files && !haveChanged(this.#dir, stamps, files))) return false;
    return !areEqual(stamps, this.#noteLosses(takeStamps(this.#dir)));
  }

  /** Waits until the files stand still, so that a half-written one is not read. */
  async #settle(): Promise<Reading> {
    const deadline = performance.now() + MAX_WAIT_MS;
    let before = this.#loaded;
    let now = this.#look();
    while (!areEqual(before.stamps, now.stamps) && performance.now() < deadline) {
      this.#noteLosses(now.stamps);
      const hasLost = [...this.#loaded.stamps.keys()].some((path) => !now.stamps.has(path));
      await sleep(hasLost ? STILL_AFTER_REMOVAL_MS : STILL_MS);
      [before, now] = [now, this.#look()];
    }
    return now;
  }

  /**
   * Gives `adopt` the project that follows `current`, and the names that were seen missing between the two.
   * Files that cannot be read give one that says so.
   */
  async reload(current: Project, adopt: (project: Project, missed: Set<string>) => Promise<void>): Promise<void> {
    const reading = await this.#settle();
    let failure: string | undefined;
    const project = await Project.load(this.#options, undefined, current).catch((error) => {
      failure = getMessage(error);
      return failure === this.#failure ? undefined : Project.unreadable(current, this.#options, failure);
    });
    await this.lookAtSecrets();
    const secrets = this.#secrets?.rows ?? [];
    project?.addSecrets(secrets);
    const missed = [...current.catalog.files.values()].filter(({ file }) => this.#lost.has(file));
    if (project) await adopt(project, new Set(missed.map(({ slug }) => slug)));
    this.#lost.clear();
    [this.#loaded, this.#loadedSecrets, this.#failure] = [reading, secrets, failure];
  }
}
