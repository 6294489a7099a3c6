import { inert } from "../output.ts";
import { paint, type Style } from "../terminal.ts";
import { wrap } from "./columns.ts";

export type Voice = "text" | "reasoning";

/** One reply, or one remark on what a task did. */
interface Passage {
  task: string;
  /** Finished and painted, but not yet taken. */
  rows: string[];
  /** Absent once the passage is whole. */
  open?: { voice: Voice; row: string; blanks: number; hasBegun: boolean };
}

const ANSWER_TAG = /<\/?final_answer>/g;

/** A model's words are always indented, so they cannot pass for a heading or a remark. */
function paintRow(voice: Voice, row: string): string {
  return voice === "text" ? `  ${row.trimEnd()}` : paint("dim", `┊ ${row.trimEnd()}`);
}

/**
 * Puts parallel streams in one order for the scrollback. One reply at a time has the floor, and is given out row by
 * row. All else waits until that reply is whole.
 */
export class Transcript {
  readonly #width: () => number;
  readonly #headingOf: (task: string) => string;
  readonly #waiting = new Set<Passage>();
  readonly #streaming = new Map<string, Passage>();
  #floor?: Passage;
  #lastTask?: string;

  constructor(width: () => number, headingOf: (task: string) => string) {
    this.#width = width;
    this.#headingOf = headingOf;
  }

  write(task: string, voice: Voice, text: string): void {
    if (this.#streaming.get(task)?.open?.voice !== voice) this.end(task);
    const passage = this.#streaming.get(task) ?? { task, rows: [] };
    passage.open ??= { voice, row: "", blanks: 0, hasBegun: false };
    this.#streaming.set(task, passage);
    this.#waiting.add(passage);
    const { open } = passage;
    const lines = (open.row + inert(text)).replaceAll("\t", "    ").replaceAll(ANSWER_TAG, "\n").split("\n");
    const rows = lines.flatMap((line) => wrap(line, this.#width() - 2));
    open.row = rows.pop() ?? "";
    for (const row of rows) {
      // Blank rows are kept only between words.
      if (row.trim() === "") open.blanks += Number(open.hasBegun);
      else {
        for (; open.blanks > 0; open.blanks--) passage.rows.push("");
        passage.rows.push(paintRow(voice, row));
        open.hasBegun = true;
      }
    }
  }

  /** The task's reply is whole, or will get no further. */
  end(task: string): void {
    const passage = this.#streaming.get(task);
    if (!passage?.open) return;
    this.write(task, passage.open.voice, "\n");
    passage.open = undefined;
    this.#streaming.delete(task);
  }

  remark(task: string, mark: string, text: string, style: Style): void {
    this.end(task);
    const rows = wrap(inert(text), this.#width() - 2);
    this.#waiting.add({ task, rows: rows.map((row, at) => paint(style, `${at === 0 ? mark : " "} ${row.trimEnd()}`)) });
  }

  /** Ends every reply where it stands, so that all can be taken. What follows comes under a new heading. */
  takeAll(): string[] {
    for (const task of [...this.#streaming.keys()]) this.end(task);
    const rows = this.take();
    this.#lastTask = undefined;
    return rows;
  }

  /** The rows that can go to the scrollback now. */
  take(): string[] {
    const taken: string[][] = [];
    const give = (passage: Passage): void => {
      if (passage.task !== this.#lastTask && (passage.open || passage.rows.length > 0)) {
        taken.push(["", this.#headingOf(passage.task)]);
        this.#lastTask = passage.task;
      }
      taken.push(passage.rows.splice(0));
      this.#floor = passage.open && passage;
      if (!passage.open) this.#waiting.delete(passage);
    };
    if (this.#floor) give(this.#floor);
    if (this.#floor) return taken.flat();
    for (const passage of this.#waiting) if (!passage.open) give(passage);
    const next = [...this.#waiting].find(({ open }) => open?.hasBegun || open?.row.trim());
    if (next) give(next);
    return taken.flat();
  }

  /** Who has the floor, and the row that it is still writing. */
  get unfinished(): { task: string; row: string } | undefined {
    const { task, open } = this.#floor ?? {};
    return task !== undefined && open ? { task, row: paintRow(open.voice, open.row) } : undefined;
  }
}
