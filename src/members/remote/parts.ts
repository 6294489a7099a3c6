import type { Part } from "@a2a-js/sdk";

export function createPart(content: Part["content"], mediaType = "", filename = ""): Part {
  return { content, mediaType, filename, metadata: undefined };
}

export const textPart = (value: string): Part => createPart({ $case: "text", value });

/** Google's Agent Development Kit sends its model's reasoning among the parts of its answer. */
export const isThought = ({ metadata }: Part): boolean => metadata?.adk_thought === true;

export function isFile(part: Part): boolean {
  return (part.content?.$case === "raw" || part.content?.$case === "url") && !isThought(part);
}

/** Pieces of text run together, as they were streamed. Data is only ever text: JSON, on a line of its own. */
function joinParts(parts: Part[]): string {
  return parts
    .map(({ content }) => {
      if (content?.$case === "data") return `\n${JSON.stringify(content.value)}\n`;
      return content?.$case === "text" ? content.value : "";
    })
    .join("");
}

export const joinPartText = (parts: Part[] = []): string => joinParts(parts.filter((part) => !isThought(part)));
export const joinThoughts = (parts: Part[] = []): string => joinParts(parts.filter(isThought));
