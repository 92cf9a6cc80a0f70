// Touches that the schema cannot give. All are optional: a field without any gets a plain input.
import { words } from "../../ui/format";
import type { Project } from "../draft/project";
import type { Path } from "../yaml/data";
import type { Scope } from "./context";

/** Optional fields that are shown from the start, by the key or section that holds them. */
const PROMINENT: Record<string, string[]> = {
  email: ["to", "subject", "html", "attach"],
  attach: ["name"],
  for_each: ["by"],
  validate: ["rules"],
  split: ["where"],
  smtp: ["port", "tls", "user", "password"],
  workflows: ["description", "owner"],
  events: ["description", "fields"],
  automations: ["if", "enabled"],
  snapshots: ["description"],
  rulesets: ["rules"],
  schedule: ["timezone", "enabled"],
};

export function prominentAt(path: Path) {
  const owner = path.length === 2 ? path[0] : path.findLast((key) => typeof key === "string");
  return Object.hasOwn(PROMINENT, owner ?? "") ? PROMINENT[owner!]! : [];
}

export const labelOf = (key: string) =>
  words(key)
    .replace("Oauth2", "OAuth2")
    .replace("Bigquery", "BigQuery")
    .replace("Sqlite", "SQLite")
    .replace(/\b(html|sql|url|tls|http|smtp|json|bom|ca|id)\b/gi, (short) => short.toUpperCase());

/** Switches that are on unless the file says otherwise. */
export const isOnByDefault = (key: string) => key === "enabled" || key === "published";

export const isCredential = (key: string) => /^(password|bearer|(client_)?secret|refresh_token)$/.test(key);

const BUILT_IN_EVENTS = [
  "run.started",
  "run.succeeded",
  "run.failed",
  "step.failed",
  "snapshot.saved",
  "chain.finished",
  "chain.parked",
];

export function suggestionsFor(key: string, project: Project, scope: Scope): string[] {
  if (/^(snapshot|workflow|connection|ruleset|event)$/.test(key)) return project.names(`${key}s`);
  if (/^(on|of|all|missing|after)$/.test(key)) return [...project.names("events"), ...BUILT_IN_EVENTS];
  if (/^(by|key|column|weight)$/.test(key)) return scope.columns;
  if (/^(from|needs|against)$/.test(key)) return scope.tables;
  if (key === "run") return project.names("workflows");
  return key === "tls" ? ["starttls", "implicit", "none"] : [];
}
