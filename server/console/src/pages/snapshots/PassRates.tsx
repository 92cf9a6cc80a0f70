import { useState } from "react";
import type { Snapshot } from "../../api/routes";
import { count, fullTime, percent } from "../../ui/format";
import { Select } from "../../ui/Inputs";
import { Card, Loaded } from "../../ui/Page";
import { latestRate, type Series, seriesBy } from "./rates";
import { useRows } from "./Rows";

const MOST_ROWS = 5000;
const MOST_GROUPS = 8;
const MEASURES = ["passed", "failed", "pass_rate", "status"];

const colour = (at: number) => `var(--series-${at})`;

export function PassRates({ snapshot }: { snapshot: Snapshot }) {
  const columns = Object.keys(snapshot.columns).filter((name) => !MEASURES.includes(name));
  const [column, setColumn] = useState(columns[0]);
  const offset = Math.max(0, snapshot.rows - MOST_ROWS);
  const { query, records = [] } = useRows(snapshot, { batch_columns: true, offset, limit: MOST_ROWS });
  const all = seriesBy(column, records);
  const series = all.slice(0, MOST_GROUPS);
  const picker = column && (
    <Select
      aria-label="Group by"
      value={column}
      options={columns.map((name) => [name, `By ${name}`])}
      onChange={setColumn}
    />
  );
  return (
    <Card title="Pass rates" actions={picker}>
      <Loaded query={query}>
        {() => (
          <div className="columns">
            <div className="chart">
              <h3>Latest{all.length > series.length && `: the lowest ${series.length} of ${count(all.length)}`}</h3>
              <ul className="rates" aria-label="Latest pass rates">
                {series.map((one, at) => (
                  <li key={one.group}>
                    <span>{one.group}</span>
                    <div className="meter">
                      <span style={{ width: `${100 * latestRate(one)}%`, background: colour(at) }} />
                    </div>
                    <strong>{percent(latestRate(one))}</strong>
                  </li>
                ))}
              </ul>
            </div>
            <div className="chart">
              <h3>Over time{offset > 0 && `, from the newest ${count(MOST_ROWS)} rows`}</h3>
              <Lines series={series} />
            </div>
          </div>
        )}
      </Loaded>
    </Card>
  );
}

function Lines({ series }: { series: Series[] }) {
  const points = series.flatMap((one) => one.points).sort((a, b) => a.batch - b.batch);
  const batches = [...new Set(points.map(({ batch }) => batch))];
  const floor = Math.min(0.8, Math.floor(5 * Math.min(...points.map(({ rate }) => rate))) / 5);
  const x = (batch: number) => (batches.length > 1 ? 2 + (96 * batches.indexOf(batch)) / (batches.length - 1) : 50);
  const y = (rate: number) => (100 * (1 - rate)) / (1 - floor);
  const ends = batches.length > 1 ? [points[0], points.at(-1)] : [points[0]];
  return (
    <div className="plot" role="img" aria-label={`Pass rates over ${batches.length} batches`}>
      <div className="y-axis">
        {[1, (1 + floor) / 2, floor].map((rate) => (
          <span key={rate}>{percent(rate)}</span>
        ))}
      </div>
      <svg className="lines">
        {series.map(({ group, points }, at) => (
          <g key={group} color={colour(at)}>
            <svg viewBox="0 0 100 100" preserveAspectRatio="none">
              <polyline points={points.map(({ batch, rate }) => `${x(batch)},${y(rate)}`).join(" ")} />
            </svg>
            {points.slice(points.length > 60 ? -1 : 0).map(({ batch, time, rate }) => (
              <circle key={batch} cx={`${x(batch)}%`} cy={`${y(rate)}%`} r="3.5">
                <title>{`${group}: ${percent(rate)}\nBatch #${batch}, ${fullTime(time)}`}</title>
              </circle>
            ))}
          </g>
        ))}
      </svg>
      <div className="x-axis">{ends.map((point, at) => point && <span key={at}>{fullTime(point.time)}</span>)}</div>
    </div>
  );
}
