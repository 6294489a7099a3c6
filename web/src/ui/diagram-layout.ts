import { Graph, layout } from "@dagrejs/dagre";

export interface Room {
  width: number;
  height: number;
}

export interface Layout extends Room {
  isDownward: boolean;
  places: Map<string, { x: number; y: number }>;
}

export const SIZE = { width: 188, height: 60 };
/** Reading across is the more natural, so downward must be this much larger to be chosen. */
const PREFERENCE = 1.25;

function layOut(ids: string[], pairs: [string, string][], isDownward: boolean): Layout {
  const flow = isDownward ? { rankdir: "TB", edgesep: 230, ranksep: 48 } : { rankdir: "LR", edgesep: 90, ranksep: 64 };
  const graph = new Graph().setGraph({ ...flow, nodesep: 28 }).setDefaultEdgeLabel(() => ({}));
  const keys = new Map(ids.map((id, index) => [id, `n${index}`]));
  for (const key of keys.values()) graph.setNode(key, { ...SIZE });
  // dagre puts the last arrow's box first.
  for (const [from, to] of pairs.toReversed()) graph.setEdge(keys.get(from) as string, keys.get(to) as string);
  layout(graph, { disableOptimalOrderHeuristic: pairs.length > 200 });
  const { width = 1, height = 1 } = graph.graph();
  const places = new Map([...keys].map(([id, key]) => [id, { x: graph.node(key).x ?? 0, y: graph.node(key).y ?? 0 }]));
  return { isDownward, width, height, places };
}

/** `shape` is the JSON of the ids and the pairs, so that it serves as the key of a memo. */
export function computeLayouts(shape: string): [across: Layout, downward: Layout] {
  const [ids, pairs] = JSON.parse(shape) as [string[], [string, string][]];
  return [layOut(ids, pairs, false), layOut(ids, pairs, true)];
}

export function chooseLayout([across, downward]: [Layout, Layout], room: Room | undefined): Layout {
  if (!room) return across;
  const scaleToFit = ({ width, height }: Layout): number => Math.min(1.15, room.width / width, room.height / height);
  return scaleToFit(downward) > scaleToFit(across) * PREFERENCE ? downward : across;
}
