// The project's graph as boxes and arrows.
import type { ProjectGraph } from "../api/routes";
import { KIND_ICONS } from "../ui/icons";
import type { Arrow, Box } from "./model";

type ProjectNode = ProjectGraph["nodes"][number];

function pathOf({ kind, name }: ProjectNode) {
  if (kind === "automation") return undefined;
  return kind === "event" ? `events?name=${encodeURIComponent(name)}` : `${kind}s/${encodeURIComponent(name)}`;
}

export function projectBox(node: ProjectNode): Box {
  const { id, kind, name, is_draft: isFaint } = node;
  return {
    id,
    kind,
    isFaint,
    icon: KIND_ICONS[kind],
    title: name,
    detail: !isFaint ? kind : kind === "workflow" ? "draft workflow" : `${kind}, off`,
    to: pathOf(node),
  };
}

/** The edges between these boxes. Those along which data flows, rather than causes, are dashed. */
export function arrowsAmong(boxes: Box[], graph: ProjectGraph): Arrow[] {
  const ids = new Set(boxes.map(({ id }) => id));
  return graph.edges
    .filter(({ from, to }) => ids.has(from) && ids.has(to))
    .map(({ from, to, kind }) => ({
      from,
      to,
      label: kind === "calls" || kind === "awaits" ? kind : undefined,
      isDashed: kind === "saves" || kind === "loads",
      isUpstream: kind === "loads",
    }));
}

/** A node and all that is within `reach` edges of it, either way. */
export function around(graph: ProjectGraph, id: string, reach: number) {
  let near = new Set([id]);
  for (let step = 0; step < reach; step++) {
    const known = near;
    const touching = graph.edges.filter(({ from, to }) => known.has(from) || known.has(to));
    near = new Set([id, ...touching.flatMap(({ from, to }) => [from, to])]);
  }
  return graph.nodes.filter((node) => near.has(node.id));
}
