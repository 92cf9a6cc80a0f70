import { Link2 } from "lucide-react";
import { useGet } from "../../api/hooks";
import type { Status } from "../../api/routes";
import { count, elapsed } from "../../ui/format";
import { RowLink, useFilter } from "../../ui/links";
import { Card, Empty, Loaded, Page } from "../../ui/Page";
import { useCursor } from "../../ui/Pager";
import { CountsBar, StatusBadge } from "../../ui/Status";
import { Table } from "../../ui/Table";
import { Time } from "../../ui/Text";
import { StatusFilter } from "../runs/filters";

export function ChainsPage() {
  const [status] = useFilter<Status>("status");
  return (
    <Page title="Chains" lead="A chain is a first run or an outside event, and everything that follows from it.">
      <Card actions={<StatusFilter among={["running", "parked", "succeeded", "failed", "cancelled"]} />}>
        <ChainList key={status} status={status} />
      </Card>
    </Page>
  );
}

function ChainList({ status }: { status?: Status }) {
  const cursor = useCursor();
  return (
    <Loaded query={useGet("chains", { status, ...cursor.params })}>
      {(page) => (
        <>
          <Table
            label="Chains"
            rows={page.items}
            rowKey={({ id }) => id}
            empty={<Empty icon={Link2} title={status ? `No ${status} chains` : "No chains yet"} />}
            columns={[
              { title: "Chain", cell: ({ name, number }) => <RowLink to={`chains/${number}`} {...{ name, number }} /> },
              { title: "Status", cell: (chain) => <StatusBadge status={chain.status} /> },
              { title: "Runs", className: "minor", cell: ({ runs }) => <CountsBar counts={runs} /> },
              { title: "Events", className: "minor number", cell: ({ events }) => count(events) },
              { title: "Started", cell: (chain) => <Time at={chain.created_at} /> },
              {
                title: "Took",
                className: "minor number",
                cell: (chain) => elapsed(chain.created_at, chain.finished_at),
              },
            ]}
          />
          {cursor.pager(page)}
        </>
      )}
    </Loaded>
  );
}
