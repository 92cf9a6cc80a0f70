import { Activity } from "lucide-react";
import { useGet } from "../../api/hooks";
import type { Params, Run } from "../../api/routes";
import { elapsed } from "../../ui/format";
import { RowLink } from "../../ui/links";
import { Empty, Loaded } from "../../ui/Page";
import { useCursor } from "../../ui/Pager";
import { StatusBadge } from "../../ui/Status";
import { Table } from "../../ui/Table";
import { Pairs, Prose, Time } from "../../ui/Text";

interface RunListProps {
  filter: Params<"get", "runs">;
  limit?: number;
}

const startedBy = ({ cause }: Run) => cause.automation ?? (cause.slot ? "Schedule" : "Hand or API");

/** A new filter starts again at the first page. */
export function RunList(props: RunListProps) {
  return <Pages key={JSON.stringify(props.filter)} {...props} />;
}

function Pages({ filter, limit }: RunListProps) {
  const cursor = useCursor(limit);
  return (
    <Loaded query={useGet("runs", { ...filter, ...cursor.params })}>
      {(page) => (
        <>
          <Table
            label="Runs"
            rows={page.items}
            rowKey={({ id }) => id}
            empty={<Empty icon={Activity} title={filter.status ? `No ${filter.status} runs` : "No runs yet"} />}
            columns={[
              {
                title: "Run",
                cell: (run) => <RowLink to={`runs/${run.number}`} name={run.workflow} number={run.number} />,
              },
              { title: "Status", cell: ({ status }) => <StatusBadge status={status} /> },
              {
                title: "Details",
                className: "minor fill",
                cell: (run) => (
                  <>
                    <Pairs of={run.params} />
                    <span className={run.error ? "toned bad" : "muted"}>
                      <Prose text={run.error ?? run.message ?? ""} />
                    </span>
                  </>
                ),
              },
              { title: "Started by", className: "minor", cell: startedBy },
              { title: "Created", cell: (run) => <Time at={run.created_at} /> },
              { title: "Took", className: "minor number", cell: (run) => elapsed(run.started_at, run.finished_at) },
            ]}
          />
          {cursor.pager(page)}
        </>
      )}
    </Loaded>
  );
}
