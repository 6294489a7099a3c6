import { listStarters, type Team } from "../../definitions/compile/team.ts";
import type { Step } from "../../definitions/schemas/orchestration.ts";

/** Anything but plain words is written as an entity, so no name or guard can become markup. */
function label(...lines: (string | false | undefined)[]): string {
  const escaped = (line: string): string =>
    line.replaceAll(/\s+/g, " ").replaceAll(/[^\p{L}\p{M}\p{N} _.,:()=-]/gu, (mark) => `#${mark.codePointAt(0)};`);
  return `"${lines.flatMap((line) => (line ? [escaped(line)] : [])).join("<br>")}"`;
}

/** Names never serve as ids, since `end` and others are Mermaid's own words. */
function numbering(prefix: string): (name: string) => string {
  const ids = new Map<string, string>();
  return (name) => {
    if (!ids.has(name)) ids.set(name, `${prefix}${ids.size}`);
    return ids.get(name) as string;
  };
}

function stepLines(steps: Step[], idOf: (name: string) => string): string[] {
  const nodes = steps.flatMap(({ id, member, ask, approve, when, for_each, repeat, steps: inner }) => {
    const text = label(
      member && member !== id ? `${id}: ${member}` : id,
      (ask ?? approve) && (ask ? "asks a person" : "a person approves"),
      when !== undefined && `when ${when}`,
      for_each !== undefined && `for each of ${for_each}`,
      repeat && `until ${repeat.until}`,
    );
    if (inner) return [`subgraph ${idOf(id)} [${text}]`, ...stepLines(inner, idOf).map((line) => `  ${line}`), "end"];
    return [member ? `${idOf(id)}[${text}]` : `${idOf(id)}{{${text}}}`];
  });
  return [...nodes, ...steps.flatMap(({ id, depends_on = [] }) => depends_on.map((d) => `${idOf(d)} --> ${idOf(id)}`))];
}

function memberLines({ members, departments, driver }: Team): string[] {
  const idOf = numbering("m");
  const nodes = [...members.values()].map(
    ({ alias, slug }) => `${idOf(alias)}[${label(alias, slug !== alias && `(${slug})`)}]`,
  );
  const edges = [...members.values()].flatMap(({ alias, routes, spawns, plans, isStaged }) => [
    ...routes.map((to, index) => `${idOf(alias)} -->${isStaged ? `|stage ${index + 1}|` : ""} ${idOf(to)}`),
    ...plans.map((to) => `${idOf(alias)} -->|plans| ${idOf(to)}`),
    ...spawns.map((to) => `${idOf(alias)} -.->|spawns| ${idOf(to)}`),
  ]);
  for (const [name, { team }] of departments) {
    nodes.push(`${idOf(name)}[[${label(name)}]]`);
    edges.push(...listStarters(team as Team).map((alias) => `${idOf(name)} --- ${idOf(alias)}`));
  }
  if (driver.kind === "member") return [...nodes, `request([request]) --> ${idOf(driver.entry)}`, ...edges];
  return edges.length > 0 ? ["subgraph members", ...[...nodes, ...edges].map((line) => `  ${line}`), "end"] : [];
}

export function drawMermaid(team: Team): string {
  const steps = team.driver.kind === "graph" ? stepLines(team.driver.steps, numbering("s")) : [];
  return ["flowchart LR", ...[...steps, ...memberLines(team)].map((line) => `  ${line}`)].join("\n");
}
