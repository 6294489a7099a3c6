import type { Step } from "../schemas/orchestration.ts";

interface Node {
  id: string;
  depends_on?: string[];
}

/** Hands out each node once its dependencies are done. A dependency that is not among the nodes counts as done. */
export class Frontier<T extends Node> {
  readonly roots: T[];
  readonly #dependents: Map<string, T[]>;
  readonly #unmet = new Map<T, number>();

  constructor(nodes: T[]) {
    this.#dependents = new Map(nodes.map(({ id }) => [id, []]));
    for (const node of nodes) {
      const needed = [...new Set(node.depends_on)].filter((id) => this.#dependents.has(id));
      for (const id of needed) this.#dependents.get(id)?.push(node);
      this.#unmet.set(node, needed.length);
    }
    this.roots = nodes.filter((node) => this.#unmet.get(node) === 0);
  }

  /** Gives the nodes that were waiting only for this one. */
  after({ id }: T): T[] {
    return (this.#dependents.get(id) ?? []).filter((node) => {
      const unmet = (this.#unmet.get(node) as number) - 1;
      this.#unmet.set(node, unmet);
      return unmet === 0;
    });
  }
}

/** Dependencies come first. Nodes on or behind a cycle are left out. */
export function inOrder<T extends Node>(nodes: T[]): T[] {
  const frontier = new Frontier(nodes);
  const ordered = [...frontier.roots];
  for (const node of ordered) ordered.push(...frontier.after(node));
  return ordered;
}

/** The ids round one cycle, with the first repeated at the end. The ids must be unique. */
export function findCycle(nodes: Node[]): string[] | undefined {
  const ordered = new Set(inOrder(nodes));
  const stuck = new Map(nodes.filter((node) => !ordered.has(node)).map((node) => [node.id, node]));
  const path = new Set<string>();
  let [id] = stuck.keys();
  while (id !== undefined && !path.has(id)) {
    path.add(id);
    id = stuck.get(id)?.depends_on?.find((next) => stuck.has(next));
  }
  return id === undefined ? undefined : [...[...path].slice([...path].indexOf(id)), id];
}

/** The steps, and those in their groups. */
export function flattenSteps(steps: Step[] = []): Step[] {
  return steps.flatMap((step) => [step, ...flattenSteps(step.steps)]);
}
