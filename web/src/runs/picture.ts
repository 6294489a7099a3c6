import { Bot, Crown, Layers, User, Wrench } from "lucide-react";
import type { Shape } from "../../../src/authoring/report/team-report.ts";
import type { TaskState } from "../../../src/journal/state.ts";
import { plural } from "../format.ts";
import type { Arrow, Box, Picture } from "../ui/diagram.tsx";
import type { LiveRun } from "./feed.ts";
import { describeActivity, getStanding, getTaskStanding, LOOKS, type Standing } from "./status.tsx";

/** A graph with more steps than this cannot be read, so its members are drawn in their place. */
const MOST_STEPS = 40;
/** A box with many tasks shows the first of these that any of them has. */
const BY_CLAIM: Standing[] = [
  "interrupted",
  "waiting",
  "working",
  "failed",
  "stopped",
  "canceled",
  "degraded",
  "completed",
];

const stepBox = (id: string): string => `step ${id}`;
const memberBox = (alias: string): string => `member ${alias}`;
const drawsSteps = ({ steps }: Shape): boolean => steps.length > 0 && steps.length <= MOST_STEPS;
/** A key is the step's id, after those of its groups, and before its item or round. */
const stepOfKey = (key: string): string => key.slice(key.lastIndexOf(":") + 1).replace(/[[@].*/, "");

export function findBoxId(shape: Shape, { parent, origin }: TaskState): string {
  return drawsSteps(shape) && !parent ? stepBox(stepOfKey(origin.task)) : memberBox(origin.member);
}

function bySteps({ steps, routes }: Shape): Picture {
  const groups = new Set(steps.map(({ group }) => group));
  const callees = [...new Set(routes.flatMap(({ to }) => to))];
  const boxes = steps.map(({ id, member, tool }): Box => {
    const Icon = tool ? Wrench : member ? Bot : groups.has(id) ? Layers : User;
    const subtitle = tool ?? member ?? (groups.has(id) ? "a group" : "a person");
    return { id: stepBox(id), title: id, subtitle: subtitle === id ? undefined : subtitle, Icon };
  });
  const order = steps.flatMap(({ id, depends_on, group }): Arrow[] =>
    depends_on.length === 0 && group
      ? [{ from: stepBox(group), to: stepBox(id), isDashed: true }]
      : depends_on.map((before) => ({ from: stepBox(before), to: stepBox(id) })),
  );
  const calls = routes.flatMap(({ from: alias, to }) =>
    [
      memberBox(alias),
      ...steps.flatMap(({ id, member, tool }) => (member === alias && !tool ? [stepBox(id)] : [])),
    ].flatMap((from) => to.map((callee) => ({ from, to: memberBox(callee), isDashed: true }))),
  );
  return {
    boxes: [...boxes, ...callees.map((alias) => ({ id: memberBox(alias), title: alias, Icon: Bot }))],
    arrows: [...order, ...calls],
  };
}

function byMembers({ members, entry, steps, routes }: Shape): Picture {
  const membersByStep = new Map(steps.map(({ id, member }) => [id, member]));
  const pairs = [
    ...routes.flatMap(({ from, to }) => to.map((callee) => [from, callee])),
    ...steps.flatMap(({ member, depends_on }) => depends_on.map((before) => [membersByStep.get(before), member])),
  ];
  const arrows = new Map<string, Arrow>();
  for (const [from, to] of pairs) {
    if (!from || !to || from === to) continue;
    const back = arrows.get(`${to} ${from}`);
    if (back) back.isMutual = true;
    else arrows.set(`${from} ${to}`, { from: memberBox(from), to: memberBox(to) });
  }
  const chooseIcon = (alias: string) => (alias === entry && members.length > 1 ? Crown : Bot);
  return {
    boxes: members.map((alias) => ({ id: memberBox(alias), title: alias, Icon: chooseIcon(alias) })),
    arrows: [...arrows.values()],
  };
}

function lit(run: LiveRun, box: Box, tasks: TaskState[]): Box {
  const latest = new Map(tasks.map((task) => [task.thread, task]));
  const standings = new Set([...latest.values()].map((task) => getTaskStanding(run, task)));
  const step =
    tasks.length === 0 && [...run.state.steps.values()].findLast((one) => stepBox(stepOfKey(one.step)) === box.id);
  if (step && step.status === "skipped") return { ...box, badge: "Skipped" };
  if (step && step.status !== "skipped") standings.add(getStanding({ status: step.status }));
  const standing = BY_CLAIM.find((one) => standings.has(one));
  if (!standing) return box;
  const atWork = tasks.find(({ outcome }) => !outcome);
  const atRest = tasks.length > 1 ? plural(tasks.length, "task") : box.subtitle;
  const subtitle = atWork ? describeActivity(run, atWork) : atRest;
  const { tone, label } = LOOKS[standing];
  return { ...box, subtitle, tone, badge: label, isLive: standing === "working" };
}

interface TeamPicture extends Picture {
  /** By box, oldest first. */
  tasks: Map<string, TaskState[]>;
}

/** The team's wiring, lit by the run if there is one. */
export function drawTeam(shape: Shape, run?: LiveRun): TeamPicture {
  const { boxes, arrows } = drawsSteps(shape) ? bySteps(shape) : byMembers(shape);
  const tasks = Map.groupBy(run?.state.tasks.values() ?? [], (task) => findBoxId(shape, task));
  if (!run) return { boxes, arrows, tasks };
  const feeds = (from: string, to: string): boolean =>
    (tasks.get(to) ?? []).some(
      ({ outcome, parent }) => !outcome && (parent ? findBoxId(shape, parent) === from : shape.entry === null),
    );
  const isLive = ({ from, to, isMutual }: Arrow): boolean =>
    run.state.status === "working" &&
    !run.obstacles?.interrupted &&
    (feeds(from, to) || (isMutual === true && feeds(to, from)));
  return {
    boxes: boxes.map((box) => lit(run, box, tasks.get(box.id) ?? [])),
    arrows: arrows.map((arrow) => ({ ...arrow, isLive: isLive(arrow) })),
    tasks,
  };
}
