import { Zap } from "lucide-react";
import { useDefined, useGet } from "../../api/hooks";
import type { EddyEvent, Params } from "../../api/routes";
import { plural } from "../../ui/format";
import { RowLink, useFilter } from "../../ui/links";
import { Card, Empty, Loaded, Page } from "../../ui/Page";
import { useCursor } from "../../ui/Pager";
import { Table } from "../../ui/Table";
import { Pairs, Prose, Time } from "../../ui/Text";
import { ChainFilter, Filter } from "../runs/filters";
import { FireButton } from "./FireButton";

export const ORIGINS: Record<EddyEvent["origin"], string> = {
  run: "A run",
  api: "Hand or API",
  nats: "NATS",
  webhook: "A webhook",
  watch: "A watched folder",
  space: "Another space",
  replay: "A replay",
  built_in: "Eddy",
};

export function EventsPage() {
  const [[name], [chain], [rejected]] = [useFilter("name"), useFilter("chain"), useFilter("rejected")];
  const nodes = useDefined("graph", {}).data?.nodes ?? [];
  const names = nodes.filter(({ kind }) => kind === "event").map((node) => node.name);
  const filter = { name, chain, rejected: rejected ? true : undefined };
  return (
    <Page title="Events" actions={<FireButton preferred={name} />}>
      <Card
        actions={
          <>
            <Filter name="name" label="Event" all="All events" options={names} />
            <Filter name="rejected" label="Accepted or rejected" all="Accepted" options={[["true", "Rejected"]]} />
            <ChainFilter />
          </>
        }
      >
        <EventList key={JSON.stringify(filter)} filter={filter} />
      </Card>
    </Page>
  );
}

function Outcome({ event: { rejected, matches = [] } }: { event: EddyEvent }) {
  const having = (outcome: string) => matches.filter((match) => match.outcome === outcome).length;
  if (rejected) return <span className="badge bad">Rejected</span>;
  if (having("failed")) return <span className="badge bad">Automation failed</span>;
  if (having("started")) return <span className="badge good">Started {plural(having("started"), "run")}</span>;
  if (having("held")) return <span className="badge busy">Held</span>;
  return <span className="badge plain">{matches.length > 0 ? "Ignored" : "No automation"}</span>;
}

function EventList({ filter }: { filter: Params<"get", "events"> }) {
  const cursor = useCursor();
  const empty = filter.rejected ? (
    <Empty icon={Zap} title="No rejected events">
      A message from NATS that fits no event is kept here, with the reason.
    </Empty>
  ) : (
    <Empty icon={Zap} title="No events yet">
      They come from runs, webhooks, watched folders, NATS and the API.
    </Empty>
  );
  return (
    <Loaded query={useGet("events", { ...filter, ...cursor.params })}>
      {(page) => (
        <>
          <Table
            label="Events"
            rows={page.items}
            rowKey={({ id }) => id}
            empty={empty}
            columns={[
              { title: "Event", cell: ({ name, number }) => <RowLink to={`events/${number}`} {...{ name, number }} /> },
              { title: "Outcome", cell: (event) => <Outcome event={event} /> },
              {
                title: filter.rejected ? "Reason" : "Payload",
                className: "minor fill",
                cell: ({ rejected, payload }) => (rejected ? <Prose text={rejected} /> : <Pairs of={payload} />),
              },
              { title: "From", className: "minor", cell: ({ origin }) => ORIGINS[origin] },
              { title: "Time", cell: ({ time }) => <Time at={time} /> },
            ]}
          />
          {cursor.pager(page)}
        </>
      )}
    </Loaded>
  );
}
