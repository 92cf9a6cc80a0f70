import { useState } from "react";
import { useGet } from "../../api/hooks";
import type { Activity } from "../../api/routes";
import { count, fullTime, plural } from "../../ui/format";
import { Select } from "../../ui/Inputs";
import { Card, Loaded } from "../../ui/Page";

const RANGES = [
  ["1", "Last hour"],
  ["24", "Last 24 hours"],
  ["168", "Last 7 days"],
  ["720", "Last 30 days"],
] as const;
const SERIES = [
  ["succeeded", "good"],
  ["other", "plain"],
  ["failed", "bad"],
] as const;

const totalOf = (bucket: Activity) => bucket.succeeded + bucket.failed + bucket.other;

export function ActivityCard() {
  const [hours, setHours] = useState("24");
  const activity = useGet("activity", { hours: Number(hours), buckets: 48 });
  return (
    <Card title="Activity" actions={<Select aria-label="Period" value={hours} options={RANGES} onChange={setHours} />}>
      <Loaded query={activity}>{({ items }) => <Bars buckets={items} showsDays={Number(hours) > 24} />}</Loaded>
    </Card>
  );
}

/** An even number, not below `most`, that reads well on an axis. */
function ceiling(most: number) {
  const power = 10 ** Math.floor(Math.log10(Math.max(most, 1)));
  return Math.max(
    4,
    [1, 2, 3, 4, 6, 8, 10].map((digit) => digit * power).find((top) => top >= most && top % 2 === 0) ?? most,
  );
}

function Bars({ buckets, showsDays }: { buckets: Activity[]; showsDays: boolean }) {
  const top = ceiling(Math.max(...buckets.map(totalOf)));
  const total = buckets.reduce((sum, bucket) => sum + totalOf(bucket), 0);
  const tick = new Intl.DateTimeFormat(
    undefined,
    showsDays ? { month: "short", day: "numeric" } : { timeStyle: "short" },
  );
  return (
    <div className="chart">
      <div className="plot" role="img" aria-label={`${plural(total, "run")} in this period`}>
        <div className="y-axis">
          {[top, top / 2, 0].map((value) => (
            <span key={value}>{count(value)}</span>
          ))}
        </div>
        <div className="bars">
          {buckets.map((bucket, at) => (
            <div
              key={at}
              title={[fullTime(bucket.from), ...SERIES.map(([name]) => `${count(bucket[name])} ${name}`)].join("\n")}
            >
              {SERIES.filter(([name]) => bucket[name] > 0).map(([name, tone]) => (
                <span key={name} className={tone} style={{ height: `${(100 * bucket[name]) / top}%` }} />
              ))}
            </div>
          ))}
          {total === 0 && <p className="muted">No runs in this period</p>}
        </div>
        <div className="x-axis">
          {buckets
            .filter((_, at) => at % 12 === 0)
            .map(({ from }) => (
              <span key={from}>{tick.format(new Date(from))}</span>
            ))}
          <span>now</span>
        </div>
      </div>
      <div className="legend">
        {SERIES.map(([name, tone]) => (
          <span key={name}>
            <i className={`dot ${tone}`} /> {name}
          </span>
        ))}
      </div>
    </div>
  );
}
