// How a box and an arrow are drawn.
import { BaseEdge, type Edge, type EdgeProps, Handle, type Node, type NodeProps, Position } from "@xyflow/react";
import { SpaceLink } from "../ui/links";
import { StatusIcon, toneOf } from "../ui/Status";
import { curve, type Route } from "./layout";
import type { Arrow, Box } from "./model";

function BoxNode({ data: { box } }: NodeProps<Node<{ box: Box }>>) {
  const { icon: Icon, title, detail, kind, status, isFaint, to, inner } = box;
  const className = `box ${status ? toneOf(status) : ""} ${isFaint ? "faint" : ""}`;
  const content = (
    <>
      <div className="box-head" title={[title, detail].filter(Boolean).join("\n")}>
        <span className={`glyph ${kind ?? ""}`}>
          <Icon />
        </span>
        <span className="grow">
          <strong>{title}</strong>
          <small>{detail}</small>
        </span>
        {status && <StatusIcon status={status} />}
      </div>
      {!!inner?.length && (
        <ol>
          {inner.map((step, at) => (
            <li key={at} style={{ marginLeft: step.depth * 12 }}>
              <step.icon />
              <span>{step.title}</span>
            </li>
          ))}
        </ol>
      )}
    </>
  );
  return (
    <>
      <Handle type="target" position={Position.Left} />
      {to ? <SpaceLink {...{ to, className }}>{content}</SpaceLink> : <div className={className}>{content}</div>}
      <Handle type="source" position={Position.Right} />
    </>
  );
}

function ArrowEdge({ data, markerEnd }: EdgeProps<Edge<{ arrow: Arrow; route: Route }>>) {
  if (!data) return null;
  const { arrow, route } = data;
  return (
    <BaseEdge
      path={curve(route.points)}
      className={arrow.isDashed ? "dashed" : undefined}
      markerEnd={markerEnd}
      label={arrow.label}
      labelX={route.label.x}
      labelY={route.label.y}
    />
  );
}

export const nodeTypes = { box: BoxNode };
export const edgeTypes = { arrow: ArrowEdge };
