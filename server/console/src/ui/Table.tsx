import type { Key, ReactNode } from "react";

interface Column<T> {
  title: string;
  cell: (row: T) => ReactNode;
  /** On a narrow screen `minor` is left out, and `note` gets a line of its own. `fill` takes the spare width and cuts its text off. */
  className?: "number" | "minor" | "minor number" | "fill" | "minor fill" | "wrap" | "wrap note" | "actions";
}

interface TableProps<T> {
  label: string;
  rows: T[];
  columns: (Column<T> | false)[];
  rowKey?: (row: T) => Key;
  empty?: ReactNode;
}

export function Table<T>({ label, rows, columns, rowKey, empty }: TableProps<T>) {
  if (rows.length === 0) return empty;
  const shown = columns.filter((column) => column !== false);
  return (
    <div className="scroller" role="group" aria-label={label} tabIndex={0}>
      <table className="table" aria-label={label}>
        <thead>
          <tr>
            {shown.map(({ title, className }) => (
              <th key={title} className={className}>
                <span className={className === "actions" ? "unseen" : undefined}>{title}</span>
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map((row, at) => (
            <tr key={rowKey?.(row) ?? at}>
              {shown.map(({ title, cell, className }) => (
                <td key={title} className={className}>
                  {cell(row)}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}
