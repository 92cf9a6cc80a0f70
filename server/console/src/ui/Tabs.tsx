import { type KeyboardEvent, type ReactNode, useId, useState } from "react";
import { count } from "./format";

interface Tab {
  title: string;
  count?: number;
  content: ReactNode;
}

/** Shows `initial`, or else the first tab, until the user picks one. */
export function Tabs({ label, tabs, initial }: { label: string; tabs: (Tab | false)[]; initial?: string }) {
  const id = useId();
  const [picked, pick] = useState<string>();
  const shown = tabs.filter((tab) => tab !== false);
  const current = Math.max(
    0,
    shown.findIndex(({ title }) => title === (picked ?? initial)),
  );
  const onKeyDown = (event: KeyboardEvent) => {
    const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (!step) return;
    const next = (current + step + shown.length) % shown.length;
    pick(shown[next]?.title);
    document.getElementById(`${id}-${next}`)?.focus();
  };
  return (
    <>
      <div className="tabs" role="tablist" aria-label={label} onKeyDown={onKeyDown}>
        {shown.map((tab, at) => (
          <button
            key={tab.title}
            id={`${id}-${at}`}
            role="tab"
            aria-selected={at === current}
            tabIndex={at === current ? 0 : -1}
            onClick={() => pick(tab.title)}
          >
            {tab.title} {!!tab.count && <span className="tally">{count(tab.count)}</span>}
          </button>
        ))}
      </div>
      <div key={shown[current]?.title} role="tabpanel" aria-labelledby={`${id}-${current}`}>
        {shown[current]?.content}
      </div>
    </>
  );
}
