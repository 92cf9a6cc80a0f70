import { Background, Controls, MarkerType, Position, ReactFlow } from "@xyflow/react";
import "@xyflow/react/dist/base.css";
import { useMemo } from "react";
import { useWidth } from "../ui/useWidth";
import { arrange, type Sketch, sketchOf } from "./layout";
import type { DiagramProps } from "./model";
import { edgeTypes, nodeTypes } from "./parts";

const MARGIN = 28;
const LEAST_READABLE_ZOOM = 0.7;
const TALLEST = 620;
/** Arrows follow the layout's routes, so they can be drawn before any handle is measured. */
const HANDLES = (["source", "target"] as const).map((type) => ({ type, position: Position.Left, x: 0, y: 0 }));

/** Across where that stays readable and saves room on the page, and otherwise whichever way shows it larger. */
function fit(sketch: Sketch, width: number, height?: number) {
  const frame = { width: width - 2 * MARGIN, height: (height ?? TALLEST) - 2 * MARGIN };
  const attempt = (direction: "LR" | "TB") => {
    const plan = arrange(sketch, direction, frame);
    return { ...plan, zoom: Math.min(1, frame.width / plan.width, frame.height / plan.height) };
  };
  const across = attempt("LR");
  if (across.zoom >= (height ? 1 : LEAST_READABLE_ZOOM)) return across;
  const down = attempt("TB");
  return down.zoom > across.zoom * 1.1 ? down : across;
}

export function Canvas({ label, boxes, arrows, height }: DiagramProps) {
  const [ref, width] = useWidth();
  const sketch = JSON.stringify(sketchOf(boxes, arrows));
  const plan = useMemo(() => width > 0 && fit(JSON.parse(sketch) as Sketch, width, height), [sketch, width, height]);
  const tall = height ?? Math.max(170, plan ? plan.height * plan.zoom + 2 * MARGIN + 16 : 0);
  return (
    <div ref={ref} className="diagram" role="group" aria-label={label} style={{ height: tall }}>
      {plan && (
        <ReactFlow
          // It is fitted anew when it changes much, and not when a count gains a digit.
          key={`${width} ${boxes.length} ${Math.round(plan.width / 60)} ${plan.height}`}
          nodes={boxes.map((box) => {
            const { x, y, ...size } = plan.places.get(box.id)!;
            return {
              id: box.id,
              type: "box",
              position: { x, y },
              ...size,
              measured: size,
              handles: HANDLES,
              data: { box },
            };
          })}
          edges={arrows.map((arrow, at) => ({
            id: String(at),
            source: arrow.from,
            target: arrow.to,
            type: "arrow",
            markerEnd: { type: MarkerType.ArrowClosed, color: "var(--wire)", width: 14, height: 14 },
            data: { arrow, route: plan.routes.get(at)! },
          }))}
          {...{ nodeTypes, edgeTypes }}
          defaultViewport={{
            zoom: plan.zoom,
            x: (width - plan.width * plan.zoom) / 2,
            y: (tall - plan.height * plan.zoom) / 2,
          }}
          minZoom={Math.min(0.2, plan.zoom)}
          nodesDraggable={false}
          nodesConnectable={false}
          nodesFocusable={false}
          edgesFocusable={false}
          elementsSelectable={false}
          // Within a page, the wheel and a finger scroll the page.
          panOnDrag={!!height || matchMedia("(pointer: fine)").matches}
          zoomOnScroll={!!height}
          preventScrolling={!!height}
        >
          <Background gap={18} />
          <Controls showInteractive={false} orientation="horizontal" fitViewOptions={{ maxZoom: 1 }} />
        </ReactFlow>
      )}
    </div>
  );
}
