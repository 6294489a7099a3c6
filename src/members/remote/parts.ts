import type { Part } from "@a2a-js/sdk";

export function createPart(content: Part["content"], mediaType = "", filename = ""): Part {
  return { content, mediaType, filename, metadata: undefined };
}

export const textPart = (value: string): Part => createPart({ $case: "text", value });

export function isFile({ content }: Part): boolean {
  return content?.$case === "raw" || content?.$case === "url";
}

/** Pieces of text run together, as they were streamed. Data is only ever text: JSON, on a line of its own. */
export function joinPartText(parts: Part[] = []): string {
  return parts
    .map(({ content }) => {
      if (content?.$case === "data") return `\n${JSON.stringify(content.value)}\n`;
      return content?.$case === "text" ? content.value : "";
    })
    .join("");
}
