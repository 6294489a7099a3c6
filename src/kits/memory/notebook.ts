import type { Note } from "../../store/memories/in-runs.ts";
import type { References } from "../../tools/equipment.ts";

/** The memories that one task has: those of its scope in the store, or in a trial those of its run alone. */
export interface Notebook {
  listNewest(limit: number): Promise<Note[]>;
  /** The best first. Gives nothing for a query that has no words. */
  search(query: string, limit: number): Promise<Note[] | undefined>;
  keep(text: string, outside: string | null): Promise<Note | "erased" | "full">;
  /** False when it has no such memory. */
  remove(id: string): Promise<boolean>;
  /** What stands for a memory in the instructions, or in a result. */
  cite(id: string): string;
  /** Does a call of `remember` with the text that its recorded argument stands for, if that is still there. */
  withText<T>(recorded: string, work: (text: string | undefined) => Promise<T>): Promise<T>;
  references?: References;
  /** Why nothing can be changed, in words for the model. */
  readOnly?: string;
}
