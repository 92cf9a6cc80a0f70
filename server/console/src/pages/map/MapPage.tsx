import { Network } from "lucide-react";
import { useState } from "react";
import { useDefined } from "../../api/hooks";
import { Diagram } from "../../graph/Diagram";
import { around, arrowsAmong, projectBox } from "../../graph/project";
import { Switch } from "../../ui/Inputs";
import { useFilter } from "../../ui/links";
import { Card, Empty, Loaded, Page } from "../../ui/Page";
import { Filter } from "../runs/filters";

/** From a workflow, through an event and an automation, to the next workflow. */
const REACH = 3;

export function MapPage() {
  const query = useDefined("graph", {});
  const [centre] = useFilter("around");
  const [showsSnapshots, setShowsSnapshots] = useState(true);
  const places = query.data?.nodes.map(({ id, kind, name }) => [id, `Around ${kind} ${name}`] as const) ?? [];
  const controls = places.length > 0 && (
    <>
      <Filter name="around" label="Part of the project" all="The whole project" options={places} />
      <span className="grow" />
      <label className="row">
        Snapshots
        <Switch checked={showsSnapshots} onChange={setShowsSnapshots} />
      </label>
    </>
  );
  return (
    <Page title="Map" lead="Solid arrows lead from cause to effect. Dashed ones save and load data.">
      <Card actions={controls}>
        <Loaded query={query}>
          {(graph) => {
            const nodes = centre ? around(graph, centre, REACH) : graph.nodes;
            const boxes = nodes.filter(({ kind }) => showsSnapshots || kind !== "snapshot").map(projectBox);
            if (boxes.length === 0) {
              return (
                <Empty icon={Network} title="Nothing to draw yet">
                  Workflows, events, automations and snapshots appear here, with what connects them.
                </Empty>
              );
            }
            return (
              <Diagram
                label="Map"
                boxes={boxes}
                arrows={arrowsAmong(boxes, graph)}
                height={Math.max(420, innerHeight - 200)}
              />
            );
          }}
        </Loaded>
      </Card>
    </Page>
  );
}
