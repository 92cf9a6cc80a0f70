import { useGet } from "../../api/hooks";
import type { Run } from "../../api/routes";
import { Tabs } from "../../ui/Tabs";
import { Logs } from "./Logs";
import { Loop } from "./Loop";
import { Exports, Mails } from "./results";
import { hasFailedValues } from "./RunActions";
import { RunList } from "./RunList";
import { Timeline } from "./Timeline";
import { following } from "./following";

/** A tab is there only where the run has something to show in it. */
export function RunTabs({ run }: { run: Run }) {
  const { id, chain } = run;
  const led = { chain, parent: id };
  const mails = useGet("runs/{id}/mails", { id, limit: 1 }, following(run)).data?.total ?? 0;
  const files = useGet("runs/{id}/files", { id, limit: 1 }, following(run)).data?.total ?? 0;
  const children = useGet("runs", { ...led, limit: 1 }).data?.total ?? 0;
  const loops = run.steps.flatMap((step) => step.iterations ?? []);
  const values = run.progress?.total ?? loops.reduce((sum, loop) => sum + loop.total, 0);
  return (
    <Tabs
      label="Details"
      initial={hasFailedValues(run) ? "Loop" : undefined}
      tabs={[
        { title: "Timeline", content: <Timeline run={run} /> },
        values > 0 && { title: "Loop", count: values, content: <Loop run={run} /> },
        { title: "Logs", content: <Logs run={run} /> },
        mails > 0 && { title: "Mails", count: mails, content: <Mails run={run} /> },
        files > 0 && { title: "Files", count: files, content: <Exports run={run} /> },
        children > 0 && { title: "Led to", count: children, content: <RunList filter={led} limit={20} /> },
      ]}
    />
  );
}
