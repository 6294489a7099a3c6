import { flattenSteps } from "../../../src/definitions/compile/dag.ts";
import { membersOf, setUp } from "../../rig/project.ts";

export const BROKEN = { status: 400, error: "The model is broken" };
export const json = (value) => JSON.stringify(value);
export const fields = (properties) => ({ type: "object", properties });
export const LIST = fields({ list: { type: "array" } });

/** A step that the member of the same name does. */
export const step = (id, depends_on, more) => ({ id, member: id, depends_on, ...more });

/** Its members are those that the steps name, and a spare one, since a department has at least two. */
export function workflow(steps, { limits, ...more } = {}) {
  const aliases = new Set([...flattenSteps(steps).flatMap(({ member }) => member ?? []), "spare", "reserve"]);
  return { members: membersOf([...aliases]), limits, orchestration: { mode: "workflow", steps, ...more } };
}

export const setUpSteps = (steps, replies, { agents, ...more } = {}) =>
  setUp({ team: workflow(steps, more), replies, agents });

export const statusesOf = ({ steps }) => Object.fromEntries(steps.map(({ step, status }) => [step, status]));
export const briefsOf = (rig, agent) => rig.model.callsOf(agent).map(({ brief }) => brief);
export const agentsCalled = (rig) => rig.model.requests.map(({ agent }) => agent);
