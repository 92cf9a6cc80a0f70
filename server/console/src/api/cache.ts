import { MutationCache, QueryCache, QueryClient } from "@tanstack/react-query";
import { hasStatus } from "./client";

export const SESSION = ["session"];

function noteSignOut(error: Error) {
  if (hasStatus(error, 401)) cache.setQueryData(SESSION, null);
}

export const cache: QueryClient = new QueryClient({
  queryCache: new QueryCache({ onError: noteSignOut }),
  mutationCache: new MutationCache({ onError: noteSignOut }),
  // A server on loopback can be reached while the browser is offline.
  defaultOptions: { queries: { retry: false, networkMode: "always" }, mutations: { networkMode: "always" } },
});

/** What makes a reply out of date: any run, only new definitions, or nothing that is not in its key. */
export type Changes = "with runs" | "with definitions" | "never";

/** Reads again what is on the page and may have changed in one of these ways. */
export function refresh(...ways: Changes[]) {
  return cache.invalidateQueries({ predicate: ({ meta }) => ways.includes(meta?.changes as Changes) });
}
