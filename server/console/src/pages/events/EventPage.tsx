import { RotateCcw, Route } from "lucide-react";
import { useParams } from "react-router";
import { useAction, useGet } from "../../api/hooks";
import type { EddyEvent } from "../../api/routes";
import { useCan } from "../../api/session";
import { ConfirmButton } from "../../ui/Dialog";
import { capital, fullTime, numberOf } from "../../ui/format";
import { RecordLink, useGo } from "../../ui/links";
import { Card, Empty, Facts, Loaded, Notice, Page } from "../../ui/Page";
import { Table } from "../../ui/Table";
import { Prose } from "../../ui/Text";
import { ORIGINS } from "./EventsPage";

const TONES = { started: "good", ignored: "plain", failed: "bad", held: "busy" };

export function EventPage() {
  const { id = "" } = useParams();
  const query = useGet("events/{event}", { event: id });
  return (
    <Page
      title={query.data ? `${query.data.name} #${query.data.number}` : `Event ${id}`}
      parent={["Events", "events"]}
      actions={query.data && <ReplayButton event={query.data} />}
    >
      <Loaded query={query}>
        {(event) => (
          <>
            {event.rejected && <Notice tone="bad" text={`It was rejected: ${event.rejected}`} />}
            <Card>
              <Facts
                of={{
                  Time: fullTime(event.time),
                  From: event.run ? <RecordLink kind="run" id={event.run} /> : ORIGINS[event.origin],
                  "Part of": event.chain && <RecordLink kind="chain" id={event.chain} />,
                  Id: event.id,
                }}
              />
            </Card>
            <Card title="What each automation did">
              <Table
                label="Automations"
                rows={event.matches ?? []}
                empty={<Empty icon={Route} title="No automation took this event" />}
                columns={[
                  { title: "Automation", cell: ({ automation }) => <strong>{automation}</strong> },
                  {
                    title: "Outcome",
                    cell: ({ outcome }) => <span className={`badge ${TONES[outcome]}`}>{capital(outcome)}</span>,
                  },
                  {
                    title: "Details",
                    className: "wrap note",
                    cell: ({ run, reason }) => (
                      <>
                        {run && <RecordLink kind="run" id={run} />} <Prose text={reason ?? ""} />
                      </>
                    ),
                  },
                ]}
              />
            </Card>
            <Card title="Payload">
              <pre className="padded">{JSON.stringify(event.payload, null, 2)}</pre>
            </Card>
          </>
        )}
      </Loaded>
    </Page>
  );
}

function ReplayButton({ event }: { event: EddyEvent }) {
  const go = useGo();
  const replay = useAction((api) => api.send("post", "events/{event}/replay", { event: event.id }), {
    done: ({ id }) => go(`events/${numberOf(id)}`),
  });
  if (!useCan("operator") || event.origin === "built_in") return null;
  return (
    <ConfirmButton
      icon={RotateCcw}
      verb="Replay"
      warning="The event is fired again with the same payload, and starts its automations under today's definitions."
      act={() => replay.mutate()}
    />
  );
}
