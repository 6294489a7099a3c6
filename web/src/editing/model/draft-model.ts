// One file under edit in one tab. It keeps three promises, which test/editing/drafts.test.ts holds it to:
// - What was typed is on disk or in the store, until the person edits it away.
// - The status is "saved" only while what is in view is on disk.
// - A save goes only over a version that the person has seen.

import type { Renaming } from "../../../../src/authoring/rewrite/renames.ts";
import { type Difference, mergeDefinitions } from "./merge.ts";
import { isSame, listRenamings, withNotesOf, withoutNotes } from "./notes.ts";
import type { Base, Definition, DraftStore, Kept, Sent } from "./store.ts";

const MAX_STEPS = 200;
/** Changes of one field that follow each other this closely are undone together. */
const TYPING_MS = 1000;

/** With no version there is no file, and with no definition it cannot be read. */
export interface OnDisk {
  definition: Definition | null;
  version: string | null;
}

export interface Server<Saved extends OnDisk> {
  read(): Promise<OnDisk>;
  /** Rejects unless the file is at `version`. */
  save(edit: { definition: Definition; renamed: Renaming[]; version: string | null }): Promise<Saved>;
  /** Whether a save that failed so may have been carried out. */
  isLost(error: unknown): boolean;
}

/** Each step of the history has its own base, so an undo cannot bring old work back under a newer version. */
interface Step {
  base: Base;
  value: Definition;
}

export interface DraftState {
  /** Absent while there is neither a draft nor a file that can be read. */
  step?: Step;
  /** Absent until the file has been read. */
  disk?: OnDisk;
  readError?: Error;
  status: "saved" | "unsaved" | "saving";
  hasEdits: boolean;
  /** What became of the file since the edit started. Nothing can be saved until the person has chosen what to do. */
  conflict?: "changed" | "deleted" | "unreadable";
  canUndo: boolean;
  canRedo: boolean;
  /** The stored draft that holds what is in view. */
  keptId?: string;
}

export class DraftModel<Saved extends OnDisk = OnDisk> {
  readonly #name: string;
  readonly #store: DraftStore;
  readonly #server: Server<Saved>;
  readonly #now: () => number;
  readonly #listeners = new Set<() => void>();
  #past: Step[] = [];
  #step?: Step;
  #future: Step[] = [];
  #typing?: { field: string; at: number };
  #disk?: OnDisk;
  #readError?: Error;
  #sent?: Sent;
  #isSaving = false;
  /** A save has failed since the file was read, perhaps because it has changed. */
  #doubtsDisk = false;
  #saves = 0;
  #reading?: Promise<void>;
  #wantsRead = false;
  #kept?: { id: string; step: Step; sent?: Sent };
  #state: DraftState;

  /** It starts from the newest draft of this name, if there is one. */
  constructor(name: string, store: DraftStore, server: Server<Saved>, now: () => number) {
    this.#name = name;
    this.#store = store;
    this.#server = server;
    this.#now = now;
    const kept = store.list(name).find(({ isDiscarded }) => !isDiscarded);
    if (kept) this.#adopt(kept);
    this.#state = this.#describe();
  }

  getState = (): DraftState => this.#state;

  subscribe = (listener: () => void): (() => void) => {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  };

  /** `field` names what is being typed in. */
  edit = (value: Definition, field?: string): void => {
    if (!this.#step) return;
    const at = this.#now();
    const isTyping = field !== undefined && this.#typing?.field === field && at - this.#typing.at < TYPING_MS;
    this.#go({ base: this.#step.base, value }, isTyping);
    this.#typing = field === undefined ? undefined : { field, at };
  };

  undo = (): void => this.#travel(this.#past, this.#future);

  redo = (): void => this.#travel(this.#future, this.#past);

  /** Goes to what is on disk. The edits stay in the history, and in the store as a discarded draft. */
  discard = (): void => {
    if (!this.#step || !this.#disk || this.#isSaving) return;
    if (this.#hasEdits()) this.#store.put({ name: this.#name, ...this.#step, isDiscarded: true }, this.#kept?.id);
    this.#kept = undefined;
    this.#sent = undefined;
    const { base } = this.#step;
    const isCurrent = base.version !== null && base.version === this.#disk.version;
    this.#go(isCurrent ? { base, value: base.definition } : this.#startFromDisk());
  };

  /** Joins the edits with the version that the person was shown, which may no longer be the latest. */
  merge = (seen: Base, takesTheirs: (place: Difference["place"]) => boolean): void => {
    if (!this.#step || this.#isSaving) return;
    const { base, value: mine } = this.#step;
    const { value } = mergeDefinitions({ base: base.definition, mine, theirs: seen.definition }, takesTheirs);
    this.#sent = undefined;
    this.#go({ base: { ...seen, definition: withNotesOf(base.definition, seen.definition) }, value });
  };

  /** Makes the draft of a deleted file into that of a new one. */
  keepAsNew = (): void => {
    if (!this.#step || this.#state.conflict !== "deleted") return;
    this.#go({ base: { definition: {}, version: null }, value: this.#step.value });
  };

  /** Turns to another stored draft. The one in view stays in the store. */
  open = (kept: Kept): void => {
    if (this.#isSaving) return;
    this.#adopt(kept);
    this.#settle();
  };

  /** Reads the file again. Reads never overlap, so an older answer cannot follow a newer one. */
  refresh = (): Promise<void> => {
    this.#wantsRead = true;
    this.#reading ??= this.#readWhileWanted().finally(() => {
      this.#reading = undefined;
      if (this.#wantsRead && !this.#isSaving) this.refresh();
    });
    return this.#reading;
  };

  /** Edits can go on meanwhile, and stay unsaved. */
  save = async (): Promise<Saved> => {
    if (!this.#step || this.#isSaving) throw new Error("A save is under way.\nWait for it to end.");
    const { base, value } = this.#step;
    const earlier = this.#sent;
    const sent = { value, over: base.version };
    this.#sent = sent;
    this.#isSaving = true;
    this.#saves++;
    this.#settle();
    try {
      const renamed = listRenamings(base.definition, value);
      const saved = await this.#server.save({ definition: withoutNotes(value), renamed, version: base.version });
      this.#disk = { definition: saved.definition, version: saved.version };
      this.#doubtsDisk = false;
      this.#confirm(sent, { definition: saved.definition ?? value, version: saved.version });
      return saved;
    } catch (error) {
      this.#doubtsDisk = true;
      if (!this.#server.isLost(error)) this.#sent = earlier;
      throw error;
    } finally {
      this.#isSaving = false;
      this.#settle();
      this.refresh();
    }
  };

  async #readWhileWanted(): Promise<void> {
    while (this.#wantsRead && !this.#isSaving) {
      this.#wantsRead = false;
      const saves = this.#saves;
      try {
        const disk = await this.#server.read();
        // What was read beside a save may be older than it.
        if (saves !== this.#saves) continue;
        if (disk.version !== this.#disk?.version) this.#disk = disk;
        this.#readError = undefined;
        this.#doubtsDisk = false;
      } catch (error) {
        this.#readError = error as Error;
      }
      this.#settle();
      if (!this.#readError) this.#forgetSaved();
    }
  }

  #adopt({ id, base, value, sent }: Kept): void {
    this.#step = { base, value };
    this.#sent = sent;
    this.#kept = { id, step: this.#step, sent };
    this.#past = [];
    this.#future = [];
  }

  #go(step: Step | undefined, isSameStep = false): void {
    if (this.#step && !isSameStep) this.#past = [...this.#past, this.#step].slice(-MAX_STEPS);
    this.#step = step;
    this.#future = [];
    this.#typing = undefined;
    this.#settle();
  }

  #travel(from: Step[], to: Step[]): void {
    if (from.length === 0) return;
    if (this.#step) to.push(this.#step);
    this.#step = from.pop();
    this.#typing = undefined;
    this.#settle();
  }

  /** Taking back what is being saved is an edit too. */
  #hasEdits(): boolean {
    if (!this.#step) return false;
    const { base, value } = this.#step;
    return base.version === null || !isSame(value, base.definition) || !isSame(value, this.#sent?.value ?? value);
  }

  #startFromDisk(): Step | undefined {
    const { definition, version = null } = this.#disk ?? {};
    return definition ? { base: { definition, version }, value: definition } : undefined;
  }

  /** The person has seen their own save, so every step that came from the version before it now comes from this one. */
  #confirm({ value: sent, over }: Sent, saved: Base): void {
    const base = { ...saved, definition: withNotesOf(sent, saved.definition) };
    const move = (step: Step): Step =>
      step.base.version === over ? { base, value: isSame(step.value, sent) ? base.definition : step.value } : step;
    this.#past = this.#past.map(move);
    this.#future = this.#future.map(move);
    this.#step &&= move(this.#step);
    this.#sent = undefined;
    this.#typing = undefined;
  }

  /** Follows the file wherever that can lose nothing. */
  #follow(): void {
    const { definition, version = null } = this.#disk ?? {};
    if (!definition || this.#isSaving) return;
    if (this.#sent && isSame(definition, this.#sent.value)) this.#confirm(this.#sent, { definition, version });
    if (!this.#step) {
      this.#step = this.#startFromDisk();
      return;
    }
    const { base, value } = this.#step;
    const isUnchanged = base.version !== null && isSame(definition, base.definition);
    if (isUnchanged && version === base.version) return;
    const like = isUnchanged || version === base.version ? base.definition : isSame(definition, value) && value;
    if (like) this.#step = { base: { definition: withNotesOf(like, definition), version }, value };
    else if (!this.#hasEdits()) this.#step = this.#startFromDisk();
  }

  #keep(): void {
    const [step, sent, kept] = [this.#step, this.#sent, this.#kept];
    if (!step || !this.#hasEdits()) {
      if (kept) this.#store.remove(kept.id);
      this.#kept = undefined;
    } else if (step !== kept?.step || sent !== kept.sent) {
      const id = this.#store.put({ name: this.#name, ...step, sent }, kept?.id);
      this.#kept = { id, step, sent };
      if (!this.#store.isAtRisk()) this.#removeKept((other) => other.id !== id && isSame(other.value, step.value));
    }
  }

  /** A draft whose save was never answered, or that another tab has saved. */
  #forgetSaved(): void {
    const { definition } = this.#disk ?? {};
    this.#removeKept(
      ({ id, value, sent }) =>
        id !== this.#kept?.id && isSame(value, definition) && isSame(value, sent?.value ?? value),
    );
  }

  #removeKept(isRedundant: (kept: Kept) => boolean): void {
    for (const kept of this.#store.list(this.#name)) if (isRedundant(kept)) this.#store.remove(kept.id);
  }

  #findConflict(): DraftState["conflict"] {
    const disk = this.#disk;
    if (!this.#step || !disk || this.#isSaving || disk.version === this.#step.base.version) return undefined;
    if (disk.version === null) return "deleted";
    return disk.definition ? "changed" : "unreadable";
  }

  #describe(): DraftState {
    const hasEdits = this.#hasEdits();
    const isOnDisk =
      !hasEdits && !this.#doubtsDisk && this.#step !== undefined && this.#step.base.version === this.#disk?.version;
    return {
      step: this.#step,
      disk: this.#disk,
      readError: this.#readError,
      status: this.#isSaving ? "saving" : isOnDisk ? "saved" : "unsaved",
      hasEdits,
      conflict: this.#findConflict(),
      canUndo: this.#past.length > 0,
      canRedo: this.#future.length > 0,
      keptId: this.#kept?.id,
    };
  }

  /** Every change ends here, so nothing is shown before it is stored. */
  #settle(): void {
    this.#follow();
    this.#keep();
    this.#state = this.#describe();
    for (const listener of this.#listeners) listener();
  }
}
