import { useGet } from "../../api/hooks";
import type { Run } from "../../api/routes";
import { fullTime } from "../../ui/format";
import { Loaded } from "../../ui/Page";
import { usePaging } from "../../ui/Pager";
import { following } from "./following";

const clock = new Intl.DateTimeFormat(undefined, {
  hour: "2-digit",
  minute: "2-digit",
  second: "2-digit",
  fractionalSecondDigits: 3,
  hourCycle: "h23",
});

export function Logs({ run }: { run: Run }) {
  const paging = usePaging(500);
  return (
    <Loaded query={useGet("runs/{id}/logs", { id: run.id, ...paging.params }, following(run))}>
      {({ items, total }) => (
        <>
          <ol className="log" aria-label="Log" tabIndex={0}>
            {items.map(({ time, step, text }, at) => (
              <li key={at}>
                <time title={fullTime(time)}>{clock.format(new Date(time))}</time>
                <b>{step}</b>
                <span>{text}</span>
              </li>
            ))}
          </ol>
          {paging.pager(total)}
        </>
      )}
    </Loaded>
  );
}
