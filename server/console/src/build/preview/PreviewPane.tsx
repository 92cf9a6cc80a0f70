import { Eye, LoaderCircle, RefreshCw, SlidersHorizontal, Table } from "lucide-react";
import { use, useState } from "react";
import { ApiError } from "../../api/client";
import type { Field, Preview } from "../../api/routes";
import { FieldInputs } from "../../pages/workflows/FieldInputs";
import { Button, IconButton } from "../../ui/Button";
import { DialogButton, FormDialog } from "../../ui/Dialog";
import { plural } from "../../ui/format";
import { Grid } from "../../ui/Grid";
import { Empty, Notice, Skeleton } from "../../ui/Page";
import { Tabs } from "../../ui/Tabs";
import { Prose } from "../../ui/Text";
import { useDraft } from "../draft/useDraft";
import { useFocus } from "../form/context";
import { MailPreview } from "./MailPreview";
import { paramsOf, positionsOf, SamplesContext, usePreview } from "./usePreview";

export function PreviewPane({ workflow }: { workflow: string }) {
  const { focus } = useFocus();
  const { project } = useDraft();
  const { samples } = use(SamplesContext);
  const fields = paramsOf(project.find("workflows", workflow)?.value);
  const missing = Object.keys(fields).filter(
    (name) => fields[name]?.default === undefined && !samples[name] && samples[name] !== null,
  );
  const step = focus && positionsOf(focus);
  const { query, isOnDemand, isBusy } = usePreview(workflow, missing.length > 0 ? undefined : focus);

  function content() {
    if (missing.length > 0)
      return (
        <Waiting
          title="The preview needs parameters"
          text={`Give \`${missing.join("`, `")}\` a value to try, under Parameters.`}
        />
      );
    if (query.error) {
      const problem = query.error instanceof ApiError ? query.error.refusal.problems?.[0] : undefined;
      return <Waiting title="No preview yet" text={problem?.message ?? query.error.message} />;
    }
    if (query.data) return <Result preview={query.data} />;
    if (isOnDemand && !isBusy) {
      return (
        <Empty icon={Eye} title="This preview waits until you ask">
          <p>It reads from a database or a web service.</p>
          <Button icon={RefreshCw} onClick={() => void query.refetch()}>
            Preview now
          </Button>
        </Empty>
      );
    }
    return <Skeleton />;
  }
  return (
    <section className={step ? "pane preview" : "pane idle"} aria-label="Preview">
      <header>
        <h2>Preview</h2>
        <span className="grow muted">
          {step ? `after step ${step.map((at) => at + 1).join(".")}` : "Open a step to see its table"}
          {isOnDemand && query.data && `, as of ${new Date(query.dataUpdatedAt).toLocaleTimeString()}`}
        </span>
        {Object.keys(fields).length > 0 && (
          <DialogButton
            icon={SlidersHorizontal}
            look="quiet"
            dialog={(close) => <SamplesDialog {...{ fields, close }} />}
          >
            Parameters
          </DialogButton>
        )}
        {isBusy ? (
          <span className="icon-button">
            <LoaderCircle className="spin" />
          </span>
        ) : (
          <IconButton
            icon={RefreshCw}
            label="Preview again"
            disabled={!step || missing.length > 0}
            onClick={() => void query.refetch()}
          />
        )}
      </header>
      {step && (
        <div className="pane-body" aria-busy={isBusy}>
          {content()}
        </div>
      )}
    </section>
  );
}

function Waiting({ title, text }: { title: string; text: string }) {
  return (
    <Empty icon={Eye} title={title}>
      <Prose text={text} />
    </Empty>
  );
}

function Result({ preview: { columns, rows, row_count, error, note, mails } }: { preview: Preview }) {
  if (error) {
    return (
      <div className="padded">
        <Notice tone="bad" text={error} />
      </div>
    );
  }
  const shown =
    rows.length < row_count ? `The first ${rows.length} of ${plural(row_count, "row")}` : plural(row_count, "row");
  const table =
    columns.length === 0 ? (
      <Empty icon={Table} title="There is no table here">
        {note}
      </Empty>
    ) : (
      <>
        <Grid label="Rows" columns={columns} rows={rows} />
        <p className="pane-note">{[shown, note?.replace(/(^|, )\d+ rows?$/, "")].filter(Boolean).join(" · ")}</p>
      </>
    );
  if (mails.length === 0) return table;
  return (
    <Tabs
      label="Preview"
      tabs={[
        { title: "Mail", content: <MailPreview mails={mails} /> },
        { title: "Table", content: table },
      ]}
    />
  );
}

function SamplesDialog({ fields, close }: { fields: Record<string, Field>; close: () => void }) {
  const { samples, setSamples } = use(SamplesContext);
  const [entries, setEntries] = useState(samples);
  const submit = () => {
    setSamples(entries);
    close();
  };
  return (
    <FormDialog title="Parameters for the preview" verb="Use these" {...{ submit, close }}>
      <FieldInputs fields={fields} entries={entries} onChange={setEntries} />
    </FormDialog>
  );
}
