import { Repeat } from "lucide-react";
import { useState } from "react";
import { useGet } from "../../api/hooks";
import type { Run, Status } from "../../api/routes";
import { count } from "../../ui/format";
import { Select } from "../../ui/Inputs";
import { Empty, Loaded } from "../../ui/Page";
import { usePaging } from "../../ui/Pager";
import { CountsBar, StatusBadge } from "../../ui/Status";
import { Table } from "../../ui/Table";
import { Pairs, Prose } from "../../ui/Text";
import { following } from "./following";
import { hasFailedValues } from "./RunActions";
import { LoopProgress } from "./Timeline";

const SHOWN = [
  ["", "All values"],
  ["failed", "Failed"],
  ["succeeded", "Succeeded"],
] as const;

export function Loop({ run }: { run: Run }) {
  const paging = usePaging();
  const [picked, pick] = useState<string>();
  const loops = run.steps.flatMap(({ id, iterations }) => (iterations ? { id, ...iterations } : []));
  // Among many values, the failed ones would be pages away.
  const hidesFailures = hasFailedValues(run) && loops.some(({ total }) => total > 15);
  const status = picked ?? (hidesFailures ? "failed" : "");
  const params = { id: run.id, status: (status || undefined) as Status | undefined, ...paging.params };
  const iterations = useGet("runs/{id}/iterations", params, following(run));
  const show = (next: string) => {
    pick(next);
    paging.rewind();
  };
  return (
    <>
      <LoopProgress run={run} />
      <div className="padded row">
        {loops.map(({ id, total, succeeded, failed }) => (
          <div key={id} className="grow">
            <CountsBar counts={{ succeeded, failed }} total={total} />
          </div>
        ))}
        <Select aria-label="Values shown" value={status} options={SHOWN} onChange={show} />
      </div>
      <Loaded query={iterations}>
        {({ items, total }) => (
          <>
            <Table
              label="Loop values"
              rows={items}
              empty={<Empty icon={Repeat} title={status ? `No value has ${status}` : "No value has ended"} />}
              columns={[
                { title: "Value", className: "wrap", cell: ({ item }) => <Pairs of={item} /> },
                { title: "Status", cell: (iteration) => <StatusBadge status={iteration.status} /> },
                {
                  title: "Result",
                  className: "wrap note",
                  cell: ({ error, stopped, files }) => (
                    <span className={error ? "toned bad" : "muted"}>
                      <Prose text={error ?? stopped ?? files?.join(", ") ?? ""} />
                    </span>
                  ),
                },
                loops.length > 1 && { title: "Loop", className: "minor", cell: ({ step }) => step },
                items.some(({ table }) => table) && {
                  title: "Rows",
                  className: "minor number",
                  cell: ({ table }) => table && count(table.rows),
                },
              ]}
            />
            {paging.pager(total)}
          </>
        )}
      </Loaded>
    </>
  );
}
