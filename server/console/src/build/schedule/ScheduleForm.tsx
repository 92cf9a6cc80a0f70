import { CalendarClock, Plus, Trash2 } from "lucide-react";
import { useState } from "react";
import { NextRuns } from "../../pages/workflows/ScheduleCard";
import { Button } from "../../ui/Button";
import { TextField } from "../../ui/Inputs";
import { Card, Empty } from "../../ui/Page";
import { useDraft } from "../draft/useDraft";
import { useShapes } from "../form/context";
import { Fields } from "../form/Fields";
import { OwnProblems } from "../form/frames";
import { type ObjectShape, without } from "../form/shape";
import { asList, asMap, asString, isDataMap } from "../yaml/data";
import type { Slot } from "../yaml/Slot";
import { Calendar } from "./Calendar";

export function ScheduleForm({ slot, workflow }: { slot: Slot; workflow: string }) {
  const shape = useShapes().named("Schedule") as ObjectShape;
  const compiled = useDraft().schedules.find((schedule) => schedule.workflow === workflow);
  if (slot.value === undefined) {
    return (
      <Empty icon={CalendarClock} title="It runs only when it is started">
        <Button icon={Plus} onClick={() => slot.set("0 7 * * *")}>
          Add a schedule
        </Button>
      </Empty>
    );
  }
  return (
    <div className="fields">
      <Fields slot={slot} shape={without(shape, ["from", "until"])} />
      <Lifetime slot={slot} />
      {isDataMap(slot.value) && <OwnProblems slot={slot} />}
      {compiled && (
        <Card title="Next runs">
          <NextRuns schedule={compiled} />
        </Card>
      )}
      <div>
        <Button icon={Trash2} onClick={slot.clear}>
          Remove the schedule
        </Button>
      </div>
    </div>
  );
}

/** A click on the calendar sets the first day, and the next one the last. */
function Lifetime({ slot }: { slot: Slot }) {
  const ends = { from: slot.fieldBeside("cron", "from"), until: slot.fieldBeside("cron", "until") };
  const dayOf = (end: keyof typeof ends) => asString(ends[end].value).slice(0, 10);
  const [next, setNext] = useState<keyof typeof ends>("from");
  const pick = (day: string) => {
    const end = day < dayOf("from") ? "from" : day > (dayOf("until") || day) ? "until" : next;
    ends[end].set(day);
    setNext(end === "from" ? "until" : "from");
  };
  const exceptions = asList(asMap(slot.value).except).map((days) => asString(days).split(/\s*\.\.\s*/));
  const isExcepted = (day: string) => exceptions.some(([first = "", last = first]) => first <= day && day <= last);
  return (
    <div className="group" role="group" aria-label="Lifetime">
      <strong>Lifetime</strong>
      <div className="lifetime">
        <Calendar from={dayOf("from")} until={dayOf("until")} {...{ isExcepted, pick }} />
        <div className="fields">
          {(["from", "until"] as const).map((end) => (
            <TextField
              key={end}
              label={end === "from" ? "First day" : "Last day"}
              type="date"
              value={dayOf(end)}
              onChange={(day) => ends[end].set(day || undefined)}
            />
          ))}
          <p className="hint">Click the {next === "from" ? "first" : "last"} day. An empty one sets no limit.</p>
        </div>
      </div>
    </div>
  );
}
