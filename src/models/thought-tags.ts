import { findUnfinished } from "../base/text.ts";

/** The tags in which models write their reasoning into their text. */
const TAGS = [
  ["<think>", "</think>"],
  ["<seed:think>", "</seed:think>"],
  ["[THINK]", "[/THINK]"],
  ["◁think▷", "◁/think▷"],
  ["<|channel>thought", "<channel|>"],
  ["<|channel|>analysis<|message|>", "<|end|><|start|>assistant<|channel|>final<|message|>"],
  ["<thinking>", "</thinking>"],
  ["<thought>", "</thought>"],
  ["<reasoning>", "</reasoning>"],
] as const;

/** A prompt may also ask for these as a part of the answer. */
const ORDINARY_WORDS: string[] = ["<thinking>", "<thought>", "<reasoning>"];

export const [THINK, END_THINK] = TAGS[0];

/** Takes the reasoning off the start of a streamed text. A tag anywhere else is text, such as an answer about tags. */
export class ThoughtSplitter {
  readonly #isAskedFor: (tag: string) => boolean;
  readonly #onThought: (chunk: string) => void;
  #held = "";
  /** The tag that ends the thought in progress. */
  #closing?: string;
  #isPastStart = false;
  hasThought = false;

  constructor(isAskedFor: (tag: string) => boolean, onThought: (chunk: string) => void) {
    this.#isAskedFor = isAskedFor;
    this.#onThought = onThought;
  }

  /** Gives the part that is not reasoning. */
  push(chunk: string, isLast: boolean): string {
    if (this.#isPastStart) return chunk;
    if (!this.#closing && !isLast && !/\S/.test(chunk)) {
      this.#held += chunk;
      return "";
    }
    let text = this.#held + chunk;
    this.#held = "";
    for (;;) {
      if (this.#closing) {
        const at = text.indexOf(this.#closing);
        const end = at !== -1 ? at : isLast ? text.length : findUnfinished(text, [this.#closing]);
        if (end > 0) this.#onThought(text.slice(0, end));
        if (at === -1) return this.#hold(text.slice(end));
        text = text.slice(at + this.#closing.length);
        this.#closing = undefined;
      }
      const start = text.trimStart();
      const tag = TAGS.find(
        ([open]) => start.startsWith(open) && !(ORDINARY_WORDS.includes(open) && this.#isAskedFor(open)),
      );
      if (!tag) {
        if (!isLast && TAGS.some(([open]) => open.startsWith(start))) return this.#hold(text);
        this.#isPastStart = true;
        return this.hasThought ? start : text;
      }
      this.hasThought = true;
      this.#closing = tag[1];
      text = start.slice(tag[0].length);
    }
  }

  #hold(text: string): "" {
    this.#held = text;
    return "";
  }
}
