import { call, delegate } from "./model-server.ts";
import { hub, membersOf, peers, pipeline, setUp } from "./project.ts";

export const spawn = (agent, goal = `Work for ${agent}`, more = {}) => call("spawn_agent", { agent, goal, ...more });
export const collect = call("collect_agents");
export const plan = (...steps) => call("submit_plan", { steps });
/** A step of a plan. */
export const step = (id, member, depends_on = [], goal = `Do ${id}`) => ({ id, member, goal, depends_on });

const aliasOf = (member) => member.alias ?? member;

export const workflow = (members, steps, more) => ({
  members: membersOf(members),
  ...more,
  orchestration: { mode: "workflow", steps },
});

/** In these two, the first member plans. `shape` is pipeline, hub or peers. */
export const staticPlanner = (shape, members, more) =>
  shape(members, { ...more, orchestration: { mode: "orchestrator", planner: aliasOf(members[0]), style: "static" } });
export const dynamicPlanner = (members, more) => ({
  members: membersOf(members),
  ...more,
  orchestration: { mode: "orchestrator", planner: aliasOf(members[0]), style: "dynamic", ...more?.orchestration },
});

/** Replies by turn. Past their end, or when it may call nothing, it repeats each "Answer of <x>" that it was given. */
export function driver(...replies) {
  return ({ turn, raw, body }) =>
    (body.tool_choice !== "none" && replies[turn]) || `Report: ${[...new Set(raw.match(/Answer of \w+/g))].join(", ")}`;
}

/**
 * Each way of driving a team, made to do the same job: "first" works, and then "second". `path` leads to the second,
 * and `route` is the call by which the boss names a member, where a model does the naming.
 */
export const MODES = [
  { mode: "pipeline", team: pipeline, path: ["second"] },
  {
    mode: "hub",
    team: (members, more) => hub(["boss", ...members], more),
    script: [delegate("first"), delegate("second")],
    route: delegate,
    path: ["boss", "second"],
  },
  {
    mode: "peers",
    team: (members, more) => peers(["boss", { alias: "relay", on_failure: "fail" }, ...members], more),
    script: [delegate("first"), delegate("relay")],
    others: { relay: driver(delegate("second")) },
    route: delegate,
    path: ["boss", "relay", "second"],
  },
  {
    mode: "workflow",
    team: (members, more) =>
      workflow(
        members,
        [
          { id: "one", member: "first" },
          { id: "two", member: "second", depends_on: ["one"], when: 'steps.one.output != ""' },
        ],
        more,
      ),
    path: ["second"],
  },
  {
    mode: "static planner",
    team: (members, more) => staticPlanner(pipeline, ["boss", ...members], more),
    script: [{ calls: [delegate("first"), delegate("second")] }],
    route: delegate,
    path: ["boss", "second"],
  },
  {
    mode: "dynamic planner",
    team: (members, more) => dynamicPlanner(["boss", ...members], more),
    script: [plan(step("one", "first"), step("two", "second", ["one"]))],
    route: (member) => plan(step("one", member)),
    path: ["boss", "second"],
  },
  {
    mode: "subagents",
    team: (members, more) => hub(["boss", ...members], more),
    boss: { sub_agents: { enabled: true } },
    script: [spawn("first"), "Under way", collect, spawn("second"), "Under way", collect],
    route: spawn,
    path: ["boss", "second"],
  },
];

/**
 * A project for one of MODES. `second` adds to that agent's manifest, `terms` to its membership and `more` to the
 * department. The boss makes the calls in `before` ahead of its own script.
 */
export function setUpMode({ team, script, boss, others }, { second, terms, more, before = [], replies, ...rest }) {
  return setUp({
    ...rest,
    team: team(["first", { alias: "second", ...terms }], more),
    agents: (tools) => ({ boss: { max_output_tokens: 1000, ...boss }, second: second?.(tools), outsider: {} }),
    replies: {
      boss: driver(...before, ...(script ?? [])),
      first: "Answer of first",
      second: "Answer of second",
      ...others,
      ...replies,
    },
  });
}
