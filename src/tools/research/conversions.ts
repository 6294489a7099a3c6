// These functions run in another thread, which is sent their source. Each may use only its own parameters and globals.
import type { FormatCallback } from "html-to-text";

/** Markdown's headings, links, lists and fences, and a table's row on one line. With no `url`, links stay as written. */
export function textOfHtml(
  { convert }: typeof import("html-to-text"),
  input: { html: string; url?: string },
): string[] {
  let base = input.url;
  const absolute = (href: string): string => (URL.canParse(href, base) ? new URL(href, base).href : href);
  const formatters: Record<string, FormatCallback> = {
    base({ attribs }) {
      if (base && attribs.href) base = absolute(attribs.href);
    },
    marked({ name = "", children }, walk, builder) {
      builder.openBlock({ leadingLineBreaks: 2 });
      builder.addInline(`${"#".repeat(Number(name[1]) || 1)} `);
      walk(children, builder);
      builder.closeBlock({ trailingLineBreaks: 2 });
    },
    link({ attribs, children }, walk, builder) {
      const href: string = attribs.href?.trim() ?? "";
      const isShown = href !== "" && href.length <= 2000 && !/^(#|javascript:|data:)/i.test(href);
      if (isShown) builder.addInline("[");
      walk(children, builder);
      if (isShown) builder.addInline(`](${absolute(href)})`);
    },
    alt({ attribs }, _walk, builder) {
      if (attribs.alt) builder.addInline(` ${attribs.alt} `);
    },
    cell({ children }, walk, builder) {
      walk(children, builder);
      builder.addInline(" | ");
    },
    fenced({ children }, walk, builder) {
      builder.openBlock({ isPre: true, leadingLineBreaks: 2 });
      builder.addInline("```\n");
      walk(children, builder);
      builder.addInline("\n```");
      builder.closeBlock({ trailingLineBreaks: 2 });
    },
  };
  const formats = {
    base: "base",
    marked: "title h1 h2 h3 h4 h5 h6",
    link: "a",
    alt: "img",
    cell: "td th",
    fenced: "pre",
    block: "tr caption dt dd figcaption summary details address",
    skip: "svg template select iframe [hidden]",
  };
  const options = { leadingLineBreaks: 1, trailingLineBreaks: 1 };
  const selectors = Object.entries(formats).flatMap(([format, tags]) =>
    tags.split(" ").map((selector) => ({ selector, format, options })),
  );
  const limits = { maxDepth: 256, maxInputLength: undefined, ellipsis: "[What is nested deeper is left out.]" };
  return [convert(input.html, { baseElements: { selectors: [] }, wordwrap: false, limits, formatters, selectors })];
}

export async function pagesOfPdf(unpdf: typeof import("unpdf"), input: { bytes: Uint8Array }): Promise<string[]> {
  const pdf = await unpdf.getDocumentProxy(input.bytes, { verbosity: 0 });
  try {
    if (pdf.numPages > 2000) throw new Error("it has more than 2000 pages");
    return (await unpdf.extractText(pdf)).text;
  } finally {
    await pdf.destroy();
  }
}
