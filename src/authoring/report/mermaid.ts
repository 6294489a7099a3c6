import { listStarters, type Team } from "../../definitions/compile/team.ts";
import type { Step } from "../../definitions/schemas/orchestration.ts";

/** Anything but plain words is written as an entity, so no name or guard can become markup. */
function formatLabel(...lines: (string | false | undefined)[]): string {
  const encode = (line: string): string =>
    line.replaceAll(/\s+/g, " ").replaceAll(/[^\p{L}\p{M}\p{N} _.,:()=-]/gu, (mark) => `#${mark.codePointAt(0)};`);
  return `"${lines.flatMap((line) => (line ? [encode(line)] : [])).join("<br>")}"`;
}

/** Names never serve as ids, since `end` and others are Mermaid's own words. */
function createNumbering(prefix: string): (name: string) => string {
  const ids = new Map<string, string>();
  return (name) => {
    if (!ids.has(name)) ids.set(name, `${prefix}${ids.size}`);
    return ids.get(name) as string;
  };
}

function drawSteps(steps: Step[], getId: (name: string) => string): string[] {
  const nodes = steps.flatMap(({ id, member, tool, ask, approve, when, for_each, repeat, steps: inner }) => {
    const text = formatLabel(
      member && member !== id ? `${id}: ${member}` : id,
      tool && `calls ${tool}`,
      (ask ?? approve) && (ask ? "asks a person" : "a person approves"),
      when !== undefined && `when ${when}`,
      for_each !== undefined && `for each of ${for_each}`,
      repeat && `until ${repeat.until}`,
    );
    if (inner) return [`subgraph ${getId(id)} [${text}]`, ...drawSteps(inner, getId).map((line) => `  ${line}`), "end"];
    return [member ? `${getId(id)}[${text}]` : `${getId(id)}{{${text}}}`];
  });
  const edges = steps.flatMap(({ id, depends_on = [] }) => depends_on.map((from) => `${getId(from)} --> ${getId(id)}`));
  return [...nodes, ...edges];
}

function drawMembers({ members, departments, driver }: Team): string[] {
  const getId = createNumbering("m");
  const nodes = [...members.values()].map(
    ({ alias, slug }) => `${getId(alias)}[${formatLabel(alias, slug !== alias && `(${slug})`)}]`,
  );
  const edges = [...members.values()].flatMap(({ alias, routes, spawns, plans, isStaged }) => [
    ...routes.map((to, index) => `${getId(alias)} -->${isStaged ? `|stage ${index + 1}|` : ""} ${getId(to)}`),
    ...plans.map((to) => `${getId(alias)} -->|plans| ${getId(to)}`),
    ...spawns.map((to) => `${getId(alias)} -.->|spawns| ${getId(to)}`),
  ]);
  for (const [name, { team }] of departments) {
    nodes.push(`${getId(name)}[[${formatLabel(name)}]]`);
    edges.push(...listStarters(team as Team).map((alias) => `${getId(name)} --- ${getId(alias)}`));
  }
  if (driver.kind === "member") return [...nodes, `request([request]) --> ${getId(driver.entry)}`, ...edges];
  return edges.length > 0 ? ["subgraph members", ...[...nodes, ...edges].map((line) => `  ${line}`), "end"] : [];
}

export function drawMermaid(team: Team): string {
  const steps = team.driver.kind === "graph" ? drawSteps(team.driver.steps, createNumbering("s")) : [];
  return ["flowchart LR", ...[...steps, ...drawMembers(team)].map((line) => `  ${line}`)].join("\n");
}
