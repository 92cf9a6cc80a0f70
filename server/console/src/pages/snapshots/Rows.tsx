import type { ColumnSort } from "@tanstack/react-table";
import { Download, Layers, X } from "lucide-react";
import { useMemo, useState } from "react";
import { useApi, useGet } from "../../api/hooks";
import type { Params, Snapshot } from "../../api/routes";
import { Button } from "../../ui/Button";
import { Grid } from "../../ui/Grid";
import { useFilter } from "../../ui/links";
import { Menu } from "../../ui/Menu";
import { Empty, Loaded } from "../../ui/Page";
import { usePaging } from "../../ui/Pager";

export type Row = Record<string, unknown>;
type RowParams = Omit<Params<"get", "snapshots/{name}/rows">, "name">;

export const address = ({ name, chain }: Snapshot) => ({ name, chain: chain?.toString() });

/** Read again only when the snapshot has changed, as a sort of millions of rows is not free. */
export function useRows(snapshot: Snapshot, params: RowParams) {
  const version = [snapshot.saved_at, snapshot.batches, snapshot.rows];
  const query = useGet(
    "snapshots/{name}/rows",
    { ...address(snapshot), format: "json", ...params },
    { changes: "never", version },
  );
  return { query, records: query.data as Row[] | undefined };
}

export function Rows({ snapshot }: { snapshot: Snapshot }) {
  const [[batchText, setBatch], [batchRows]] = [useFilter("batch"), useFilter("rows")];
  const batch = Number(batchText) || undefined;
  const paging = usePaging(100);
  const [sort, setSort] = useState<ColumnSort>();
  const { query, records } = useRows(snapshot, { batch, sort: sort?.id, descending: sort?.desc, ...paging.params });
  const columns = useMemo(
    () => Object.entries(snapshot.columns).map(([name, type]) => ({ name, type })),
    [snapshot.columns],
  );
  const rows = useMemo(
    () => records?.map((record) => columns.map(({ name }) => record[name])) ?? [],
    [records, columns],
  );
  const onSort = (next?: ColumnSort) => {
    setSort(next);
    paging.rewind();
  };
  if (snapshot.rows === 0) {
    return (
      <Empty icon={Layers} title="It has no rows">
        A <code>save</code> step or an upload fills it.
      </Empty>
    );
  }
  return (
    <>
      {batch && (
        <div className="padded">
          <Button icon={X} title="Show all batches" onClick={() => setBatch("")}>
            Batch #{batch}
          </Button>
        </div>
      )}
      <div aria-busy={query.isPlaceholderData}>
        <Loaded query={query}>
          {() => <Grid label="Rows" offset={paging.params.offset} {...{ columns, rows, sort, onSort }} />}
        </Loaded>
      </div>
      {paging.pager((batch && Number(batchRows)) || snapshot.rows)}
    </>
  );
}

const FORMATS = [
  ["csv", "CSV"],
  ["xlsx", "Excel"],
  ["parquet", "Parquet"],
  ["json", "JSON"],
] as const;

export function DownloadMenu({ snapshot, batch }: { snapshot: Snapshot; batch?: number }) {
  const api = useApi();
  return (
    <Menu icon={Download} label="Download" showsLabel>
      {FORMATS.map(([format, title]) => (
        <a
          key={format}
          href={api.url("snapshots/{name}/rows", { ...address(snapshot), format, batch })}
          download={`${snapshot.name}.${format}`}
        >
          {title}
        </a>
      ))}
    </Menu>
  );
}
