// The cron patterns that the picker has controls for. Any other is "custom", and is edited as text.

export const WEEKDAYS = ["MON", "TUE", "WED", "THU", "FRI", "SAT", "SUN"];

export interface Rhythm {
  frequency: "minutes" | "hourly" | "daily" | "weekly" | "monthly" | "custom";
  /** Minutes between runs. */
  every: string;
  minute: number;
  hour: number;
  weekdays: string[];
  /** Of the month, or `L` for its last. */
  day: string;
}

const USUAL: Rhythm = {
  frequency: "custom",
  every: "15",
  minute: 0,
  hour: 7,
  weekdays: WEEKDAYS.slice(0, 5),
  day: "1",
};
const PRESETS: Record<string, string> = {
  "@hourly": "0 * * * *",
  "@daily": "0 0 * * *",
  "@weekly": "0 0 * * SUN",
  "@monthly": "0 0 1 * *",
};

function weekdaysIn(field: string) {
  const place = (day = "") => (/^[0-7]$/.test(day) ? (Number(day) + 6) % 7 : WEEKDAYS.indexOf(day.toUpperCase()));
  const ranges = field.split(",").map((range) => [place(range.split("-")[0]), place(range.split("-").at(-1))] as const);
  if (ranges.some(([first, last]) => first < 0 || last < first)) return undefined;
  return WEEKDAYS.filter((_, at) => ranges.some(([first, last]) => first <= at && at <= last));
}

export function readCron(cron: string): Rhythm {
  const text = (PRESETS[cron] ?? cron).trim().replace(/\s+/g, " ");
  const [, every] = /^\*\/(\d+) \* \* \* \*$/.exec(text) ?? [];
  if (every) return { ...USUAL, frequency: "minutes", every };
  const [, minute, hour, day = "", weekday = ""] = /^(\d+) (\d+|\*) (\d+|L|\*) \* (\S+)$/.exec(text) ?? [];
  if (!minute) return USUAL;
  const isEveryDay = day === "*" && weekday === "*";
  if (hour === "*") return isEveryDay ? { ...USUAL, frequency: "hourly", minute: Number(minute) } : USUAL;
  const timed = { ...USUAL, minute: Number(minute), hour: Number(hour) };
  if (isEveryDay) return { ...timed, frequency: "daily" };
  if (weekday === "*") return { ...timed, frequency: "monthly", day };
  const weekdays = day === "*" && weekdaysIn(weekday);
  return weekdays ? { ...timed, frequency: "weekly", weekdays } : USUAL;
}

export function writeCron({ frequency, every, minute, hour, weekdays, day }: Rhythm) {
  if (frequency === "minutes") return `*/${every} * * * *`;
  if (frequency === "hourly") return `${minute} * * * *`;
  if (frequency === "weekly")
    return `${minute} ${hour} * * ${weekdays.join().replace(/^MON,TUE,WED,THU,FRI$/, "MON-FRI")}`;
  return `${minute} ${hour} ${frequency === "monthly" ? day : "*"} * *`;
}
