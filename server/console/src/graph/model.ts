import type { LucideIcon } from "lucide-react";
import type { Status } from "../api/routes";

export interface Box {
  id: string;
  icon: LucideIcon;
  title: string;
  detail?: string;
  /** Gives the icon its colour. */
  kind?: string;
  status?: Status;
  /** A draft, or a step that the run has not reached. */
  isFaint?: boolean;
  /** A path in the space. */
  to?: string;
  /** The steps inside a loop. */
  inner?: { icon: LucideIcon; title: string; depth: number }[];
}

export interface Arrow {
  from: string;
  to: string;
  label?: string;
  isDashed?: boolean;
  /** Is laid out as if it ran the other way. */
  isUpstream?: boolean;
}

export interface DiagramProps {
  label: string;
  boxes: Box[];
  arrows: Arrow[];
  /** By default, what the boxes need. */
  height?: number;
}
