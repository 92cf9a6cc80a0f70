import { Plug, ShieldCheck } from "lucide-react";
import { KIND_ICONS } from "../ui/icons";

/** The sections of eddy.yaml whose entries get a page each. The others are under Settings. */
export const SECTIONS = [
  { key: "workflows", one: "workflow", icon: KIND_ICONS.workflow },
  { key: "events", one: "event", icon: KIND_ICONS.event },
  { key: "automations", one: "automation", icon: KIND_ICONS.automation },
  { key: "snapshots", one: "snapshot", icon: KIND_ICONS.snapshot },
  { key: "connections", one: "connection", icon: Plug },
  { key: "rulesets", one: "ruleset", icon: ShieldCheck },
];

export type Section = (typeof SECTIONS)[number];
