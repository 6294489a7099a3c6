// OpenAI Agents JS, with agents as tools. It keeps nothing. `variant` is the API: chat_completions or responses.
import { Agent, OpenAIProvider, Runner, setTracingDisabled } from "@openai/agents";
import { HUB, promptOf, purposeOf, SPECIALISTS, STAGES } from "../compare/script.mjs";

setTracingDisabled(true);

const agentOf = (name, tools) => new Agent({ name, instructions: promptOf(name), model: "bench", tools });

function configOf({ url, variant }) {
  const modelProvider = new OpenAIProvider({ baseURL: url, apiKey: "none", useResponses: variant === "responses" });
  return { modelProvider, tracingDisabled: true };
}

function show({ type, data }, onText) {
  if (type === "raw_model_stream_event" && data.type === "output_text_delta") onText(data.delta);
}

async function stream(runner, agent, input, onText) {
  const result = await runner.run(agent, input, { stream: true });
  for await (const event of result) show(event, onText);
  await result.completed;
  return result.finalOutput;
}

export function hub(options) {
  const runConfig = configOf(options);
  const runner = new Runner(runConfig);
  // The agents are made once, so a specialist's events find their run by the question that it was passed.
  const readers = new Map();
  const onStream = ({ event, toolCall }) => show(event, readers.get(toolCall.arguments));
  const tools = SPECIALISTS.map((desk) =>
    agentOf(desk).asTool({ toolName: desk, toolDescription: purposeOf(desk), runConfig, onStream }),
  );
  const coordinator = agentOf(HUB, tools);
  return {
    run(input, onText) {
      const key = JSON.stringify({ input });
      readers.set(key, onText);
      return stream(runner, coordinator, input, onText).finally(() => readers.delete(key));
    },
  };
}

export function pipeline(options) {
  const runner = new Runner(configOf(options));
  const stages = STAGES.map((desk) => agentOf(desk));
  return {
    async run(question, onText) {
      let answer = "";
      for (const stage of stages) answer = await stream(runner, stage, `${question}\n${answer}`, onText);
      return answer;
    },
  };
}
