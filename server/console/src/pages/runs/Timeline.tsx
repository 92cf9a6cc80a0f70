import { Hourglass } from "lucide-react";
import type { Run, StepRecord } from "../../api/routes";
import { count, duration, plural } from "../../ui/format";
import { Empty } from "../../ui/Page";
import { Meter, StatusIcon, toneOf } from "../../ui/Status";
import { Table } from "../../ui/Table";
import { Prose } from "../../ui/Text";

/** Milliseconds, with the fraction that `Date` drops. */
function startOf({ started_at }: StepRecord) {
  return Date.parse(started_at.replace(/\.\d+/, "")) + 1000 * Number(/\.\d+/.exec(started_at)?.[0] ?? 0);
}

function summary({ error, note, retries, iterations }: StepRecord) {
  const loop = iterations && `${count(iterations.succeeded)} of ${plural(iterations.total, "value")} succeeded`;
  return [error ?? note ?? loop, retries && `attempt ${retries + 1}`].filter(Boolean).join(" · ");
}

export function Timeline({ run }: { run: Run }) {
  const first = Math.min(...run.steps.map(startOf));
  const span = Math.max(...run.steps.map((step) => startOf(step) + step.micros / 1000)) - first || 1;
  const share = (ms: number) => `${(100 * ms) / span}%`;
  return (
    <>
      <Table
        label="Timeline"
        rows={run.steps}
        empty={!run.progress && <Empty icon={Hourglass} title="No step has ended" />}
        columns={[
          {
            title: "Step",
            cell: (step) => (
              <span className="row nowrap">
                <StatusIcon status={step.status} />
                <strong>{step.id}</strong>
              </span>
            ),
          },
          {
            title: "Result",
            className: "wrap",
            cell: (step) => (
              <span className={step.error ? "toned bad" : "muted"}>
                <Prose text={summary(step)} />
              </span>
            ),
          },
          { title: "Rows", className: "number", cell: ({ rows }) => (rows == null ? "" : count(rows)) },
          { title: "Took", className: "number", cell: ({ micros }) => duration(micros / 1000) },
          {
            title: "When",
            className: "minor",
            cell: (step) => (
              <div className="span">
                <span
                  className={toneOf(step.status)}
                  style={{ left: share(startOf(step) - first), width: share(step.micros / 1000) }}
                />
              </div>
            ),
          },
        ]}
      />
      <LoopProgress run={run} />
    </>
  );
}

export function LoopProgress({ run: { progress } }: { run: Run }) {
  if (!progress) return null;
  return (
    <div className="padded counts">
      <span>
        <strong>{progress.step}</strong> has done {count(progress.done)} of {plural(progress.total, "value")}
      </span>
      <Meter label="Loop progress" done={progress.done} total={progress.total} />
    </div>
  );
}
