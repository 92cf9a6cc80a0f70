import { SearchX, Workflow as WorkflowIcon } from "lucide-react";
import { useState } from "react";
import { useGet } from "../../api/hooks";
import type { Workflow } from "../../api/routes";
import { Input } from "../../ui/Inputs";
import { RowLink } from "../../ui/links";
import { Card, Empty, Loaded, Page } from "../../ui/Page";
import { StatusBadge } from "../../ui/Status";
import { Table } from "../../ui/Table";
import { BuildLink } from "./BuildLink";
import { RunButton } from "./RunButton";
import { cronInWords } from "./slots";

export function WorkflowsPage() {
  const workflows = useGet("workflows", {});
  const schedules = useGet("schedules", {}).data?.items;
  const [search, setSearch] = useState("");
  const matches = ({ name, description, owner }: Workflow) =>
    [name, description, owner].join(" ").toLowerCase().includes(search.toLowerCase());
  const scheduleOf = ({ name }: Workflow) => {
    const schedule = schedules?.find(({ workflow }) => workflow === name);
    if (!schedule) return <span className="muted">–</span>;
    return schedule.enabled ? cronInWords(schedule.cron) : <span className="muted">Switched off</span>;
  };
  const empty = search ? (
    <Empty icon={SearchX} title="No workflow matches" />
  ) : (
    <Empty icon={WorkflowIcon} title="No workflows yet">
      An admin can add the first one under Build.
    </Empty>
  );
  return (
    <Page title="Workflows" actions={<BuildLink>Build</BuildLink>}>
      <Card
        actions={<Input type="search" aria-label="Search" placeholder="Search" value={search} onChange={setSearch} />}
      >
        <Loaded query={workflows}>
          {({ items }) => (
            <Table
              label="Workflows"
              rows={items.filter(matches)}
              rowKey={({ name }) => name}
              empty={empty}
              columns={[
                {
                  title: "Workflow",
                  className: "fill",
                  cell: ({ name, description, published }) => (
                    <>
                      <RowLink to={`workflows/${name}`} name={name} />
                      {!published && <span className="badge plain">Draft</span>}
                      {description && <p className="muted">{description}</p>}
                    </>
                  ),
                },
                { title: "Owner", className: "minor", cell: ({ owner }) => owner ?? <span className="muted">–</span> },
                { title: "Schedule", className: "minor", cell: scheduleOf },
                {
                  title: "Last run",
                  cell: ({ last_status }) =>
                    last_status ? <StatusBadge status={last_status} /> : <span className="muted">Never</span>,
                },
                { title: "Actions", className: "actions", cell: (workflow) => <RunButton workflow={workflow} /> },
              ]}
            />
          )}
        </Loaded>
      </Card>
    </Page>
  );
}
