import type { KnownBlock } from "@slack/web-api";
import { plural, spellOut } from "../../../base/text.ts";
import type { Digest, Item, Message, Reply } from "../channel.ts";
import { describeDecision, describeItem, describeOrigin } from "../wording.ts";
import { drawAnswer } from "./answer.ts";
import {
  bold,
  button,
  type Content,
  footnote,
  header,
  line,
  linkToDept,
  type Part,
  quote,
  richText,
  shorten,
  span,
} from "./blocks.ts";
import { type CardOptions, drawCard, showOrigin } from "./card.ts";

export const MAX_DIGEST_ITEMS = 10;
/** The button of a pending in a digest. It opens the card in a modal. */
export const REVIEW = "review";
const MAX_ANSWER_PAGES = 8;
const MAX_CAUSES_CHARS = 2000;
const MAX_SUMMARY_CHARS = 120;
const MAX_ORIGIN_CHARS = 60;
const MAX_NOTES_CHARS = 800;

function listCauses(item: Item): string[] {
  if (item.kind === "missed") return [`Due at ${item.at}. ${item.cause}`];
  return "causes" in item ? item.causes : [];
}

function drawItem(item: Item): KnownBlock[] {
  const causes = shorten(listCauses(item).map(spellOut).join("\n"), MAX_CAUSES_CHARS);
  return [
    header(describeItem(item)),
    ...richText([...showOrigin(item), ...(causes ? [line(bold("Why")), quote(causes)] : []), ...linkToDept(item.link)]),
    ...("run" in item ? [footnote(item.run.id)] : []),
  ];
}

/** A hint of what it is about. Nothing is decided from it. */
function summarise(item: Item): string {
  if (item.kind !== "pending") return ["run" in item ? `${item.run.id}:` : [], listCauses(item)].flat().join(" ");
  const { pending, decision, isWithheld } = item;
  if (decision) return `${pending.id}: ${describeDecision(decision)}`;
  return isWithheld ? pending.id : `${pending.id}: ${pending.question ?? JSON.stringify(pending.arguments)}`;
}

function drawDigest({ items, omitted, link }: Digest, { takesClicks }: CardOptions): Content {
  const preview = plural(items.length + omitted, "notification");
  const rows = items.flatMap((item): KnownBlock[] => {
    const title = shorten(describeItem(item), MAX_SUMMARY_CHARS);
    const summary = shorten(spellOut(summarise(item)), MAX_SUMMARY_CHARS);
    const origin = shorten(describeOrigin(item).join(" · "), MAX_ORIGIN_CHARS);
    const row = richText([line(bold(title), span(`\n${summary}${origin && `\n${origin}`}`))]);
    if (item.kind !== "pending" || item.decision || !takesClicks) return row;
    return [...row, { type: "actions", elements: [button("Review", REVIEW, item.pending.id)] }];
  });
  const rest: Part[] = omitted > 0 ? [line(span(`And ${omitted} more.`))] : [];
  return { preview, blocks: [header(preview), ...rows, ...richText([...rest, ...linkToDept(link)])] };
}

/** Dept's own notes are in a kind of block that no answer can make. */
function drawReply({ text, notes, run }: Reply): Content[] {
  const { pages, left } = drawAnswer(text, MAX_ANSWER_PAGES);
  const cut = left > 0 ? [`The answer goes on for ${plural(left, "more character")}. All of it is in ${run.id}.`] : [];
  const said = [...cut, ...notes].join("\n") || (pages.length === 0 ? "The team gave no answer." : "");
  const contents: Content[] = pages.map((page) => ({ preview: `${run.team} has answered`, blocks: richText(page) }));
  const last = contents.pop() ?? { preview: said, blocks: [] };
  if (said) last.blocks.push(footnote(shorten(said, MAX_NOTES_CHARS)));
  return [...contents, last];
}

export const drawNotice = (text: string): Content => ({ preview: text, blocks: richText([line(span(text))]) });

/** Only a long answer takes more than one message. */
export function drawMessage(message: Message, options: CardOptions): Content[] {
  switch (message.kind) {
    case "test":
      return [drawNotice("This is a test. Dept can post here.")];
    case "reply":
      return drawReply(message);
    case "digest":
      return [drawDigest(message, options)];
    case "pending":
      return [{ preview: describeItem(message), blocks: drawCard(message, options) }];
    default:
      return [{ preview: describeItem(message), blocks: drawItem(message) }];
  }
}
