import type { Artifact, Message, Part } from "@a2a-js/sdk";
import { refuse } from "../../base/errors.ts";
import type { Upload } from "../../engine/files.ts";
import type { Attachment, FileLink } from "../../journal/events.ts";
import { createPart as partWith } from "../../members/remote/parts.ts";
import type { Transcript } from "../../service/transcript.ts";

export function toPart(value: unknown): Part {
  return typeof value === "string"
    ? partWith({ $case: "text", value })
    : partWith({ $case: "data", value }, "application/json");
}

function readWords({ content, filename, mediaType }: Part): string[] {
  switch (content?.$case) {
    case "text":
      return [content.value];
    case "data":
      return [JSON.stringify(content.value)];
    case "url":
      return [`A link to a file, not fetched: ${[content.value, filename, mediaType].filter(Boolean).join(" ")}`];
    case "raw":
      return [];
    default:
      refuse("A part is empty.", "Give each part its text, data, bytes or URL.");
  }
}

export function readText({ parts }: Message): string {
  return parts.flatMap(readWords).join("\n\n");
}

export function readFiles({ parts }: Message): Upload[] {
  return parts.flatMap(({ content, filename, mediaType }, index) =>
    content?.$case === "raw"
      ? [{ name: filename || `file-${index + 1}`, media_type: mediaType || undefined, data: content.value }]
      : [],
  );
}

/** Data with no words beside it stays a value, so that it can meet an `input_schema`. */
export function readInput(message: Message): unknown {
  const [first, ...others] = message.parts.filter(({ content }) => content?.$case !== "raw");
  if (first?.content?.$case === "data" && others.length === 0) return first.content.value;
  const text = readText(message);
  return text.trim() || readFiles(message).length === 0 ? text : "See the attached files.";
}

async function toFilePart(transcript: Transcript, file: Attachment | FileLink): Promise<Part> {
  const content: Part["content"] =
    "url" in file
      ? { $case: "url", value: file.url }
      : { $case: "raw", value: (await transcript.readFile(file.id)).data };
  return partWith(content, file.media_type, file.name);
}

/** In the order of their making: the files, then the answer. Work that was cut short never goes by the answer's id. */
export async function listArtifacts(transcript: Transcript): Promise<Artifact[]> {
  const { files, output, status } = transcript.result;
  const isPartial = status !== "completed";
  const artifact = (artifactId: string, name: string, part: Part): Artifact => ({
    artifactId,
    name,
    description: isPartial ? "Partial work. The task ended before this was finished." : "",
    parts: [part],
    metadata: isPartial ? { partial: true } : undefined,
    extensions: [],
  });
  const attached = await Promise.all(
    files.map(async (file, index) => artifact(`file-${index + 1}`, file.name, await toFilePart(transcript, file))),
  );
  const name = isPartial ? "partial" : "answer";
  return output === null ? attached : [...attached, artifact(name, name, toPart(output))];
}
