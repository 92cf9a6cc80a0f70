import { Layers, Trash2 } from "lucide-react";
import { useAction, useGet } from "../../api/hooks";
import type { Batch, Snapshot } from "../../api/routes";
import { useCan } from "../../api/session";
import { ConfirmButton } from "../../ui/Dialog";
import { count, fullTime, plural } from "../../ui/format";
import { RecordLink, SpaceLink } from "../../ui/links";
import { Empty, Loaded } from "../../ui/Page";
import { usePaging } from "../../ui/Pager";
import { Table } from "../../ui/Table";
import { Value } from "../../ui/Text";
import { address } from "./Rows";

export function Batches({ snapshot }: { snapshot: Snapshot }) {
  const where = address(snapshot);
  const paging = usePaging();
  const isAdmin = useCan("admin");
  const remove = useAction((api, batch: number) => api.send("delete", "snapshots/{name}", { ...where, batch }));
  const pathOf = ({ number, table }: Batch) =>
    `snapshots/${where.name}?batch=${number}&rows=${table.rows}${where.chain ? `&chain=${where.chain}` : ""}`;
  return (
    <Loaded query={useGet("snapshots/{name}", { ...where, ...paging.params })}>
      {({ batches }) => (
        <>
          <Table
            label="Batches"
            rows={batches.items}
            rowKey={({ number }) => number}
            empty={<Empty icon={Layers} title="It has no batches" />}
            columns={[
              { title: "Batch", cell: (batch) => <SpaceLink to={pathOf(batch)}>Batch #{batch.number}</SpaceLink> },
              {
                title: "Label",
                className: "minor",
                cell: (batch) => ("label" in batch ? <Value of={batch.label} /> : "–"),
              },
              { title: "Came from", cell: (batch) => <Origin batch={batch} /> },
              { title: "Saved", className: "minor", cell: ({ time }) => fullTime(time) },
              { title: "Rows", className: "number", cell: ({ table }) => count(table.rows) },
              isAdmin && {
                title: "Actions",
                className: "actions",
                cell: ({ number, table }) => (
                  <ConfirmButton
                    icon={Trash2}
                    look="quiet"
                    verb="Delete"
                    aria-label={`Delete batch ${number}`}
                    warning={`Batch #${number} and its ${plural(table.rows, "row")} are deleted for good.`}
                    act={() => remove.mutate(number)}
                  />
                ),
              },
            ]}
          />
          {paging.pager(batches.total)}
        </>
      )}
    </Loaded>
  );
}

function Origin({ batch: { run, event, chain } }: { batch: Batch }) {
  if (!run) return "An upload";
  return (
    <span className="causes">
      {chain && <RecordLink kind="chain" id={chain} />}
      {event && <RecordLink kind="event" id={event} />}
      <RecordLink kind="run" id={run} />
    </span>
  );
}
