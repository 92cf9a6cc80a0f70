import { Layers } from "lucide-react";
import { useGet } from "../../api/hooks";
import type { Snapshot } from "../../api/routes";
import { count } from "../../ui/format";
import { RowLink } from "../../ui/links";
import { Card, Empty, Loaded, Page } from "../../ui/Page";
import { usePaging } from "../../ui/Pager";
import { Table } from "../../ui/Table";
import { Time } from "../../ui/Text";

export function kindOf({ kind, scope, chain }: Snapshot) {
  if (!kind) return "No longer defined";
  const batches = kind === "single" ? "Single batch" : "Multi-batch";
  return chain ? `${batches}, copy of chain #${chain}` : scope === "chain" ? `${batches}, for each chain` : batches;
}

export function SnapshotsPage() {
  const { params, pager } = usePaging();
  const empty = (
    <Empty icon={Layers} title="No snapshots yet">
      A snapshot is a table that one run saves and later runs load.
    </Empty>
  );
  return (
    <Page title="Snapshots">
      <Card>
        <Loaded query={useGet("snapshots", {})}>
          {({ items }) => (
            <>
              <Table
                label="Snapshots"
                rows={items.slice(params.offset, params.offset + params.limit)}
                empty={empty}
                columns={[
                  {
                    title: "Snapshot",
                    cell: ({ name, chain }) => (
                      <RowLink to={`snapshots/${name}${chain ? `?chain=${chain}` : ""}`} name={name} />
                    ),
                  },
                  { title: "Kind", className: "minor", cell: kindOf },
                  {
                    title: "Columns",
                    className: "minor fill",
                    cell: ({ columns }) => <span className="muted">{Object.keys(columns).join(", ")}</span>,
                  },
                  { title: "Batches", className: "minor number", cell: ({ batches }) => count(batches) },
                  { title: "Rows", className: "number", cell: ({ rows }) => count(rows) },
                  { title: "Saved", cell: ({ saved_at }) => <Time at={saved_at} /> },
                ]}
              />
              {pager(items.length)}
            </>
          )}
        </Loaded>
      </Card>
    </Page>
  );
}
