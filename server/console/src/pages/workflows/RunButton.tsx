import { Play } from "lucide-react";
import { useState } from "react";
import { useAction, useGet } from "../../api/hooks";
import type { Workflow } from "../../api/routes";
import { useCan } from "../../api/session";
import { DialogButton, FormDialog } from "../../ui/Dialog";
import { numberOf } from "../../ui/format";
import { TextField } from "../../ui/Inputs";
import { useGo } from "../../ui/links";
import { type Entries, FieldInputs, recordOf } from "./FieldInputs";

export function RunButton({ workflow, look }: { workflow: Workflow; look?: "primary" }) {
  if (!useCan("operator")) return null;
  return (
    <DialogButton
      icon={Play}
      look={look}
      aria-label={`Run ${workflow.name}`}
      dialog={(close) => <RunDialog {...{ workflow, close }} />}
    >
      Run
    </DialogButton>
  );
}

function RunDialog({ workflow: { name, params }, close }: { workflow: Workflow; close: () => void }) {
  const go = useGo();
  const [entries, setEntries] = useState<Entries>({});
  const [date, setDate] = useState("");
  const kept = useGet("params", {}).data?.items.filter(({ workflow }) => workflow === name) ?? [];
  const start = useAction(
    (api) => api.send("post", "workflows/{name}/runs", { name, date }, recordOf(params, entries)),
    { showsError: true, done: ({ id }) => go(`runs/${numberOf(id)}`) },
  );
  return (
    <FormDialog title={`Run ${name}`} verb="Start run" close={close} submit={() => start.mutate()} state={start}>
      <FieldInputs
        fields={params}
        kept={new Map(kept.map((param) => [param.name, param.value]))}
        entries={entries}
        onChange={setEntries}
      />
      <TextField
        label="Run date"
        type="date"
        hint="The day that the run is for. By default, today."
        value={date}
        onChange={setDate}
      />
    </FormDialog>
  );
}
