// Keeps the draft on the server, so that it outlasts the tab.
import { useEffect, useRef, useState } from "react";
import type { Api } from "../../api/client";
import { useApi } from "../../api/hooks";
import type { Edit } from "../../api/routes";

const SAVE_AFTER_MS = 400;
const RETRY_AFTER_MS = 3000;

let queue: Promise<unknown> = Promise.resolve();

/** Calls on the draft take turns, so that an older save never lands after a newer one, or after publishing. */
export function inTurn<T>(call: () => Promise<T>) {
  const result = queue.then(call);
  queue = result.catch(() => undefined);
  return result;
}

const save = (api: Api, edits: Edit[]) =>
  inTurn<unknown>(() => (edits.length > 0 ? api.send("put", "draft", {}, { edits }) : api.send("delete", "draft", {})));

export function useSaving(edits: Edit[]) {
  const api = useApi();
  const [saved, setSaved] = useState(edits);
  const [error, setError] = useState<Error>();
  const unsaved = useRef<Edit[]>(undefined);

  useEffect(() => {
    unsaved.current = edits === saved ? undefined : edits;
    if (edits === saved) return;
    const attempt = async () => {
      await save(api, edits);
      setSaved(edits);
      setError(undefined);
    };
    const timer = setTimeout(() => void attempt().catch(setError), error ? RETRY_AFTER_MS : SAVE_AFTER_MS);
    return () => clearTimeout(timer);
  }, [api, edits, saved, error]);

  useEffect(() => {
    const warn = (event: Event) => unsaved.current?.length && event.preventDefault();
    addEventListener("beforeunload", warn);
    return () => {
      removeEventListener("beforeunload", warn);
      if (unsaved.current) void save(api, unsaved.current);
    };
  }, [api]);

  return { isSaved: edits === saved, error };
}
