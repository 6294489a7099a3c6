import { Document, isMap, isScalar, isSeq, type Node, Scalar, visit } from "yaml";

const SHORT = 80;
/** Text that a block gives back exactly, wherever it stands and whatever follows it. */
const FITS_A_BLOCK = /^\S(.*\S)?\n?$/s;

/** How a file is laid out. What is added to it follows this. */
export interface Style {
  isJson: boolean;
  indent: string;
  indentsLists: boolean;
  padsBraces: boolean;
}

export function detectStyle(text: string, isJson: boolean): Style {
  const code = text.replaceAll(/^[ \t]*#.*\n/gm, "");
  return {
    isJson,
    indent: (isJson ? /^([ \t]+)"/m : /^\w+:\n( +)\w/m).exec(code)?.[1] ?? "  ",
    indentsLists: !/^\w+:\n- /m.test(code),
    padsBraces: /[:-] \{ \S/.test(code),
  };
}

const isWord = (node: unknown): boolean => isScalar(node) && !/\s/.test(String(node.value));

/** As in the manual: a short list, and a short map of single words, go on one line. */
function createDocument(value: unknown, isInline: boolean): Document {
  const document = new Document(value, { aliasDuplicateObjects: false });
  visit(document, (key, node) => {
    if (isScalar(node) && typeof node.value === "string") {
      const isOdd = node.value.includes("\n") && (isInline || key === "key" || !FITS_A_BLOCK.test(node.value));
      if (isOdd || /^<<$|^[^\S\n]|[^\S\n]$/.test(node.value)) node.type = Scalar.QUOTE_DOUBLE;
    } else if (isSeq(node) || isMap(node)) {
      const isFlat = isSeq(node)
        ? node.items.every((item) => isScalar(item) && !String(item.value).includes("\n"))
        : node.items.every((pair) => isWord(pair.key) && isWord(pair.value));
      node.flow = isInline || (key !== null && isFlat && JSON.stringify(node).length < SHORT);
    }
  });
  return document;
}

/** So that text keeps its quotes, or stays folded, and a new member is laid out as the one before it. */
function copyStyle(node: unknown, like: Node | undefined): void {
  if (isMap(node) && isMap(like) && !like.flow) node.flow = node.items.length === 0;
  if (!(isScalar(node) && isScalar(like)) || typeof node.value !== "string" || node.type) return;
  const isQuoted = like.type === Scalar.QUOTE_DOUBLE || like.type === Scalar.QUOTE_SINGLE;
  const isBlock = like.type === Scalar.BLOCK_FOLDED || like.type === Scalar.BLOCK_LITERAL;
  if (isQuoted ? !node.value.includes("\n") : isBlock && FITS_A_BLOCK.test(node.value)) node.type = like.type;
}

function print(document: Document, style: Style, lineWidth = 0): string {
  const { indent, indentsLists: indentSeq, padsBraces: flowCollectionPadding } = style;
  const options = { indent: indent.length, indentSeq, flowCollectionPadding, lineWidth, doubleQuotedAsJSON: true };
  return document.toString(options).replace(/\n$/, "");
}

/** A map or a list with a line for each entry. `like` is a model for its first value, and `width` is where that folds. */
export function formatBlock(value: object, style: Style, like?: Node, width?: number): string {
  const document = createDocument(value, false);
  const { contents } = document;
  copyStyle(isMap(contents) ? contents.items[0]?.value : document.get(0, true), like);
  return print(document, style, width);
}

/** A value on one line, fit to stand between brackets. */
export function formatInline(value: unknown, style: Style, like?: Node): string {
  if (style.isJson) {
    const pad = (_all: string, open?: string, close?: string): string => {
      const space = style.padsBraces && (open === "{" || close === "}") ? " " : "";
      return open || close ? `${open ?? ""}${space}${close ?? ""}` : " ";
    };
    return JSON.stringify(value, null, 1).replaceAll(/([[{])?\n *([\]}])?/g, pad);
  }
  const document = createDocument([value], true);
  if (isScalar(like) && like.type?.startsWith("QUOTE")) copyStyle(document.get(0, true), like);
  return print(document, style).slice(1, -1).trim();
}
