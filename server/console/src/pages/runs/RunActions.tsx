import { Ban, Play, RefreshCw, RotateCcw } from "lucide-react";
import { useAction } from "../../api/hooks";
import type { Run } from "../../api/routes";
import { useCan } from "../../api/session";
import { Button } from "../../ui/Button";
import { ConfirmButton } from "../../ui/Dialog";
import { isOpen, numberOf } from "../../ui/format";
import { useGo } from "../../ui/links";

export const hasFailedValues = (run: Run) => run.steps.some((step) => step.iterations?.failed);

export function RunActions({ run }: { run: Run }) {
  const { id, status, workflow: name, date, params } = run;
  const go = useGo();
  const cancel = useAction((api) => api.send("post", "runs/{id}/cancel", { id }));
  const retry = useAction((api) => api.send("post", "runs/{id}/retry", { id }));
  const resume = useAction((api) => api.send("post", "chains/{id}/resume", { id: run.chain }));
  const repeat = useAction((api) => api.send("post", "workflows/{name}/runs", { name, date }, params), {
    done: (started) => go(`runs/${numberOf(started.id)}`),
  });
  if (!useCan("operator")) return null;
  return (
    <>
      {isOpen(status) ? (
        <ConfirmButton
          icon={Ban}
          verb="Cancel run"
          warning="It stops where it is. What it has not committed is dropped; mail that was sent stays sent."
          act={() => cancel.mutate()}
        />
      ) : (
        <Button
          icon={RefreshCw}
          title="Starts a new run with the same parameters and date"
          isBusy={repeat.isPending}
          onClick={() => repeat.mutate()}
        >
          Run again
        </Button>
      )}
      {status === "failed" && (
        <Button
          icon={RotateCcw}
          look="primary"
          title="Carries on from the failure, and repeats nothing that succeeded"
          isBusy={retry.isPending}
          onClick={() => retry.mutate()}
        >
          {hasFailedValues(run) ? "Retry failed" : "Retry"}
        </Button>
      )}
      {status === "parked" && (
        <Button icon={Play} look="primary" isBusy={resume.isPending} onClick={() => resume.mutate()}>
          Resume chain
        </Button>
      )}
    </>
  );
}
