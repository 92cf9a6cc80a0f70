import { Ban, CircleCheck, CircleDashed, CirclePause, CircleX, Clock, LoaderCircle, SkipForward } from "lucide-react";
import type { Counts, Status } from "../api/routes";
import { capital, count } from "./format";

export type Tone = "good" | "bad" | "warn" | "busy" | "plain";

const LOOKS = {
  queued: [CircleDashed, "plain"],
  running: [LoaderCircle, "busy"],
  waiting: [Clock, "busy"],
  parked: [CirclePause, "warn"],
  succeeded: [CircleCheck, "good"],
  failed: [CircleX, "bad"],
  cancelled: [Ban, "plain"],
  skipped: [SkipForward, "plain"],
} as const satisfies Record<Status, unknown>;

export const STATUSES = Object.keys(LOOKS) as Status[];
export const toneOf = (status: Status): Tone => LOOKS[status][1];

export function StatusIcon({ status }: { status: Status }) {
  const [Icon, tone] = LOOKS[status];
  return <Icon role="img" aria-label={status} className={`toned ${tone} ${status === "running" ? "spin" : ""}`} />;
}

export function StatusBadge({ status }: { status: Status }) {
  const [Icon, tone] = LOOKS[status];
  return (
    <span className={`badge ${tone}`}>
      <Icon className={status === "running" ? "spin" : ""} />
      {capital(status)}
    </span>
  );
}

const COUNTED = [
  ["succeeded", "good"],
  ["failed", "bad"],
  ["active", "busy"],
  ["parked", "warn"],
  ["cancelled", "plain"],
  ["skipped", "plain"],
] as const;

const shares = (counts: Counts) =>
  COUNTED.map(([name, tone]) => ({ name, tone, number: counts[name] ?? 0 })).filter(({ number }) => number > 0);

export const totalOf = (counts: Counts) => shares(counts).reduce((sum, { number }) => sum + number, 0);

/** The counts in words, over a bar. What `total` has beyond them stays blank. */
export function CountsBar({ counts, total = totalOf(counts) }: { counts: Counts; total?: number }) {
  const parts = shares(counts);
  return (
    <div className="counts">
      <span>{parts.map(({ name, number }) => `${count(number)} ${name}`).join(", ") || "No runs"}</span>
      <div className="meter">
        {parts.map(({ name, tone, number }) => (
          <span key={name} className={tone} style={{ width: `${(100 * number) / total}%` }} />
        ))}
      </div>
    </div>
  );
}

export function Meter({ label, done, total }: { label: string; done: number; total: number }) {
  return (
    <div className="meter" role="progressbar" aria-label={label} aria-valuenow={done} aria-valuemax={total}>
      {done > 0 && <span className="busy" style={{ width: `${(100 * done) / total}%` }} />}
    </div>
  );
}
