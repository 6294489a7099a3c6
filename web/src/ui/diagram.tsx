import "@xyflow/react/dist/style.css";
import "./diagram.css";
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
import { chooseLayout, computeLayouts, type Layout, type Room, SIZE } from "./diagram-layout.ts";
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
  isDashed?: boolean;
  isLive?: boolean;
  /** It stands for the arrow back too. */
  isMutual?: boolean;
  isRemovable?: boolean;
}

export interface Picture {
  boxes: Box[];
  arrows: Arrow[];
}

export interface DiagramProps extends Picture {
  label: string;
  selected?: string;
  onSelect?(id: string | undefined): void;
  /** With it, arrows can be drawn from one box's handle to another's. */
  onConnect?(from: string, to: string): void;
  onDisconnect?(arrow: Arrow): void;
}

const FIT = { padding: "26px", maxZoom: 1.1 } as const;

const ACROSS = [
  { type: "target", position: Position.Left, x: 0, y: SIZE.height / 2 },
  { type: "source", position: Position.Right, x: SIZE.width, y: SIZE.height / 2 },
] as const;
const DOWNWARD = [
  { type: "target", position: Position.Top, x: SIZE.width / 2, y: 0 },
  { type: "source", position: Position.Bottom, x: SIZE.width / 2, y: SIZE.height },
] as const;

type BoxNode = Node<{ box: Box; isChosen: boolean; choose?(): void }>;

function BoxView(props: NodeProps<BoxNode>): ReactNode {
  const { data, isConnectable, targetPosition = Position.Left, sourcePosition = Position.Right } = props;
  const { box, isChosen, choose } = data;
  const { title, subtitle, Icon, tone = "neutral", badge, isLive } = box;
  return (
    <>
      <Handle type="target" position={targetPosition} isConnectable={isConnectable} />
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
          <strong className="clipped">{title}</strong>
          {subtitle && <span className="clipped muted">{subtitle}</span>}
        </span>
        {badge && <span className="badge">{badge}</span>}
      </button>
      <Handle type="source" position={sourcePosition} isConnectable={isConnectable} />
    </>
  );
}

const NODE_TYPES = { box: BoxView };

/** Fits the view again whenever the layout or the room changes. */
function KeepInView({ layout, onRoom }: { layout: Layout; onRoom(room: Room): void }): null {
  const { fitView } = useReactFlow();
  const width = useViewportStore((store) => store.width);
  const height = useViewportStore((store) => store.height);
  useEffect(() => {
    onRoom({ width, height });
    if (layout.places.size > 0) fitView(FIT);
  }, [fitView, layout, onRoom, width, height]);
  return null;
}

/** Boxes and arrows, laid out across or downward, as fits. Each box is a button, so the keyboard reaches it. */
export function Diagram(props: DiagramProps): ReactNode {
  const { label, boxes, arrows, selected, onSelect, onConnect, onDisconnect } = props;
  const [chosenArrow, setChosenArrow] = useState<string>();
  const ids = new Set(boxes.map(({ id }) => id));
  const joined = arrows.filter(({ from, to }) => ids.has(from) && ids.has(to));
  const drawn = new Map(joined.map((arrow) => [JSON.stringify([arrow.from, arrow.to]), arrow]));
  const shape = `[${JSON.stringify([...ids])},[${[...drawn.keys()]}]]`;
  const [room, setRoom] = useState<Room>();
  const layouts = useMemo(() => computeLayouts(shape), [shape]);
  const layout = chooseLayout(layouts, room);
  const { places, isDownward } = layout;
  const [target, source] = isDownward ? DOWNWARD : ACROSS;
  const handles = [target, source].map((one) => ({ ...one, x: one.x - 5, y: one.y - 5, width: 10, height: 10 }));
  const nodes = [...new Map(boxes.map((box) => [box.id, box])).values()].map(
    (box): BoxNode => ({
      id: box.id,
      type: "box",
      position: places.get(box.id) ?? { x: 0, y: 0 },
      // With their sizes given, nothing waits for a measurement, and a change of state never makes an arrow blink.
      ...SIZE,
      measured: SIZE,
      handles,
      targetPosition: target.position,
      sourcePosition: source.position,
      data: { box, isChosen: box.id === selected, choose: () => onSelect?.(box.id) },
    }),
  );
  const head = { type: MarkerType.ArrowClosed, color: "var(--line-strong)" };
  const edges = [...drawn].map(
    ([id, arrow]): Edge => ({
      id,
      source: arrow.from,
      target: arrow.to,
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
        nodes={nodes}
        edges={edges}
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
        <KeepInView layout={layout} onRoom={setRoom} />
      </ReactFlow>
    </section>
  );
}
