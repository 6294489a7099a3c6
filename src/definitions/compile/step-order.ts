/** As much of a workflow's or a plan's step as says what comes before it. */
export interface Wired {
  id: string;
  depends_on?: string[];
  steps?: Wired[];
}

/** One level of a step's key: `id`, then `[item]`, then `@round`. */
const LEVEL = /^(.*?)(?:\[(\d+)\])?(?:@(\d+))?$/;

const upstreams = new WeakMap<Wired[], Map<string, Set<string>>>();

function findUpstream(steps: Wired[], id: string): Set<string> {
  const known = upstreams.get(steps) ?? new Map<string, Set<string>>();
  upstreams.set(steps, known);
  if (!known.has(id)) {
    const needs = new Map(steps.map((step) => [step.id, step.depends_on ?? []]));
    const found = new Set(needs.get(id));
    for (const one of found) for (const next of needs.get(one) ?? []) found.add(next);
    known.set(id, found);
  }
  return known.get(id) as Set<string>;
}

function levelsFollow(steps: Wired[], [later, ...inLater]: string[], [earlier, ...inEarlier]: string[]): boolean {
  if (later === undefined || earlier === undefined) return false;
  const [, id = "", item, round] = LEVEL.exec(later) ?? [];
  const [, otherId = "", otherItem, otherRound] = LEVEL.exec(earlier) ?? [];
  if (id !== otherId) return findUpstream(steps, id).has(otherId);
  if (item !== otherItem) return false;
  if (round !== otherRound) return Number(round) > Number(otherRound);
  return levelsFollow(steps.find((step) => step.id === id)?.steps ?? [], inLater, inEarlier);
}

/** Whether the wiring makes one task wait for another. Both keys are without the graph's prefix. */
export function follows(steps: Wired[], later: string, earlier: string): boolean {
  return levelsFollow(steps, later.split(":"), earlier.split(":"));
}
