import { ScrollText } from "lucide-react";
import { useGet } from "../../api/hooks";
import { fullTime } from "../../ui/format";
import { Card, Empty, Loaded, Page } from "../../ui/Page";
import { usePaging } from "../../ui/Pager";
import { Table } from "../../ui/Table";
import { Tokens } from "./Tokens";
import { Users } from "./Users";

export function AccessPage() {
  return (
    <Page
      title="Access"
      lead="Viewers read. Operators also start, cancel and retry work. Admins also build and change data."
    >
      <div className="columns">
        <Users />
        <Tokens />
      </div>
      <Audit />
    </Page>
  );
}

function Audit() {
  const paging = usePaging(20);
  return (
    <Card title="Who did what">
      <Loaded query={useGet("audit", paging.params)}>
        {({ items, total }) => (
          <>
            <Table
              label="Audit record"
              rows={items}
              empty={<Empty icon={ScrollText} title="Nothing has been done yet" />}
              columns={[
                { title: "Who", cell: ({ by }) => <strong>{by}</strong> },
                { title: "Action", cell: ({ action }) => action },
                { title: "On", className: "wrap", cell: ({ target }) => target },
                { title: "Time", className: "minor", cell: ({ time }) => fullTime(time) },
              ]}
            />
            {paging.pager(total)}
          </>
        )}
      </Loaded>
    </Card>
  );
}
