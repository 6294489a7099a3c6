import { Bot, CircleHelp, ClipboardList, Globe, Layers, ShieldCheck, Waypoints, Wrench } from "lucide-react";
import type { Problem } from "../../../src/base/errors.ts";
import { findEntry, getMode, listPlanTargets, listRoutes } from "../../../src/definitions/compile/wiring.ts";
import type { Step } from "../../../src/definitions/schemas/orchestration.ts";
import type { Catalog } from "../api.ts";
import { problemsUnder } from "../editing/paths.ts";
import { plural, slugify } from "../format.ts";
import type { Arrow, Box, Picture } from "../ui/diagram.tsx";
import { isError } from "../ui/problems.tsx";
import { locateSteps, type Place } from "./step-edits.ts";
import { type Department, isPeers, isPipeline, listAliases, listMemberIds } from "./team-edits.ts";

/** With more peers than this, an arrow for every pair would hide the boxes. */
const MAX_MESHED = 4;

function marked(box: Box, problems: Problem[]): Box {
  const errors = problems.filter(isError).length;
  if (errors > 0) return { ...box, tone: "bad", badge: plural(errors, "error") };
  return problems.length > 0 ? { ...box, tone: "warning", badge: plural(problems.length, "warning") } : box;
}

function drawArrows(team: Department): Arrow[] {
  const aliases = listAliases(team);
  const entry = findEntry(team);
  if (isPipeline(team)) {
    const row = [...(entry ? [entry] : []), ...aliases.filter((alias) => alias !== entry)];
    return row.slice(1).map((to, at) => ({ from: row[at] as string, to }));
  }
  // The entry comes first, so that the layout starts from it.
  const callers = aliases.toSorted((one, other) => Number(other === entry) - Number(one === entry));
  const isOpen = isPeers(team) && !team.topology?.edges;
  const arrows = callers.flatMap((from, at) => [
    ...listPlanTargets(team, from).map((to) => ({ from, to, isDashed: true })),
    ...listRoutes(team, from).flatMap((to): Arrow[] => {
      const isMutual = listRoutes(team, to).includes(from);
      if (isMutual && callers.indexOf(to) < at) return [];
      return [{ from, to, isMutual, isDashed: isOpen, isRemovable: isPeers(team) && !isOpen }];
    }),
  ]);
  const head = arrows.find(({ isMutual }: Arrow) => isMutual)?.from;
  return isOpen && aliases.length > MAX_MESHED ? arrows.filter(({ from }) => from === entry || from === head) : arrows;
}

function findLeadRole(team: Department, alias: string): "planner" | "hub" | "starts" | undefined {
  if (getMode(team) === "workflow") return undefined;
  if (alias === team.orchestration?.planner) return "planner";
  if (alias === team.topology?.hub) return "hub";
  return alias === (team.topology?.entry ?? findEntry(team)) ? "starts" : undefined;
}

export function drawMembers(team: Department, catalog: Catalog, problems: Problem[]): Picture {
  const ids = listMemberIds(team);
  const boxes = team.members.map(({ alias, agent }, index) => {
    const listed = catalog.agents.find(({ slug }) => slug === agent);
    const lead = findLeadRole(team, alias);
    const Icon = lead === "planner" ? ClipboardList : lead ? Waypoints : listed?.remote ? Globe : Bot;
    const subtitle = listed && slugify(listed.name) !== alias ? listed.name : (listed?.description ?? agent);
    const box: Box = { id: ids[index] as string, title: alias, subtitle, Icon, badge: lead, tone: lead && "accent" };
    return marked(box, problemsUnder(problems, ["members", index]));
  });
  return { boxes, arrows: drawArrows(team) };
}

function drawStep({ id, member, tool, prompt, ask, steps, when, for_each, repeat }: Step): Box {
  const badge = [when !== undefined && "if", for_each && "each", repeat && "repeats"].filter(Boolean).join(" · ");
  const box = { id, title: id, badge: badge || undefined };
  if (tool !== undefined) return { ...box, Icon: Wrench, subtitle: `${member}: ${tool}` };
  if (member !== undefined) return { ...box, Icon: Bot, subtitle: member === id ? prompt : member };
  if (steps) return { ...box, Icon: Layers, subtitle: plural(steps.length, "step") };
  return ask === undefined
    ? { ...box, Icon: ShieldCheck, subtitle: "A person approves" }
    : { ...box, Icon: CircleHelp, subtitle: "A person answers" };
}

export function drawSteps(team: Department, group: Place | undefined, problems: Problem[]): Picture {
  const steps = (group ? group.step.steps : team.orchestration?.steps) ?? [];
  return {
    boxes: steps.map((step, index) => marked(drawStep(step), problemsUnder(problems, [...locateSteps(group), index]))),
    arrows: steps.flatMap(({ id: to, depends_on = [], when }) =>
      depends_on.map((from) => ({ from, to, isDashed: when !== undefined, isRemovable: true })),
    ),
  };
}
