import type { Status } from "../api/routes";

const numbers = new Intl.NumberFormat("en");
const times = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });
const relative = new Intl.RelativeTimeFormat("en", { style: "short" });

export const count = (number: number) => numbers.format(number);
export const plural = (number: number, one: string) => `${count(number)} ${one}${number === 1 ? "" : "s"}`;

export const percent = (share: number) => `${Number((Math.floor(share * 1000 + 1e-6) / 10).toFixed(1))}%`;
export const fullTime = (time: string | number) => times.format(new Date(time));
export const capital = (text: string) => text.charAt(0).toUpperCase() + text.slice(1);
export const words = (key: string) => capital(key.replaceAll("_", " "));

export function duration(ms: number) {
  if (ms < 1) return "<1 ms";
  if (ms < 1000) return `${Math.floor(ms)} ms`;
  const seconds = ms / 1000;
  if (seconds < 60) return `${seconds.toFixed(1)} s`;
  if (seconds < 3600) return `${Math.floor(seconds / 60)} min ${Math.floor(seconds % 60)} s`;
  return `${Math.floor(seconds / 3600)} h ${Math.floor((seconds % 3600) / 60)} min`;
}

/** Up to now, for what has not ended. */
export function elapsed(from?: string | null, until?: string | null) {
  return from ? duration((until ? Date.parse(until) : Date.now()) - Date.parse(from)) : "–";
}

const UNITS = [
  ["year", 31_536_000],
  ["month", 2_592_000],
  ["day", 86_400],
  ["hour", 3600],
  ["minute", 60],
] as const;

export function fromNow(time: string, now: number) {
  const seconds = (Date.parse(time) - now) / 1000;
  const unit = UNITS.find(([, size]) => Math.abs(seconds) >= size);
  if (unit) return relative.format(Math.round(seconds / unit[1]), unit[0]);
  return seconds > 2 ? "in under a minute" : "just now";
}

export function size(bytes: number) {
  const power = Math.min(4, Math.floor(Math.log10(Math.max(bytes, 1)) / 3));
  return `${(bytes / 1000 ** power).toFixed(power > 0 ? 1 : 0)} ${["B", "kB", "MB", "GB", "TB"][power]}`;
}

/** An id ends in its record's number. */
export const numberOf = (id: string) => parseInt(id.slice(-12), 16);

export const isActive = (status?: Status) => status === "queued" || status === "running" || status === "waiting";
export const isOpen = (status: Status) => isActive(status) || status === "parked";
