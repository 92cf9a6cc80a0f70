import { Workflow } from "lucide-react";
import { useDefined, useGet } from "../../api/hooks";
import type { Status } from "../../api/routes";
import { count } from "../../ui/format";
import { SpaceLink } from "../../ui/links";
import { Card, Empty, Page } from "../../ui/Page";
import { StatusIcon } from "../../ui/Status";
import { BuildLink } from "../workflows/BuildLink";
import { ActivityCard } from "./ActivityCard";
import { FailedCard, NextCard, ParkedCard, WorkersCard } from "./cards";

export function OverviewPage() {
  const workflows = useDefined("workflows", {}).data;
  const day = useGet("activity", { hours: 24, buckets: 48 }).data?.items;
  const running = useGet("chains", { status: "running", limit: 1 }).data?.total;
  const parked = useGet("chains", { status: "parked", limit: 5 }).data;
  const sum = (key: "succeeded" | "failed") => day?.reduce((total, bucket) => total + bucket[key], 0);
  return (
    <Page title="Overview">
      {workflows?.total === 0 && (
        <Card>
          <Empty icon={Workflow} title="This project has no workflows yet">
            <p>A workflow reads data, works on it step by step, and exports or mails the result.</p>
            <BuildLink look="primary">Build a workflow</BuildLink>
          </Empty>
        </Card>
      )}
      <div className="tiles">
        <Tile status="succeeded" label="Succeeded in 24 h" list="runs" number={sum("succeeded")} />
        <Tile status="failed" label="Failed in 24 h" list="runs" number={sum("failed")} />
        <Tile status="running" label="Chains running" list="chains" number={running} />
        <Tile status="parked" label="Chains parked" list="chains" number={parked?.total} />
      </div>
      <ActivityCard />
      <div className="columns">
        <div className="stack">
          {!!parked?.total && <ParkedCard chains={parked.items} />}
          <FailedCard />
        </div>
        <div className="stack">
          <NextCard />
          <WorkersCard />
        </div>
      </div>
    </Page>
  );
}

function Tile({ status, label, list, number }: { status: Status; label: string; list: string; number?: number }) {
  return (
    <SpaceLink to={`${list}?status=${status}`} className={number ? "card tile" : "card tile idle"}>
      <span className="muted">{label}</span>
      <strong>{number === undefined ? "–" : count(number)}</strong>
      <span aria-hidden>
        <StatusIcon status={status} />
      </span>
    </SpaceLink>
  );
}
