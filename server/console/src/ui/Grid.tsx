// A table of the user's data. Sorting is left to the server, which has all the rows.
import { type ColumnSort, flexRender, getCoreRowModel, useReactTable } from "@tanstack/react-table";
import { ArrowDown, ArrowUp } from "lucide-react";
import { useMemo } from "react";
import { count } from "./format";
import { Value } from "./Text";

interface GridColumn {
  name: string;
  type?: string | null;
}

interface GridProps {
  label: string;
  columns: GridColumn[];
  rows: unknown[][];
  offset?: number;
  sort?: ColumnSort;
  onSort?: (sort?: ColumnSort) => void;
}

const LONGEST_CELL = 2000;

function Cell({ value }: { value: unknown }) {
  if (typeof value !== "string" || value.length < 40) return <Value of={value} />;
  const text = value.slice(0, LONGEST_CELL);
  return <span title={text}>{text}</span>;
}

export function Grid({ label, columns, rows, offset = 0, sort, onSort }: GridProps) {
  const sorting = useMemo(() => (sort ? [sort] : []), [sort]);
  const table = useReactTable<unknown[]>({
    data: rows,
    columns: columns.map(({ name }, at) => ({ id: name || `#${at}`, header: name, accessorFn: (row) => row[at] })),
    state: { sorting },
    onSortingChange: (next) => onSort?.((typeof next === "function" ? next(sorting) : next)[0]),
    enableSorting: !!onSort,
    enableMultiSort: false,
    sortDescFirst: false,
    manualSorting: true,
    autoResetAll: false,
    getCoreRowModel: getCoreRowModel(),
  });
  const align = (at: number) => (/^(int|float|decimal)/.test(columns[at]?.type ?? "") ? "number" : undefined);
  return (
    <div className="scroller grid" role="group" aria-label={label} tabIndex={0}>
      <table className="table" aria-label={label}>
        <thead>
          <tr>
            <th className="place">#</th>
            {table.getFlatHeaders().map(({ column, getContext }, at) => {
              const order = column.getIsSorted();
              const title = (
                <>
                  {flexRender(column.columnDef.header, getContext())} <small>{columns[at]?.type}</small>
                  {order && (order === "asc" ? <ArrowUp /> : <ArrowDown />)}
                </>
              );
              return (
                <th key={at} className={align(at)} aria-sort={order ? `${order}ending` : undefined}>
                  {onSort ? <button onClick={column.getToggleSortingHandler()}>{title}</button> : title}
                </th>
              );
            })}
          </tr>
        </thead>
        <tbody>
          {table.getRowModel().rows.map(({ id, index, original }) => (
            <tr key={id}>
              <td className="place">{count(offset + index + 1)}</td>
              {columns.map((_, at) => (
                <td key={at} className={align(at)}>
                  <Cell value={original[at]} />
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}
