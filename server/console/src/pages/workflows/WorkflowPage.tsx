import { useParams } from "react-router";
import { useDefined } from "../../api/hooks";
import { Diagram } from "../../graph/Diagram";
import { stepDiagram } from "../../graph/steps";
import { SpaceLink } from "../../ui/links";
import { Card, Facts, Loaded, Page } from "../../ui/Page";
import { RunList } from "../runs/RunList";
import { BuildLink } from "./BuildLink";
import { ParamsCard } from "./ParamsCard";
import { RunButton } from "./RunButton";
import { ScheduleCard } from "./ScheduleCard";

export function WorkflowPage() {
  const { name = "" } = useParams();
  const query = useDefined("workflows/{name}", { name });
  const edges = useDefined("graph", {}).data?.edges ?? [];
  const automations = edges
    .filter(({ to, kind }) => kind === "starts" && to === `workflow:${name}`)
    .map(({ from }) => from.replace("automation:", ""));
  return (
    <Page
      title={name}
      parent={["Workflows", "workflows"]}
      badge={query.data?.published === false && <span className="badge plain">Draft</span>}
      lead={query.data?.description}
      actions={
        query.data && (
          <>
            <BuildLink to={`workflows/${name}`}>Edit</BuildLink>
            <RunButton workflow={query.data} look="primary" />
          </>
        )
      }
    >
      <Loaded query={query}>
        {(workflow) => (
          <>
            <Card>
              <Facts
                of={{
                  Owner: workflow.owner,
                  "Defined in": workflow.file,
                  "Started by": automations.join(", ") || undefined,
                  "Needs a worker with": workflow.labels.join(", ") || undefined,
                  "Around it": <SpaceLink to={`map?around=workflow:${name}`}>Show on the map</SpaceLink>,
                }}
              />
              <Diagram label="Steps" {...stepDiagram(workflow.outline)} />
            </Card>
            <div className="columns">
              <ParamsCard workflow={workflow} />
              <ScheduleCard workflow={workflow} />
            </div>
            <Card title="Runs">
              <RunList filter={{ workflow: name }} limit={10} />
            </Card>
          </>
        )}
      </Loaded>
    </Page>
  );
}
