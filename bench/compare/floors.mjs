// The hub's five calls with no framework, and nothing kept. `variant` is the client.
import { HUB, promptOf, purposeOf, SPECIALISTS } from "./script.mjs";

const INPUT = { type: "object", properties: { input: { type: "string" } }, required: ["input"] };

/** A client makes one call, and gives {text, calls}. `answered` is the hub's first reply, with each call's result. */
async function undici(url) {
  const [{ request }, { createParser }] = await Promise.all([import("undici"), import("eventsource-parser")]);
  return async ({ desk, question, tools, answered }, onText) => {
    const messages = [
      { role: "system", content: promptOf(desk) },
      { role: "user", content: question },
    ];
    if (answered) {
      const { text, calls } = answered;
      const tool_calls = calls.map(({ id, name, input }) => {
        return { id, type: "function", function: { name, arguments: input } };
      });
      const results = calls.map(({ id, result }) => ({ role: "tool", tool_call_id: id, content: result }));
      messages.push({ role: "assistant", content: text, tool_calls }, ...results);
    }
    const offered = tools?.map((name) => {
      return { type: "function", function: { name, description: purposeOf(name), parameters: INPUT } };
    });
    const { body } = await request(`${url}/chat/completions`, {
      method: "POST",
      headers: { "content-type": "application/json" },
      body: JSON.stringify({ model: "bench", stream: true, messages, tools: offered }),
    });
    const reply = { text: "", calls: [] };
    const onEvent = ({ data }) => {
      const { content = "", tool_calls = [] } = (data !== "[DONE]" && JSON.parse(data).choices[0]?.delta) || {};
      reply.text += content;
      onText(content);
      for (const { id, function: call } of tool_calls) reply.calls.push({ id, name: call.name, input: call.arguments });
    };
    const parser = createParser({ onEvent });
    const decoder = new TextDecoder();
    for await (const chunk of body) parser.feed(decoder.decode(chunk, { stream: true }));
    return reply;
  };
}

async function library(url) {
  const { createOpenAI } = await import("@ai-sdk/openai");
  const model = createOpenAI({ baseURL: url, apiKey: "none" }).responses("bench");
  return async ({ desk, question, tools, answered }, onText) => {
    const prompt = [
      { role: "system", content: promptOf(desk) },
      { role: "user", content: [{ type: "text", text: question }] },
    ];
    if (answered) {
      const { text, calls } = answered;
      const named = ({ id, name }) => ({ toolCallId: id, toolName: name });
      const made = calls.map((call) => ({ type: "tool-call", ...named(call), input: JSON.parse(call.input) }));
      const results = calls.map((call) => {
        return { type: "tool-result", ...named(call), output: { type: "text", value: call.result } };
      });
      prompt.push(
        { role: "assistant", content: [{ type: "text", text }, ...made] },
        { role: "tool", content: results },
      );
    }
    const offered = tools?.map((name) => ({
      type: "function",
      name,
      description: purposeOf(name),
      inputSchema: INPUT,
    }));
    const { stream } = await model.doStream({ prompt, tools: offered });
    const reply = { text: "", calls: [] };
    for await (const part of stream) {
      if (part.type === "tool-call") reply.calls.push({ id: part.toolCallId, name: part.toolName, input: part.input });
      if (part.type !== "text-delta") continue;
      reply.text += part.delta;
      onText(part.delta);
    }
    return reply;
  };
}

export async function hub({ url, variant }) {
  const ask = await { undici, library }[variant](url);
  return {
    async run(question, onText) {
      const asHub = { desk: HUB, question, tools: SPECIALISTS };
      const first = await ask(asHub, onText);
      const answer = async (call) => {
        const { text } = await ask({ desk: call.name, question: JSON.parse(call.input).input }, onText);
        return { ...call, result: text };
      };
      const calls = await Promise.all(first.calls.map(answer));
      return (await ask({ ...asHub, answered: { ...first, calls } }, onText)).text;
    },
  };
}
