import { onTestFinished } from "vitest";
import { createOperator } from "../../src/service/principal.ts";
import { openService } from "../../src/service/service.ts";
import { call } from "../rig/model-server.ts";
import { setUp } from "../rig/project.ts";
import { startServer } from "../rig/serve.ts";

export const PEOPLE = {
  maria: { groups: ["finance"], slack: "U024BE7LH", email: "maria@example.com" },
  noor: { groups: ["finance"] },
  omar: {},
};
export const FINANCE = { approval: { by: ["finance"] } };

export const REFUND_SCHEMA = {
  type: "object",
  properties: {
    order: { type: "string" },
    amount: { type: "number", maximum: 1000 },
    memo: { type: "string" },
    to: { type: "object", properties: { zip: { type: "string" }, floor: { type: "integer" } } },
  },
  required: ["order", "amount"],
};

export const refund = (amount = 80, more = {}) => call("refund", { order: "7", amount, ...more });
export const retell = ({ results }) => `Told: ${results.join(" | ")}`;

/** The agent billing, which asks for a refund and says what it was told. `gates` are those of that tool. */
export async function setUpBilling(gates = FINANCE, { replies = [refund(), retell], agent, ...more } = {}) {
  const withGates =
    (keys) =>
    ({ tool }) => ({
      billing: { tools: [tool("refund", { input_schema: REFUND_SCHEMA, ...keys }), tool("look_up")], ...agent },
    });
  const rig = await setUp({
    project: { people: PEOPLE },
    agents: withGates(gates),
    replies: { billing: replies },
    ...more,
  });
  return {
    ...rig,
    regate: (keys) => rig.redefine({ agents: withGates(keys) }),
    sent: () => rig.tools.callsOf("refund").map(({ raw }) => JSON.parse(raw)),
  };
}

/** What the command line is, in this process. */
export async function openOperator({ dir }) {
  const service = await openService({ dir, env: {} }, () => {});
  onTestFinished(() => service.close());
  return service.as(createOperator("cli"));
}

/** Serves the project, with a token from the command line for each person. Maria's is an admin's. */
export async function serveToPeople(rig) {
  const [server, operator] = [await startServer(rig), await openOperator(rig)];
  const tokens = {};
  for (const name of Object.keys(PEOPLE)) {
    tokens[name] = (await operator.access.createToken({ name, role: name === "maria" ? "admin" : "approver" })).token;
  }
  const post = (token, path, body = {}) => server.api("POST", path, { token, body });
  return {
    ...server,
    operator,
    tokens,
    post,
    start: async (token, body) =>
      (await post(token, "/runs?wait=true", { name: "billing", input: "Go", ...body })).body,
    approve: (token, { pending }, body) => post(token, `/pendings/${pending[0].id}/approve?wait=true`, body),
  };
}
