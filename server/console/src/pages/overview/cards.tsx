// The overview's short lists.
import { CalendarClock, CircleCheck, ServerOff } from "lucide-react";
import type { ReactNode } from "react";
import { useGet } from "../../api/hooks";
import type { Reply } from "../../api/routes";
import { RowLink, SpaceLink } from "../../ui/links";
import { Card, Empty, Loaded } from "../../ui/Page";
import { Meter, StatusIcon } from "../../ui/Status";
import { Prose, Time } from "../../ui/Text";
import { slotTime } from "../workflows/slots";

function Entry({ icon, title, detail, end }: { icon: ReactNode; title: ReactNode; detail: string; end: ReactNode }) {
  return (
    <li>
      {icon}
      <div className="grow">
        {title}
        <p className="muted">
          <Prose text={detail} />
        </p>
      </div>
      <div className="muted">{end}</div>
    </li>
  );
}

function Entries({ empty, children }: { empty?: ReactNode; children: ReactNode[] }) {
  return children.length > 0 ? <ul className="entries">{children}</ul> : empty;
}

export function FailedCard() {
  const runs = useGet("runs", { status: "failed", limit: 6 });
  return (
    <Card
      title="Latest failures"
      actions={!!runs.data?.total && <SpaceLink to="runs?status=failed">See all</SpaceLink>}
    >
      <Loaded query={runs}>
        {({ items }) => (
          <Entries empty={<Empty icon={CircleCheck} title="Nothing has failed" />}>
            {items.map((run) => (
              <Entry
                key={run.id}
                icon={<StatusIcon status="failed" />}
                title={<RowLink to={`runs/${run.number}`} name={run.workflow} number={run.number} />}
                detail={run.error ?? ""}
                end={<Time at={run.finished_at} />}
              />
            ))}
          </Entries>
        )}
      </Loaded>
    </Card>
  );
}

export function ParkedCard({ chains }: { chains: Reply<"get", "chains">["items"] }) {
  return (
    <Card title="Parked chains" actions={<SpaceLink to="chains?status=parked">See all</SpaceLink>}>
      <Entries>
        {chains.map((chain) => (
          <Entry
            key={chain.id}
            icon={<StatusIcon status="parked" />}
            title={<RowLink to={`chains/${chain.number}`} name={chain.name} number={chain.number} />}
            detail={chain.parked ?? ""}
            end={<Time at={chain.created_at} />}
          />
        ))}
      </Entries>
    </Card>
  );
}

export function NextCard() {
  return (
    <Card title="Runs next">
      <Loaded query={useGet("schedules", { next: 1 })}>
        {({ items }) => (
          <Entries empty={<Empty icon={CalendarClock} title="Nothing is scheduled" />}>
            {items
              .flatMap(({ workflow, enabled, timezone, next: [at] }) =>
                enabled && at ? { workflow, timezone, at } : [],
              )
              .map((slot) => ({ ...slot, time: slotTime(slot.at, slot.timezone) }))
              .sort((a, b) => a.time.iso.localeCompare(b.time.iso))
              .slice(0, 5)
              .map(({ workflow, timezone, time }) => (
                <Entry
                  key={workflow}
                  icon={<CalendarClock className="muted" />}
                  title={<RowLink to={`workflows/${workflow}`} name={workflow} />}
                  detail={`${time.text}, ${timezone}`}
                  end={<Time at={time.iso} />}
                />
              ))}
          </Entries>
        )}
      </Loaded>
    </Card>
  );
}

export function WorkersCard() {
  const none = (
    <Empty icon={ServerOff} title="No worker is connected">
      Runs wait until <code>eddy worker</code> takes them.
    </Empty>
  );
  return (
    <Card title="Workers">
      <Loaded query={useGet("workers", {}, { poll: () => 5000 })}>
        {({ items }) => (
          <Entries empty={none}>
            {items.map(({ name, labels, slots, running, is_draining, is_local }) => (
              <Entry
                key={name}
                icon={<i className={is_draining ? "dot warn" : "dot good"} />}
                title={<strong>{name}</strong>}
                detail={[is_local ? "In the server" : "Remote", ...(is_draining ? ["draining"] : []), ...labels].join(
                  " · ",
                )}
                end={
                  <div className="counts">
                    {running} of {slots} slots busy
                    <Meter label={`Busy slots of ${name}`} done={running} total={slots} />
                  </div>
                }
              />
            ))}
          </Entries>
        )}
      </Loaded>
    </Card>
  );
}
