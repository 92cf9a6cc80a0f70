// Pass rates from the rows that a `validate` step gives.
import { asText, isNumber } from "../../api/json";
import type { Row } from "./Rows";

export interface Series {
  group: string;
  /** One for each batch, oldest first. */
  points: { batch: number; time: string; rate: number }[];
}

/** Where a group has several rows in a batch, each counts by the number of rows that it judged. */
function meanRate(rows: Row[]) {
  const weight = (row: Row) => Number(row.passed) + Number(row.failed) || 1;
  const total = rows.reduce((sum, row) => sum + weight(row), 0);
  return rows.reduce((sum, row) => sum + Number(row.pass_rate) * weight(row), 0) / total;
}

/** A series for each value of a column, with the lowest latest rate first. */
export function seriesBy(column: string | undefined, rows: Row[]): Series[] {
  const rated = rows.filter((row) => isNumber(row.pass_rate));
  const groups = Map.groupBy(rated, (row) => (column ? asText(row[column]) : "All rows"));
  const series = [...groups].map(([group, own]) => ({
    group,
    points: [...Map.groupBy(own, (row) => Number(row.batch_number))]
      .map(([batch, inBatch]) => ({ batch, time: asText(inBatch[0]?.batch_time), rate: meanRate(inBatch) }))
      .sort((a, b) => a.batch - b.batch),
  }));
  return series.sort((a, b) => latestRate(a) - latestRate(b));
}

export const latestRate = ({ points }: Series) => points.at(-1)?.rate ?? 0;
