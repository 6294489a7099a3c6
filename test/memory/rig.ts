import { call } from "../rig/model-server.ts";
import { setUp } from "../rig/project.ts";

export const PER_CUSTOMER = { memory: { per: ["customer_id"] } };
export const remember = (text) => call("remember", { text });
export const recall = (query) => call("recall", { query });
export const forget = (id) => call("forget", { id });
export const forCustomer = (customer_id, more) => ({ vars: { customer_id }, ...more });
export const systemOf = ({ body }) => body.messages[0].content;

/**
 * The agent "desk" remembers. Its replies are scripted: it gives those in `script` in turn, and then "Done". No request
 * or answer holds a memory's words, so any copy in the store is Dept's own.
 */
export async function setUpDesk({ desk = {}, agents, replies, ...more } = {}) {
  const script = [];
  const reply = (request) => {
    const next = script.shift() ?? "Done";
    return typeof next === "function" ? next(request) : next;
  };
  const rig = await setUp({
    agents: (tools) => ({ desk: { ...PER_CUSTOMER, ...(typeof desk === "function" ? desk(tools) : desk) }, ...agents }),
    replies: { desk: reply, ...replies },
    ...more,
  });
  const dept = await rig.open();
  /** Does `work` on these replies. Gives what it gives, with what the desk was sent meanwhile. */
  async function watch(replies, work) {
    const from = rig.model.callsOf("desk").length;
    script.push(...replies);
    const outcome = await work();
    const requests = rig.model.callsOf("desk").slice(from);
    const sent = requests.map(({ raw }) => raw).join("\n");
    return { ...outcome, requests, sent, results: requests.flatMap(({ results }) => results) };
  }
  const play = (options, ...replies) =>
    watch(replies, async () => (await dept.run(options.name ?? "desk", "Go", options)).result());
  const listTexts = async (filter) => (await dept.memories(filter)).map(({ text }) => text);
  return { ...rig, dept, script, watch, play, listTexts };
}
