import "@xyflow/react/dist/style.css";
import "./diagram.css";
import { Graph, layout } from "@dagrejs/dagre";
import {
  Background,
  Controls,
  type Edge,
  Handle,
  MarkerType,
  type Node,
  type NodeProps,
  Position,
  ReactFlow,
  useReactFlow,
  useViewportStore,
} from "@xyflow/react";
import type { LucideIcon } from "lucide-react";
import { type ReactNode, useEffect, useMemo, useState } from "react";
import type { Tone } from "./states.tsx";

export interface Box {
  id: string;
  title: string;
  subtitle?: string;
  Icon: LucideIcon;
  /** Colours its border and its badge. */
  tone?: Tone;
  badge?: string;
  /** It is at work. */
  isLive?: boolean;
}

export interface Arrow {
  from: string;
  to: string;
  label?: string;
  isDashed?: boolean;
  isLive?: boolean;
  /** It stands for the arrow back too. */
  isMutual?: boolean;
  isRemovable?: boolean;
}

interface DiagramProps {
  label: string;
  boxes: Box[];
  arrows: Arrow[];
  selected?: string;
  onSelect?(id: string | undefined): void;
  /** With it, arrows can be drawn from one box's handle to another's. */
  onConnect?(from: string, to: string): void;
  onDisconnect?(arrow: Arrow): void;
}

const SIZE = { width: 196, height: 62 };
const FIT = { padding: 0.16, maxZoom: 1.1 };

type BoxNode = Node<{ box: Box; isChosen: boolean; choose?(): void }>;

function BoxView({ data: { box, isChosen, choose }, isConnectable }: NodeProps<BoxNode>): ReactNode {
  const { title, subtitle, Icon, tone = "neutral", badge, isLive } = box;
  return (
    <>
      <Handle type="target" position={Position.Left} isConnectable={isConnectable} />
      <button
        type="button"
        className="box"
        data-tone={tone}
        data-live={isLive || undefined}
        aria-pressed={isChosen}
        onClick={choose}
      >
        <Icon />
        <span className="words">
          <strong>{title}</strong>
          {subtitle && <span>{subtitle}</span>}
        </span>
        {badge && <span className="badge">{badge}</span>}
      </button>
      <Handle type="source" position={Position.Right} isConnectable={isConnectable} />
    </>
  );
}

const NODE_TYPES = { box: BoxView };

/** `shape` is the JSON of the ids and the pairs, so the layout is worked out again only when those change. */
function placesFor(shape: string): Map<string, { x: number; y: number }> {
  const [ids, pairs] = JSON.parse(shape) as [string[], [string, string][]];
  const graph = new Graph().setGraph({ rankdir: "LR", nodesep: 30, ranksep: 76 }).setDefaultEdgeLabel(() => ({}));
  const keys = new Map(ids.map((id, index) => [id, `n${index}`]));
  for (const key of keys.values()) graph.setNode(key, { ...SIZE });
  for (const [from, to] of pairs) graph.setEdge(keys.get(from) as string, keys.get(to) as string);
  layout(graph, { disableOptimalOrderHeuristic: pairs.length > 200 });
  return new Map([...keys].map(([id, key]) => [id, { x: graph.node(key).x ?? 0, y: graph.node(key).y ?? 0 }]));
}

function KeepInView({ shape }: { shape: string }): null {
  const { fitView } = useReactFlow();
  const room = useViewportStore(({ width, height }) => `${width} ${height}`);
  useEffect(() => {
    if (shape && room) fitView(FIT);
  }, [fitView, shape, room]);
  return null;
}

/** Boxes and arrows, laid out from left to right. Each box is a button, so the keyboard reaches it. */
export function Diagram({
  label,
  boxes,
  arrows,
  selected,
  onSelect,
  onConnect,
  onDisconnect,
}: DiagramProps): ReactNode {
  const [chosenArrow, setChosenArrow] = useState<string>();
  const ids = new Set(boxes.map(({ id }) => id));
  const drawn = new Map(
    arrows
      .filter(({ from, to }) => ids.has(from) && ids.has(to))
      .map((arrow) => [JSON.stringify([arrow.from, arrow.to]), arrow]),
  );
  const shape = `[${JSON.stringify([...ids])},[${[...drawn.keys()]}]]`;
  const places = useMemo(() => placesFor(shape), [shape]);
  const middle = { y: SIZE.height / 2 - 5, width: 10, height: 10 };
  const nodes = [...new Map(boxes.map((box) => [box.id, box])).values()].map(
    (box): BoxNode => ({
      id: box.id,
      type: "box",
      position: places.get(box.id) ?? { x: 0, y: 0 },
      // With their sizes given, nothing waits for a measurement, and a change of state never makes an arrow blink.
      ...SIZE,
      measured: SIZE,
      handles: [
        { type: "target", position: Position.Left, x: -5, ...middle },
        { type: "source", position: Position.Right, x: SIZE.width - 5, ...middle },
      ],
      data: { box, isChosen: box.id === selected, choose: () => onSelect?.(box.id) },
    }),
  );
  const head = { type: MarkerType.ArrowClosed, color: "var(--line-strong)" };
  const edges = [...drawn].map(
    ([id, arrow]): Edge => ({
      id,
      source: arrow.from,
      target: arrow.to,
      label: arrow.label,
      ariaLabel: `${arrow.from} to ${arrow.to}`,
      animated: arrow.isLive,
      className: arrow.isDashed ? "dashed" : undefined,
      markerEnd: head,
      markerStart: arrow.isMutual ? head : undefined,
      selectable: arrow.isRemovable === true,
      selected: id === chosenArrow,
    }),
  );
  return (
    <section className="diagram" aria-label={label} data-connectable={onConnect !== undefined}>
      <ReactFlow
        {...{ nodes, edges }}
        nodeTypes={NODE_TYPES}
        nodesDraggable={false}
        nodesFocusable={false}
        edgesFocusable={false}
        nodesConnectable={onConnect !== undefined}
        onConnect={({ source, target }) => source !== target && onConnect?.(source, target)}
        onNodeClick={() => setChosenArrow(undefined)}
        onEdgeClick={(_event, { id, selectable }) => selectable && setChosenArrow(id)}
        onEdgesDelete={(gone) => gone.map(({ id }) => onDisconnect?.(drawn.get(id) as Arrow))}
        onPaneClick={() => [setChosenArrow(undefined), onSelect?.(undefined)]}
        deleteKeyCode={onDisconnect ? ["Backspace", "Delete"] : null}
        panActivationKeyCode={null}
        connectionRadius={48}
        minZoom={0.2}
        fitView
        fitViewOptions={FIT}
      >
        <Background gap={18} />
        <Controls showInteractive={false} fitViewOptions={FIT} />
        <KeepInView shape={shape} />
      </ReactFlow>
    </section>
  );
}
