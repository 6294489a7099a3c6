// These functions run in the converter's thread, which is sent their source. They may use only each other and globals.
import type { FormatCallback } from "html-to-text";
import type JSZip from "jszip";

export interface Libraries {
  "html-to-text": typeof import("html-to-text");
  jszip: JSZip;
  mammoth: typeof import("mammoth");
  numfmt: typeof import("numfmt");
  "postal-mime": typeof import("postal-mime");
  saxen: typeof import("saxen");
  unpdf: typeof import("unpdf");
}

export type Load = <Name extends keyof Libraries>(name: Name) => Promise<Libraries[Name]>;

/** A page, a sheet, or all of a document that has neither. */
export interface DocumentPart {
  place?: string;
  text: string;
}

/** Markdown's headings, links, lists and fences, and a table's row on one line. With no `url`, links stay as written. */
export async function convertHtml(load: Load, input: { html: string; url?: string }): Promise<DocumentPart[]> {
  const { convert } = await load("html-to-text");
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
  const layout = { baseElements: { selectors: [] }, wordwrap: false as const };
  return [{ text: convert(input.html, { ...layout, limits, formatters, selectors }) }];
}

export async function convertPdf(load: Load, bytes: Uint8Array): Promise<DocumentPart[]> {
  const unpdf = await load("unpdf");
  const pdf = await unpdf.getDocumentProxy(bytes, { verbosity: 0 });
  try {
    if (pdf.numPages > 2000) throw new Error("it has more than 2000 pages");
    return (await unpdf.extractText(pdf)).text.map((text, index) => ({ place: `page ${index + 1}`, text }));
  } finally {
    await pdf.destroy();
  }
}

/** Counts the bytes as they are unpacked, and keeps none, since the sizes that a zip states may be false. */
export async function openZip(load: Load, bytes: Uint8Array): Promise<JSZip> {
  const maxMib = 100;
  const zip = await (await load("jszip")).loadAsync(bytes).catch(() => {
    throw new Error("it is damaged or incomplete");
  });
  let size = 0;
  for (const entry of Object.values(zip.files)) {
    await new Promise((resolve, reject) => {
      const stream = entry.nodeStream().on("end", resolve).on("error", reject);
      stream.on("data", (chunk: Uint8Array) => {
        size += chunk.length;
        if (size <= maxMib * 2 ** 20) return;
        stream.pause();
        reject(new Error(`it unpacks to more than ${maxMib} MiB`));
      });
    });
  }
  return zip;
}

export async function convertWord(load: Load, bytes: Uint8Array): Promise<DocumentPart[]> {
  await openZip(load, bytes);
  const mammoth = await load("mammoth");
  const convertImage = mammoth.images.imgElement(async () => ({ src: "" }));
  const styleMap = ["p[style-name='Title'] => h1:fresh", "comment-reference => sup"];
  const { value } = await mammoth.convertToHtml({ buffer: Buffer.from(bytes) }, { convertImage, styleMap });
  // Word puts a paragraph in every cell, which would break a table's row over many lines.
  const html = value.replace(/<t[dh]\b.*?<\/t[dh]>/gs, (cell) => cell.replace(/<\/?p>/g, " "));
  return convertHtml(load, { html });
}

/** The date stays as the sender wrote it, in the sender's time zone. */
export async function convertEmail(load: Load, bytes: Uint8Array): Promise<DocumentPart[]> {
  const { default: PostalMime, decodeWords } = await load("postal-mime");
  const { headers, text, html = "", attachments } = await PostalMime.parse(bytes);
  const lines = ["From", "Reply-To", "To", "Cc", "Bcc", "Date", "Subject", "Message-ID"].flatMap((name) =>
    headers.filter(({ key }) => key === name.toLowerCase()).map(({ value }) => `${name}: ${decodeWords(value)}`),
  );
  const names = attachments.map(({ filename, mimeType }) => (filename ? JSON.stringify(filename) : mimeType));
  if (names.length > 0) lines.push(`Attachments, not opened: ${names.join(", ")}`);
  const body = text?.trim() || (await convertHtml(load, { html }))[0]?.text;
  return [{ text: `${lines.join("\n")}\n\n${body}`.trim() }];
}
