import { CalendarClock } from "lucide-react";
import { useAction, useGet } from "../../api/hooks";
import type { Schedule, Workflow } from "../../api/routes";
import { useCan } from "../../api/session";
import { Switch } from "../../ui/Inputs";
import { Card, Empty, Facts, Loaded } from "../../ui/Page";
import { Time } from "../../ui/Text";
import { cronInWords, slotTime } from "./slots";

export function ScheduleCard({ workflow }: { workflow: Workflow }) {
  const schedules = useGet("schedules", { next: 4 });
  const schedule = schedules.data?.items.find((each) => each.workflow === workflow.name);
  const isAdmin = useCan("admin");
  const turn = useAction(async (api, isOn: boolean) => {
    const { switchSchedule } = await import("../../build/schedule/switchSchedule");
    await switchSchedule(api, workflow, isOn);
    await schedules.refetch();
  });
  const isOn = turn.isPending ? turn.variables : schedule?.enabled;
  const control = schedule && (
    <label className="row">
      {isOn ? "On" : "Off"}
      <Switch
        aria-label="Schedule on"
        checked={isOn}
        disabled={!isAdmin}
        onChange={(to) => turn.isPending || turn.mutate(to)}
      />
    </label>
  );
  return (
    <Card title="Schedule" actions={control}>
      <Loaded query={schedules}>
        {() =>
          schedule ? (
            <>
              <Facts
                of={{ When: cronInWords(schedule.cron), "Time zone": schedule.timezone, Lifetime: lifetime(schedule) }}
              />
              <NextRuns schedule={schedule} />
            </>
          ) : (
            <Empty icon={CalendarClock} title="It has no schedule" />
          )
        }
      </Loaded>
    </Card>
  );
}

function lifetime({ from, until }: Schedule) {
  if (from && until) return `${from} to ${until}`;
  return from ? `From ${from}` : until ? `Until ${until}` : "No end";
}

export function NextRuns({ schedule: { enabled, next, timezone } }: { schedule: Schedule }) {
  if (!enabled || next.length === 0) {
    return <p className="padded muted">{enabled ? "It has no more runs." : "It starts no runs while it is off."}</p>;
  }
  return (
    <ul className="entries" aria-label="Next runs">
      {next.map((slot) => {
        const { iso, text } = slotTime(slot, timezone);
        return (
          <li key={slot}>
            <CalendarClock className="muted" />
            <span className="grow">{text}</span>
            <span className="muted">
              <Time at={iso} />
            </span>
          </li>
        );
      })}
    </ul>
  );
}
