import type { RunEvent } from "../../engine/events.ts";
import type { Origin } from "../../journal/events.ts";
import { note } from "../output.ts";
import { describeEvent, describeScript } from "./describe.ts";
import { type ProgressView, taskLabels } from "./view.ts";

/** A paragraph that is still streaming is broken at a space once it is this long. */
const LINE_LENGTH = 120;

/** Whole lines on stderr, each under its task's label, so that parallel streams never mix within one. */
export function plainView(): ProgressView {
  const getLabel = taskLabels();
  const unfinished = new Map<string, { origin: Origin; text: string }>();
  let hasLabelledScript = false;

  const say = (origin: Origin, lines: string[]): void => {
    for (const line of lines) if (line.trim()) note(`[${getLabel(origin)}] ${line}`);
  };

  const show = (event: RunEvent, isNew: boolean): void => {
    if (event.type === "step.ended" && event.status === "skipped" && isNew) {
      note(`[${event.step}] · ${describeEvent(event)}`);
    }
    if (event.task === null || event.type === "reasoning.delta") return;
    getLabel(event);
    if (!isNew) return;
    const before = unfinished.get(event.task)?.text ?? "";
    if (event.type === "text.delta") {
      const text = before + event.text;
      const end = Math.max(text.lastIndexOf("\n"), text.length > LINE_LENGTH ? text.lastIndexOf(" ") : -1) + 1;
      unfinished.set(event.task, { origin: event, text: text.slice(end) });
      say(event, text.slice(0, end).split("\n"));
      return;
    }
    if (event.id === undefined) return;
    if (event.type === "model.requested" && event.scripted && !hasLabelledScript) {
      hasLabelledScript = true;
      note(describeScript(event.model));
    }
    unfinished.delete(event.task);
    const line = describeEvent(event);
    say(event, [before, line ? `· ${line}` : ""]);
  };

  return {
    show,
    aside: (work) => work(),
    close() {
      for (const { origin, text } of unfinished.values()) say(origin, [text]);
    },
    endsWith: () => false,
  };
}
