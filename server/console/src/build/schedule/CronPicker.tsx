import { useState } from "react";
import { cronInWords } from "../../pages/workflows/slots";
import { capital } from "../../ui/format";
import { Input, Select } from "../../ui/Inputs";
import { type FieldProps, Leaf } from "../form/frames";
import { asString } from "../yaml/data";
import { readCron, type Rhythm, WEEKDAYS, writeCron } from "./cron";

const FREQUENCIES = [
  ["minutes", "Every few minutes"],
  ["hourly", "Every hour"],
  ["daily", "Every day"],
  ["weekly", "Every week"],
  ["monthly", "Every month"],
  ["custom", "By a cron pattern"],
] as const;
const INTERVALS = ["1", "2", "5", "10", "15", "20", "30"].map((every) => [every, `Every ${every} min`] as const);
const MINUTES = Array.from({ length: 12 }, (_, at) => [String(at * 5), `At minute ${at * 5}`] as const);
const DAYS = [
  ...Array.from({ length: 31 }, (_, at) => [String(at + 1), `On day ${at + 1}`] as const),
  ["L", "On the last day"] as const,
];

const twoDigits = (number: number) => String(number).padStart(2, "0");

export function CronPicker(props: FieldProps) {
  const { slot, shape, name } = props;
  const cron = asString(slot.value);
  const rhythm = readCron(cron);
  const [wantsText, setWantsText] = useState(rhythm.frequency === "custom");
  const frequency = wantsText ? "custom" : rhythm.frequency;
  const change = (part: Partial<Rhythm>) => slot.set(writeCron({ ...rhythm, ...part }));
  const choose = (to: string) => {
    setWantsText(to === "custom");
    if (to !== "custom") change({ frequency: to as Rhythm["frequency"] });
  };
  const setTime = (time: string) =>
    time && change({ hour: Number(time.slice(0, 2)), minute: Number(time.slice(3, 5)) });
  const toggle = (day: string) => {
    const weekdays = WEEKDAYS.filter((one) => rhythm.weekdays.includes(one) !== (one === day));
    if (weekdays.length > 0) change({ weekdays });
  };
  const inWords = cronInWords(cron);
  return (
    <Leaf
      {...props}
      label={name === "cron" ? "How often" : props.label}
      shape={{ ...shape, description: inWords === cron ? shape.description : inWords }}
    >
      {(control) => (
        <div className="row">
          <Select {...control} value={frequency} options={FREQUENCIES} onChange={choose} />
          {frequency === "custom" && (
            <Input aria-label="Cron pattern" className="code grow" value={cron} onChange={(to) => slot.set(to)} />
          )}
          {frequency === "minutes" && (
            <Select
              aria-label="Interval"
              value={rhythm.every}
              options={INTERVALS}
              onChange={(every) => change({ every })}
            />
          )}
          {frequency === "hourly" && (
            <Select
              aria-label="Minute"
              value={String(rhythm.minute)}
              options={MINUTES}
              onChange={(to) => change({ minute: Number(to) })}
            />
          )}
          {frequency === "monthly" && (
            <Select
              aria-label="Day of the month"
              value={rhythm.day}
              options={DAYS}
              onChange={(day) => change({ day })}
            />
          )}
          {["daily", "weekly", "monthly"].includes(frequency) && (
            <Input
              aria-label="Time"
              type="time"
              value={`${twoDigits(rhythm.hour)}:${twoDigits(rhythm.minute)}`}
              onChange={setTime}
            />
          )}
          {frequency === "weekly" && (
            <div className="toggles" role="group" aria-label="Weekdays">
              {WEEKDAYS.map((day) => (
                <button key={day} aria-pressed={rhythm.weekdays.includes(day)} onClick={() => toggle(day)}>
                  {capital(day.toLowerCase())}
                </button>
              ))}
            </div>
          )}
        </div>
      )}
    </Leaf>
  );
}
