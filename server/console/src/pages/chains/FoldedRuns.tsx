import { Activity, ChevronRight } from "lucide-react";
import { useState } from "react";
import type { ChainReport, Counts } from "../../api/routes";
import { count } from "../../ui/format";
import { Switch } from "../../ui/Inputs";
import { Card, Empty } from "../../ui/Page";
import { CountsBar, StatusIcon, totalOf } from "../../ui/Status";
import { RunList } from "../runs/RunList";
import { statusOf } from "./ChainDiagram";

/** One line for each workflow, which unfolds into its runs. */
export function FoldedRuns({ chain }: { chain: ChainReport }) {
  const [wantsFailed, setWantsFailed] = useState(false);
  const onlyFailed = wantsFailed && !!chain.runs.failed;
  const groups = Object.entries(chain.workflows).filter(([, counts]) => !onlyFailed || counts.failed);
  const filter = !!chain.runs.failed && (
    <label className="row">
      Failed only
      <Switch checked={onlyFailed} onChange={setWantsFailed} />
    </label>
  );
  return (
    <Card title="Runs" actions={filter}>
      {groups.map(([workflow, counts]) => (
        <Fold key={workflow} {...{ workflow, counts, onlyFailed }} chain={chain.chain} isAlone={groups.length === 1} />
      ))}
      {groups.length === 0 && <Empty icon={Activity} title="No automation started a run" />}
    </Card>
  );
}

interface FoldProps {
  chain: string;
  workflow: string;
  counts: Counts;
  onlyFailed: boolean;
  isAlone: boolean;
}

function Fold({ chain, workflow, counts, onlyFailed, isAlone }: FoldProps) {
  const [picked, pick] = useState<boolean>();
  const isOpen = picked ?? isAlone;
  return (
    <div className="fold">
      <button aria-expanded={isOpen} onClick={() => pick(!isOpen)}>
        <ChevronRight className="chevron" />
        <StatusIcon status={statusOf(counts)} />
        <span className="grow">
          <strong>{workflow}</strong> <span className="tally">× {count(totalOf(counts))}</span>
        </span>
        <CountsBar counts={counts} />
      </button>
      {isOpen && <RunList filter={{ chain, workflow, status: onlyFailed ? "failed" : undefined }} limit={10} />}
    </div>
  );
}
