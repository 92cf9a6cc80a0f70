// Small pieces of text. All of them show data as text, never as markup.
import { Fragment, useEffect, useState } from "react";
import { asText } from "../api/json";
import { fromNow, fullTime } from "./format";

/** A message from the server, which puts names in backticks. */
export function Prose({ text }: { text: string }) {
  return text
    .split(/`([^`\n]+)`/)
    .map((part, at) => (at % 2 ? <code key={at}>{part}</code> : <Fragment key={at}>{part}</Fragment>));
}

export function Time({ at }: { at?: string | null }) {
  const [, tick] = useState(0);
  useEffect(() => {
    const timer = setInterval(() => tick(Date.now()), 20_000);
    return () => clearInterval(timer);
  }, []);
  if (!at) return <span className="muted">–</span>;
  return (
    <time dateTime={at} title={fullTime(at)}>
      {fromNow(at, Date.now())}
    </time>
  );
}

export function Value({ of }: { of: unknown }) {
  if (of == null || of === "") return <i className="muted">{of === "" ? "empty" : "null"}</i>;
  return asText(of);
}

/** A record on one line. */
export function Pairs({ of }: { of: Record<string, unknown> }) {
  return Object.entries(of).map(([name, value]) => (
    <span className="pair" key={name}>
      <span className="muted">{name}</span> <Value of={value} />{" "}
    </span>
  ));
}
