// LangGraph.js with its SQLite checkpointer, at its default durability. LangSmith is off, as no variable turns it on.
import { randomUUID } from "node:crypto";
import { tool } from "@langchain/core/tools";
import { END, MessagesDeltaValue, MessagesValue, START, StateGraph, StateSchema } from "@langchain/langgraph";
import { ToolNode, toolsCondition } from "@langchain/langgraph/prebuilt";
import { SqliteSaver } from "@langchain/langgraph-checkpoint-sqlite";
import { ChatOpenAI } from "@langchain/openai";
import { z } from "zod";
import { CLERK, HUB, pageOf, promptOf, purposeOf, SPECIALISTS, STAGES, TURNS } from "../compare/script.mjs";

// The graph makes the model stream. With `streaming: true` it would also download a tokenizer.
const modelAt = (baseURL) => new ChatOpenAI({ model: "bench", apiKey: "none", configuration: { baseURL } });
const system = (desk) => ({ role: "system", content: promptOf(desk) });
const asked = (content) => ({ messages: [{ role: "user", content }] });

/** The agent of LangGraph's quickstart: a model, and its tools until it calls none. */
function agentOf(desk, model, tools = [], messages = MessagesValue) {
  const bound = tools.length > 0 ? model.bindTools(tools) : model;
  const graph = new StateGraph(new StateSchema({ messages }))
    .addNode("model", async (state) => ({ messages: [await bound.invoke([system(desk), ...state.messages])] }))
    .addEdge(START, "model");
  if (tools.length === 0) return graph.addEdge("model", END);
  return graph
    .addNode("tools", new ToolNode(tools))
    .addConditionalEdges("model", toolsCondition, ["tools", END])
    .addEdge("tools", "model");
}

function contender(builder, store) {
  const checkpointer = SqliteSaver.fromConnString(store);
  const graph = builder.compile({ checkpointer });
  return {
    async run(question, onText) {
      const events = await graph.stream(asked(question), {
        configurable: { thread_id: randomUUID() },
        streamMode: ["messages", "updates"],
        subgraphs: true,
        recursionLimit: 2 * TURNS + 10,
      });
      let last;
      for await (const [, mode, data] of events) {
        if (mode === "updates") last = data;
        else if (data[0].type === "ai") onText(data[0].content);
      }
      return Object.values(last)[0].messages.at(-1).content;
    },
    close: () => checkpointer.db.close(),
  };
}

export function hub({ url, store }) {
  const model = modelAt(url);
  const tools = SPECIALISTS.map((desk) => {
    const specialist = agentOf(desk, model).compile();
    const ask = async ({ input }) => (await specialist.invoke(asked(input))).messages.at(-1).content;
    return tool(ask, { name: desk, description: purposeOf(desk), schema: z.object({ input: z.string() }) });
  });
  return contender(agentOf(HUB, model, tools), store);
}

export function pipeline({ url, store }) {
  const model = modelAt(url);
  const stages = STAGES.map((desk) => [
    desk,
    async ({ messages }) => {
      const brief = asked(`${messages[0].content}\n${messages[1] ? messages.at(-1).content : ""}`);
      return { messages: [await model.invoke([system(desk), ...brief.messages])] };
    },
  ]);
  const graph = new StateGraph(new StateSchema({ messages: MessagesValue })).addSequence(stages);
  return contender(graph.addEdge(START, STAGES[0]), store);
}

/** The variant "delta" stores each step's new messages in place of the whole list. */
export function loop({ url, store, variant }) {
  const schema = z.object({ page: z.number() });
  const readPage = tool(({ page }) => pageOf(page), { name: "read_page", description: "Read a page.", schema });
  const messages = variant === "delta" ? MessagesDeltaValue : MessagesValue;
  return contender(agentOf(CLERK, modelAt(url), [readPage], messages), store);
}
