import { RotateCcw, SlidersHorizontal } from "lucide-react";
import { useAction, useGet } from "../../api/hooks";
import type { Workflow } from "../../api/routes";
import { useCan } from "../../api/session";
import { ConfirmButton } from "../../ui/Dialog";
import { Card, Empty } from "../../ui/Page";
import { Table } from "../../ui/Table";
import { Value } from "../../ui/Text";

export function ParamsCard({ workflow: { name: workflow, params } }: { workflow: Workflow }) {
  const all = useGet("params", {}).data?.items;
  const canReset = useCan("operator");
  const reset = useAction((api, name: string) => api.send("delete", "params/{workflow}", { workflow, name }));
  const rows = Object.entries(params).map(([name, field]) => ({
    name,
    field,
    kept: all?.find((kept) => kept.workflow === workflow && kept.name === name),
  }));
  return (
    <Card title="Parameters">
      <Table
        label="Parameters"
        rows={rows}
        empty={<Empty icon={SlidersHorizontal} title="It takes no parameters" />}
        columns={[
          {
            title: "Name",
            className: "wrap",
            cell: ({ name, field }) => (
              <>
                <strong>{name}</strong> {field.keep && <span className="badge busy">Kept</span>}
                {field.description && <p className="muted">{field.description}</p>}
              </>
            ),
          },
          { title: "Type", className: "minor", cell: ({ field }) => <code>{field.type}</code> },
          {
            title: "Value",
            className: "wrap",
            cell: ({ field, kept }) =>
              kept || "default" in field ? (
                <Value of={kept ? kept.value : field.default} />
              ) : (
                <span className="muted">Required</span>
              ),
          },
          canReset && {
            title: "Actions",
            className: "actions",
            cell: ({ name, kept }) =>
              kept && (
                <ConfirmButton
                  icon={RotateCcw}
                  verb="Reset"
                  aria-label={`Reset ${name}`}
                  disabled={kept.is_default}
                  warning={`${name} goes back to its default, and the next run starts from there.`}
                  act={() => reset.mutate(name)}
                />
              ),
          },
        ]}
      />
    </Card>
  );
}
