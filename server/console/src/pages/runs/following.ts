import type { Run } from "../../api/routes";

/** Reads a part of a run each second while it runs, and once more when it has changed; other runs do not matter. */
export const following = ({ status, finished_at, steps }: Run) => ({
  changes: "never" as const,
  version: [status, finished_at, steps.length],
  poll: () => status === "running" && 1000,
});
