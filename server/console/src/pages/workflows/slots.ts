import cronstrue from "cronstrue";

/** A slot, which the server gives with its zone in brackets, as a moment and as text in that zone. */
export function slotTime(slot: string, timeZone: string) {
  const moment = new Date(slot.replace(/\[.*\]$/, ""));
  const day = moment.toLocaleDateString(undefined, { timeZone, weekday: "short", month: "short", day: "numeric" });
  const time = moment.toLocaleTimeString(undefined, { timeZone, timeStyle: "short", hourCycle: "h23" });
  return { iso: moment.toISOString(), text: `${day} at ${time}` };
}

export function cronInWords(cron: string) {
  try {
    return cronstrue.toString(cron, { use24HourTimeFormat: true, verbose: /^\d+ \d+ \* \* \*$/.test(cron) });
  } catch {
    return cron;
  }
}
