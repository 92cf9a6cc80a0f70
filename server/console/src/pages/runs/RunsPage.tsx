import { useDefined } from "../../api/hooks";
import type { Status } from "../../api/routes";
import { useFilter } from "../../ui/links";
import { Card, Page } from "../../ui/Page";
import { ChainFilter, Filter, StatusFilter } from "./filters";
import { RunList } from "./RunList";

export function RunsPage() {
  const [[workflow], [status], [chain]] = [useFilter("workflow"), useFilter<Status>("status"), useFilter("chain")];
  const names = useDefined("workflows", {}).data?.items.map(({ name }) => name) ?? [];
  return (
    <Page title="Runs">
      <Card
        actions={
          <>
            <Filter name="workflow" label="Workflow" all="All workflows" options={names} />
            <StatusFilter />
            <ChainFilter />
          </>
        }
      >
        <RunList filter={{ workflow, status, chain }} />
      </Card>
    </Page>
  );
}
