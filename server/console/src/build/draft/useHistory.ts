import { useState } from "react";

/** Changes that follow each other this closely, as typing does, are undone together. */
const PAUSE_MS = 700;
const DEPTH = 200;

export function useHistory<T>(initial: T) {
  const fresh = (value: T) => ({ past: [] as T[], value, future: [] as T[], at: 0 });
  const [{ past, value, future, at }, setState] = useState(() => fresh(initial));
  return {
    value,
    set(this: void, next: T) {
      const now = Date.now();
      setState({ past: now - at < PAUSE_MS ? past : [...past.slice(-DEPTH), value], value: next, future: [], at: now });
    },
    reset: (next: T) => setState(fresh(next)),
    undo:
      past.length > 0
        ? () => setState({ past: past.slice(0, -1), value: past.at(-1)!, future: [value, ...future], at: 0 })
        : undefined,
    redo:
      future.length > 0
        ? () => setState({ past: [...past, value], value: future[0]!, future: future.slice(1), at: 0 })
        : undefined,
  };
}
