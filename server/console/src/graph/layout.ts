import { Graph, layout } from "@dagrejs/dagre";
import type { Arrow, Box } from "./model";

interface Point {
  x: number;
  y: number;
}

interface Size {
  width: number;
  height: number;
}

export interface Route {
  points: Point[];
  label: Partial<Point>;
}

/** What the layout depends on. A change of status moves nothing. */
export interface Sketch {
  boxes: ({ id: string } & Size)[];
  arrows: Arrow[];
}

interface Plan extends Size {
  places: Map<string, Point & Size>;
  routes: Map<number, Route>;
}

const LETTER_WIDTH = 7.4;
const GAP = 36;

function sizeOf({ title, detail = "", inner = [] }: Box) {
  const letters = Math.max(title.length, detail.length * 0.85, ...inner.map((step) => step.title.length * 0.8));
  return {
    width: Math.round(Math.min(250, Math.max(136, 84 + letters * LETTER_WIDTH))),
    height: 54 + (inner.length > 0 ? inner.length * 26 + 11 : 0),
  };
}

export const sketchOf = (boxes: Box[], arrows: Arrow[]): Sketch => ({
  boxes: boxes.map((box) => ({ id: box.id, ...sizeOf(box) })),
  arrows,
});

/** The groups of boxes that no arrow joins. */
function islands({ boxes, arrows }: Sketch) {
  const islandOf = new Map(boxes.map(({ id }) => [id, id]));
  for (const { from, to } of arrows) {
    const [kept, merged] = [islandOf.get(from)!, islandOf.get(to)];
    for (const [id, island] of islandOf) if (island === merged) islandOf.set(id, kept);
  }
  return [...Map.groupBy(boxes, ({ id }) => islandOf.get(id)).values()].sort((a, b) => b.length - a.length);
}

function arrangeIsland(boxes: Sketch["boxes"], arrows: Arrow[], rankdir: string) {
  const graph = new Graph({ multigraph: true });
  graph.setGraph({ rankdir, nodesep: 22, ranksep: 32, edgesep: 16 });
  for (const { id, width, height } of boxes) graph.setNode(id, { width, height });
  const own = arrows.flatMap((arrow, at) => {
    const [tail, head] = arrow.isUpstream ? [arrow.to, arrow.from] : [arrow.from, arrow.to];
    return graph.hasNode(tail) ? { ...arrow, at, tail, head } : [];
  });
  for (const { tail, head, at, label, isDashed } of own) {
    const room = label && { width: label.length * 6 + 10, height: 16, labelpos: "c" };
    graph.setEdge(tail, head, { weight: isDashed ? 1 : 4, ...room }, String(at));
  }
  layout(graph);
  const place = (plan: Plan, left: number, top: number) => {
    for (const { id, width, height } of boxes) {
      const { x, y } = graph.node(id) as Point;
      plan.places.set(id, { x: left + x - width / 2, y: top + y - height / 2, width, height });
    }
    for (const { tail, head, at, isUpstream } of own) {
      const { points, x = 0, y = 0 } = graph.edge(tail, head, String(at)) as { points: Point[] } & Partial<Point>;
      const moved = points.map((point) => ({ x: left + point.x, y: top + point.y }));
      plan.routes.set(at, { points: isUpstream ? moved.reverse() : moved, label: { x: left + x, y: top + y } });
    }
  };
  const { width, height } = graph.graph() as Size;
  return { width, height, place };
}

/** Lays out each island on its own, and sets them in rows that fill a frame of the given proportions. */
export function arrange(sketch: Sketch, direction: "LR" | "TB", frame: Size) {
  const parts = islands(sketch).map((boxes) => arrangeIsland(boxes, sketch.arrows, direction));
  const area = parts.reduce((sum, { width, height }) => sum + (width + GAP) * (height + GAP), 0);
  const widest = Math.max(
    frame.width,
    Math.sqrt((area * frame.width) / frame.height),
    ...parts.map(({ width }) => width),
  );
  const plan: Plan = { width: 0, height: 0, places: new Map(), routes: new Map() };
  let [left, top] = [0, 0];
  for (const { width, height, place } of parts) {
    if (left + width > widest) [left, top] = [0, plan.height + GAP];
    place(plan, left, top);
    [plan.width, plan.height] = [Math.max(plan.width, left + width), Math.max(plan.height, top + height)];
    left += width + GAP;
  }
  return plan;
}

/** A line from the first point to the last that rounds off the corners between them. */
export function curve(points: Point[]) {
  const parts = points.map(({ x, y }, at) => {
    const next = points[at + 1];
    if (at === 0 || !next) return `${at === 0 ? "M" : "L"}${x},${y}`;
    return `Q${x},${y} ${(x + next.x) / 2},${(y + next.y) / 2}`;
  });
  return parts.join(" ");
}
