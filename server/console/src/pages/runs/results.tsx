// What a run has sent out: mails and files.
import { useGet } from "../../api/hooks";
import type { Run } from "../../api/routes";
import { useCan } from "../../api/session";
import { Loaded } from "../../ui/Page";
import { usePaging } from "../../ui/Pager";
import { Table } from "../../ui/Table";
import { DownloadLink, FileName } from "../files/FileName";
import { following } from "./following";

const FATES = { Sent: ["good", "Sent"], Unknown: ["warn", "Unknown"], Fail: ["bad", "Failed"] } as const;

export function Mails({ run }: { run: Run }) {
  const paging = usePaging();
  return (
    <Loaded query={useGet("runs/{id}/mails", { id: run.id, ...paging.params }, following(run))}>
      {({ items, total }) => (
        <>
          <Table
            label="Mails"
            rows={items}
            columns={[
              { title: "Recipient", cell: ({ recipient }) => <strong>{recipient}</strong> },
              {
                title: "Status",
                cell: ({ fate }) => <span className={`badge ${FATES[fate][0]}`}>{FATES[fate][1]}</span>,
              },
              { title: "Subject", className: "wrap note", cell: ({ subject }) => subject },
              {
                title: "Server's reply",
                className: "wrap note",
                cell: ({ details }) => <span className="muted">{details}</span>,
              },
              { title: "Step", className: "minor", cell: ({ step }) => step },
            ]}
          />
          {paging.pager(total)}
        </>
      )}
    </Loaded>
  );
}

export function Exports({ run }: { run: Run }) {
  const canOpen = useCan("operator");
  const paging = usePaging();
  return (
    <Loaded query={useGet("runs/{id}/files", { id: run.id, ...paging.params }, following(run))}>
      {({ items, total }) => (
        <>
          <Table
            label="Files"
            rows={items}
            rowKey={({ path }) => path}
            columns={[
              {
                title: "File",
                className: "fill",
                cell: ({ path }) => (canOpen ? <FileName path={path} label={path} /> : path),
              },
              canOpen && { title: "Actions", className: "actions", cell: ({ path }) => <DownloadLink path={path} /> },
            ]}
          />
          {paging.pager(total)}
        </>
      )}
    </Loaded>
  );
}
