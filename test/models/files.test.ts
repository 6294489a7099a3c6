import { expect, test } from "vitest";
import { PHOTO, pdfOf } from "../rig/files.ts";
import { FORMATS, setUpOn } from "./providers.ts";

const [image, pdf] = [PHOTO, pdfOf(1)].map(({ data }) => data.toString("base64"));
const CHAT = [
  { type: "image_url", image_url: { url: `data:image/png;base64,${image}` } },
  { type: "file", file: { filename: "report.pdf", file_data: `data:application/pdf;base64,${pdf}` } },
];
const PARTS = {
  openai: [
    { type: "input_image", image_url: `data:image/png;base64,${image}` },
    { type: "input_file", filename: "report.pdf", file_data: `data:application/pdf;base64,${pdf}` },
  ],
  anthropic: [
    { type: "image", source: { type: "base64", media_type: "image/png", data: image } },
    { type: "document", source: { type: "base64", media_type: "application/pdf", data: pdf } },
  ],
  google: [
    { inlineData: { mimeType: "image/png", data: image } },
    { inlineData: { mimeType: "application/pdf", data: pdf } },
  ],
  openrouter: CHAT,
  ollama: CHAT,
};

test.each(FORMATS)("$name is sent an image and a PDF as parts of the request", async (format) => {
  const rig = await setUpOn(format, "Seen");
  expect((await rig.run("Look", { files: [PHOTO, pdfOf(1)] })).result.output).toBe("Seen");
  const { messages, input, contents } = rig.provider.requests[0].body;
  const { content, parts } = (messages ?? input ?? contents).at(-1);
  expect((content ?? parts).slice(1)).toMatchObject(PARTS[format.name]);
});
