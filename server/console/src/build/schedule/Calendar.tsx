import { ChevronLeft, ChevronRight } from "lucide-react";
import { type KeyboardEvent, useState } from "react";
import { flushSync } from "react-dom";
import { IconButton } from "../../ui/Button";

// Days are ISO text, which sorts as they do, and are reckoned in UTC, where each has 24 hours.
const DAY_MS = 86_400_000;
const iso = (time: number) => new Date(time).toISOString().slice(0, 10);
const addDays = (day: string, days: number) => iso(Date.parse(day) + days * DAY_MS);
const firstOfMonth = (day: string, later = 0) =>
  iso(Date.UTC(Number(day.slice(0, 4)), Number(day.slice(5, 7)) - 1 + later));
const written = (day: string, options: Intl.DateTimeFormatOptions) =>
  new Date(day).toLocaleDateString("en", { timeZone: "UTC", ...options });

interface CalendarProps {
  /** Empty where there is no limit. */
  from: string;
  until: string;
  isExcepted: (day: string) => boolean;
  pick: (day: string) => void;
}

export function Calendar({ from, until, isExcepted, pick }: CalendarProps) {
  const [today] = useState(() => iso(Date.now() - new Date().getTimezoneOffset() * 60_000));
  const [cursor, setCursor] = useState(Date.parse(from) ? from : today);
  // It turns to a first day that is typed, once the year has its four digits.
  const [followed, setFollowed] = useState(from);
  if (followed !== from) {
    setFollowed(from);
    if (from > "1000" && Date.parse(from)) setCursor(from);
  }
  const first = firstOfMonth(cursor);
  const length = (Date.parse(firstOfMonth(cursor, 1)) - Date.parse(first)) / DAY_MS;
  const lead = (new Date(first).getUTCDay() + 6) % 7;
  const onKeyDown = (event: KeyboardEvent<HTMLElement>) => {
    const days = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -7, ArrowDown: 7 }[event.key];
    if (!days) return;
    event.preventDefault();
    const grid = event.currentTarget;
    flushSync(() => setCursor(addDays(cursor, days)));
    grid.querySelector<HTMLElement>('[tabindex="0"]')?.focus();
  };
  return (
    <div className="calendar" role="group" aria-label="Calendar">
      <header>
        <IconButton icon={ChevronLeft} label="Previous month" onClick={() => setCursor(firstOfMonth(cursor, -1))} />
        <strong aria-live="polite">{written(first, { month: "long", year: "numeric" })}</strong>
        <IconButton icon={ChevronRight} label="Next month" onClick={() => setCursor(firstOfMonth(cursor, 1))} />
      </header>
      <div className="days" onKeyDown={onKeyDown}>
        {[0, 1, 2, 3, 4, 5, 6].map((at) => (
          <small key={at}>{written(addDays(first, at - lead), { weekday: "short" })}</small>
        ))}
        {Array.from({ length }, (_, at) => addDays(first, at)).map((day, at) => (
          <button
            key={day}
            style={at === 0 ? { gridColumnStart: lead + 1 } : undefined}
            className={
              isExcepted(day)
                ? "excepted"
                : (from || until) && from <= day && day <= (until || day)
                  ? "within"
                  : undefined
            }
            tabIndex={day === cursor ? 0 : -1}
            aria-label={written(day, { dateStyle: "long" })}
            aria-pressed={day === from || day === until}
            aria-current={day === today && "date"}
            onFocus={() => setCursor(day)}
            onClick={() => pick(day)}
          >
            {at + 1}
          </button>
        ))}
      </div>
    </div>
  );
}
