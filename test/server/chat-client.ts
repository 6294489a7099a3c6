import OpenAI from "openai";
import { startServer } from "../rig/serve.ts";

export const user = (content) => ({ role: "user", content });
export const assistant = (content) => ({ role: "assistant", content });

/** The official client, on the test's own server. `say` and `stream` each give {content, finish, ...}. */
export function chatClient(server, model, apiKey) {
  const openai = new OpenAI({ baseURL: `${server.url}/v1`, apiKey });
  const say = async (messages, more = {}, options = {}) => {
    const { choices, ...rest } = await openai.chat.completions.create({ model, messages, ...more }, options);
    return { ...rest, choices, content: choices[0].message.content, finish: choices[0].finish_reason };
  };
  const stream = async (messages, more = {}) => {
    const chunks = [];
    for await (const chunk of await openai.chat.completions.create({ model, messages, stream: true, ...more })) {
      chunks.push(chunk);
    }
    const joined = (field) => chunks.map(({ choices }) => choices[0]?.delta[field] ?? "").join("");
    const { choices, dept } = chunks.find((chunk) => chunk.choices[0]?.finish_reason);
    const [content, reasoning] = [joined("content"), joined("reasoning_content")];
    return { chunks, content, reasoning, finish: choices[0].finish_reason, dept };
  };
  return { openai, say, stream };
}

export async function served(rig, model, terms = {}) {
  const server = await startServer(rig);
  const token = await server.admit(model, "alice", terms);
  const runs = async () => (await server.api("GET", "/runs")).body.runs;
  return { server, token, runs, ...chatClient(server, model, token) };
}
