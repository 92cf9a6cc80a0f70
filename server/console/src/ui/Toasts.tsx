import { CircleAlert, CircleCheck, X } from "lucide-react";
import { useSyncExternalStore } from "react";
import { IconButton } from "./Button";
import { Prose } from "./Text";

interface Toast {
  text: string;
  tone: "good" | "bad";
}

let shown: Toast | undefined;
let changed: (() => void) | undefined;

function show(next?: Toast) {
  shown = next;
  changed?.();
}

function subscribe(listener: () => void) {
  changed = listener;
  return () => (changed = undefined);
}

/** An error stays until it is dismissed or replaced. */
export function toast(text: string, tone: Toast["tone"] = "good") {
  const own = { text, tone };
  show(own);
  if (tone === "good") setTimeout(() => shown === own && show(), 4000);
}

export function Toasts() {
  const current = useSyncExternalStore(subscribe, () => shown);
  return (
    <div className="toasts" role="status">
      {current && (
        <div className={`toast ${current.tone}`}>
          {current.tone === "good" ? <CircleCheck /> : <CircleAlert />}
          <span className="grow">
            <Prose text={current.text} />
          </span>
          <IconButton icon={X} label="Dismiss" onClick={() => show()} />
        </div>
      )}
    </div>
  );
}
