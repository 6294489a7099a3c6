import { call, delegate } from "../rig/model-server.ts";
import { hub, setUp } from "../rig/project.ts";
import { GATED } from "../rig/tool-server.ts";

/** A hub whose billing member makes one call of `refund`, and reports what it was told. */
export function refundTeam({ refund = GATED, args = { amount: 40 }, ...more } = {}) {
  return setUp({
    team: hub(["boss", "billing"]),
    agents: ({ tool }) => ({ billing: { tools: [tool("refund", refund)] } }),
    replies: {
      boss: [delegate("billing"), "All settled"],
      billing: [call("refund", args), ({ results }) => `Told: ${results[0]}`],
    },
    ...more,
  });
}

/** The same team, with an ungated refund whose first answer is lost. */
export function doubtfulTeam() {
  let sends = 0;
  const refund = (_request, response) => void (sends++ === 0 && response.destroy());
  return refundTeam({ refund: {}, handlers: { refund } });
}

export function askingAgent() {
  return setUp({
    agents: { solo: { ask_user: true } },
    replies: { solo: [call("ask_user", { question: "Which order?" }), ({ results }) => `Told: ${results[0]}`] },
  });
}

/** One agent that repeats its latest request. */
export function echoAgent(more) {
  return setUp({ replies: { solo: ({ body }) => `Heard: ${body.messages.at(-1).content}` }, ...more });
}
