import { Ban, Play } from "lucide-react";
import { useParams } from "react-router";
import { useAction, useDefined, useGet } from "../../api/hooks";
import type { ChainReport } from "../../api/routes";
import { useCan } from "../../api/session";
import { Button } from "../../ui/Button";
import { ConfirmButton } from "../../ui/Dialog";
import { duration, isOpen, numberOf, plural } from "../../ui/format";
import { SpaceLink } from "../../ui/links";
import { Card, Facts, Loaded, Notice, Page } from "../../ui/Page";
import { CountsBar, StatusBadge } from "../../ui/Status";
import { ChainDiagram } from "./ChainDiagram";
import { FoldedRuns } from "./FoldedRuns";

export function ChainPage() {
  const { id = "" } = useParams();
  const query = useGet("chains/{id}", { id });
  const graph = useDefined("graph", {});
  const chain = query.data;
  return (
    <Page
      title={chain ? `${chain.name}, chain #${chain.number}` : `Chain ${id}`}
      parent={["Chains", "chains"]}
      badge={chain && <StatusBadge status={chain.status} />}
      actions={chain && <ChainActions chain={chain} />}
    >
      <Loaded query={query}>
        {(chain) => (
          <>
            {chain.parked && <Notice tone="warn" text={chain.parked} />}
            {chain.failures?.slice(0, 3).map(({ run, workflow, error }) => (
              <Notice key={run} tone="bad" text={`\`${workflow}\` failed: ${error}`}>
                <SpaceLink to={`runs/${numberOf(run)}`}>Open run #{numberOf(run)}</SpaceLink>
              </Notice>
            ))}
            <Card>
              <Facts
                of={{
                  Runs: <CountsBar counts={chain.runs} />,
                  Events: <SpaceLink to={`events?chain=${chain.number}`}>{plural(chain.events, "event")}</SpaceLink>,
                  Took: duration(chain.seconds * 1000),
                  "Going round": chain.cycle?.join(" → "),
                }}
              />
              <Loaded query={graph}>{(graph) => <ChainDiagram {...{ chain, graph }} />}</Loaded>
            </Card>
            <FoldedRuns chain={chain} />
          </>
        )}
      </Loaded>
    </Page>
  );
}

function ChainActions({ chain: { chain: id, status } }: { chain: ChainReport }) {
  const cancel = useAction((api) => api.send("post", "chains/{id}/cancel", { id }));
  const resume = useAction((api) => api.send("post", "chains/{id}/resume", { id }));
  if (!useCan("operator") || !isOpen(status)) return null;
  return (
    <>
      <ConfirmButton
        icon={Ban}
        verb="Cancel chain"
        warning="Its open runs are cancelled, and it starts no more. What its runs have committed stays."
        act={() => cancel.mutate()}
      />
      {status === "parked" && (
        <Button icon={Play} look="primary" isBusy={resume.isPending} onClick={() => resume.mutate()}>
          Resume
        </Button>
      )}
    </>
  );
}
