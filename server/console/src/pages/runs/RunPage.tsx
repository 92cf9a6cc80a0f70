import { useParams } from "react-router";
import { useDefined, useGet } from "../../api/hooks";
import type { Run } from "../../api/routes";
import { Diagram } from "../../graph/Diagram";
import { outlineFor, stepDiagram } from "../../graph/steps";
import { elapsed, fullTime, isActive } from "../../ui/format";
import { RecordLink, SpaceLink } from "../../ui/links";
import { Card, Facts, Loaded, Notice, Page, Skeleton } from "../../ui/Page";
import { StatusBadge } from "../../ui/Status";
import { Pairs } from "../../ui/Text";
import { RunActions } from "./RunActions";
import { RunTabs } from "./RunTabs";

export function RunPage() {
  const { id = "" } = useParams();
  const query = useGet("runs/{id}", { id }, { poll: ({ status }) => status === "running" && 700 });
  const run = query.data;
  return (
    <Page
      title={run ? `${run.workflow} #${run.number}` : `Run ${id}`}
      parent={["Runs", "runs"]}
      badge={run && <StatusBadge status={run.status} />}
      actions={run && <RunActions run={run} />}
    >
      <Loaded query={query}>
        {(run) => (
          <>
            {run.error && <Notice tone="bad" text={run.error} />}
            {run.message && <Notice tone={run.status === "parked" ? "warn" : "plain"} text={run.message} />}
            <Card>
              <Facts
                of={{
                  Workflow: <SpaceLink to={`workflows/${run.workflow}`}>{run.workflow}</SpaceLink>,
                  "Started by": <Cause run={run} />,
                  "Part of": <RecordLink kind="chain" id={run.chain} />,
                  Started: run.started_at && fullTime(run.started_at),
                  Took: run.started_at && elapsed(run.started_at, run.finished_at),
                  "Goes on at": isActive(run.status) && run.wake_at && fullTime(run.wake_at),
                  "Run date": run.date,
                  Retries: run.retries || undefined,
                  Parameters: Object.keys(run.params).length > 0 && <Pairs of={run.params} />,
                }}
              />
              <Steps run={run} />
            </Card>
            <Card>
              <RunTabs run={run} />
            </Card>
          </>
        )}
      </Loaded>
    </Page>
  );
}

function Cause({ run: { cause } }: { run: Run }) {
  if (!cause.automation) return cause.slot ? `Its schedule, for ${fullTime(cause.slot)}` : "Hand or API";
  return (
    <span className="causes">
      {cause.parent && <RecordLink kind="run" id={cause.parent} />}
      {cause.event && <RecordLink kind="event" id={cause.event} />}
      <span>{cause.automation}</span>
    </span>
  );
}

function Steps({ run }: { run: Run }) {
  const workflow = useDefined("workflows/{name}", { name: run.workflow });
  if (workflow.isPending) return <Skeleton />;
  const outline = outlineFor(run, workflow.data?.outline ?? []);
  return outline.length > 0 && <Diagram label="Steps" {...stepDiagram(outline, run)} />;
}
