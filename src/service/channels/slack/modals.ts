import type { KnownBlock, ModalView } from "@slack/web-api";
import { parseExactly } from "../../../base/exact-numbers.ts";
import { spellOut } from "../../../base/text.ts";
import { getProperties } from "../../../definitions/schemas/json-schema.ts";
import type { PendingItem } from "../channel.ts";
import { bold, line, plain, richText, span } from "./blocks.ts";
import { drawCard } from "./card.ts";
import type { Submission } from "./payloads.ts";

const MAX_INPUT_CHARS = 3000;
const MAX_FIELDS = 90;
const ONE_LINE_CHARS = 60;
export const ANSWER_FIELD = "answer";

type Inputs = Submission["view"]["state"]["values"];

interface Field {
  id: string;
  name: string;
  /** As the modal first shows it. */
  text: string;
  isJson: boolean;
  /** From the tool's schema. */
  description?: string;
}

/** Text that an input would trim, or that has characters which cannot be seen, is written as JSON. */
function toField(name: string, value: unknown, index: number): Field {
  const isText =
    typeof value === "string" &&
    value !== "" &&
    value === value.trim() &&
    value.split("\n").every((row) => row === spellOut(row));
  return { id: `argument_${index}`, name, text: isText ? value : spellOut(JSON.stringify(value)), isJson: !isText };
}

function listFields({ pending }: PendingItem): Field[] {
  const properties = getProperties(pending.input_schema);
  const fields = Object.entries(pending.arguments).map(([name, value], index): Field => {
    const { description } = Object(properties[name]);
    return { ...toField(name, value, index), ...(typeof description === "string" && { description }) };
  });
  return fields.filter(({ text }) => text.length <= MAX_INPUT_CHARS).slice(0, MAX_FIELDS);
}

function drawInput({ id, name, text, isJson, description = "" }: Field): KnownBlock {
  const format = isJson && /^["[{]/.test(text) ? "In JSON." : "";
  const hint = spellOut(`${format} ${description}`.replaceAll(/\s+/g, " ").trim());
  const multiline = text.length > ONE_LINE_CHARS || text.includes("\n") || text === "";
  return {
    type: "input",
    block_id: id,
    label: plain(spellOut(name) || '""'),
    element: { type: "plain_text_input", action_id: "value", initial_value: text || undefined, multiline },
    hint: hint ? plain(hint) : undefined,
  };
}

function drawModal(callback_id: string, title: string, { pending }: PendingItem, blocks: KnownBlock[]): ModalView {
  return {
    type: "modal",
    callback_id,
    title: plain(title),
    private_metadata: pending.id,
    close: plain("Close"),
    blocks,
  };
}

/** The card, drawn from the store, under a notice if there is one. */
export function drawReview(item: PendingItem, notice?: string): ModalView {
  const blocks = [...richText(notice ? [line(bold(notice))] : []), ...drawCard(item, { takesClicks: true })];
  return drawModal("review", "Review", item, blocks);
}

export function drawAnswerForm(item: PendingItem): ModalView {
  const input = drawInput({ id: ANSWER_FIELD, name: "Your answer", text: "", isJson: false });
  const blocks = [...drawCard(item, { takesClicks: false }), input];
  return { ...drawModal("answer", "Answer", item, blocks), submit: plain("Send") };
}

export function drawChangeForm(item: PendingItem): ModalView {
  const fields = listFields(item);
  const isPartial = fields.length < Object.keys(item.pending.arguments).length;
  const note = isPartial ? [line(span("What does not fit in a field here stays as it is."))] : [];
  const blocks = [...drawCard(item, { takesClicks: false }), ...fields.map(drawInput), ...richText(note)];
  return { ...drawModal("change", "Change the request", item, blocks), submit: plain("Approve as changed") };
}

export const readInput = (inputs: Inputs, id: string): string => inputs[id]?.value?.value ?? "";

/** The arguments whose fields were edited, and by field, what could not be read. `first` is the first edited field. */
export function readChanges(item: PendingItem, inputs: Inputs) {
  const edited = listFields(item).filter(({ id, text }) => readInput(inputs, id) !== text);
  const changes: [string, unknown][] = [];
  const errors: Record<string, string> = {};
  for (const { id, name, text, isJson } of edited) {
    try {
      changes.push([name, isJson ? parseExactly(readInput(inputs, id)) : readInput(inputs, id)]);
    } catch {
      const isNumber = /^-?\d/.test(text);
      errors[id] = isNumber ? "Write a number, such as 20 or 19.5." : "Write JSON, with any text in double quotes.";
    }
  }
  return { changes: Object.fromEntries(changes), errors, first: edited[0]?.id };
}

export function drawNoticeModal(text: string): ModalView {
  return { type: "modal", title: plain("Not decided"), close: plain("Close"), blocks: richText([line(span(text))]) };
}
