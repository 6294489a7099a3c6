import type { Origin } from "../../journal/events.ts";
import type { RunEvent } from "../../runtime/events.ts";
import { note } from "../output.ts";
import { describeEvent } from "./describe.ts";

/** A paragraph that is still streaming is broken at a space once it is this long. */
const LINE_LENGTH = 120;

/** Whole lines on stderr, each under its task's label, so that parallel streams never mix within one. */
export function plainView(): (event: RunEvent) => void {
  const labels = new Map<string, string>();
  const tasksOf = new Map<string, number>();
  const unfinished = new Map<string, string>();
  let hasLabelledScript = false;

  const labelOf = ({ task, member }: Origin): string => {
    const known = labels.get(task);
    if (known) return known;
    const count = (tasksOf.get(member) ?? 0) + 1;
    const label = count === 1 ? member : `${member}#${count}`;
    tasksOf.set(member, count);
    labels.set(task, label);
    return label;
  };
  const say = (origin: Origin, lines: string[]): void => {
    for (const line of lines) if (line.trim()) note(`[${labelOf(origin)}] ${line}`);
  };

  return (event) => {
    if (event.task === null || event.type === "reasoning.delta") return;
    const before = unfinished.get(event.task) ?? "";
    if (event.type === "text.delta") {
      const text = before + event.text;
      const end = Math.max(text.lastIndexOf("\n"), text.length > LINE_LENGTH ? text.lastIndexOf(" ") : -1) + 1;
      unfinished.set(event.task, text.slice(end));
      say(event, text.slice(0, end).split("\n"));
      return;
    }
    if (event.id === undefined) return;
    if (event.type === "model.requested" && event.scripted && !hasLabelledScript) {
      hasLabelledScript = true;
      note(`Scripted replies: ${event.model} is not a real model.`);
    }
    unfinished.delete(event.task);
    const line = describeEvent(event);
    say(event, [before, line ? `· ${line}` : ""]);
  };
}
