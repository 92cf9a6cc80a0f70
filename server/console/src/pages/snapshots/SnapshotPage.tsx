import { useParams } from "react-router";
import { useAction, useGet } from "../../api/hooks";
import type { Snapshot } from "../../api/routes";
import { useCan } from "../../api/session";
import { FormDialog } from "../../ui/Dialog";
import { useState } from "react";
import { count, plural } from "../../ui/format";
import { UploadButton } from "../../ui/Inputs";
import { useFilter } from "../../ui/links";
import { Card, Facts, Loaded, Page } from "../../ui/Page";
import { Tabs } from "../../ui/Tabs";
import { Time } from "../../ui/Text";
import { toast } from "../../ui/Toasts";
import { Batches } from "./Batches";
import { PassRates } from "./PassRates";
import { DownloadMenu, Rows } from "./Rows";
import { kindOf } from "./SnapshotsPage";

export function SnapshotPage() {
  const { name = "" } = useParams();
  const [[chain], [batch]] = [useFilter("chain"), useFilter("batch")];
  const query = useGet("snapshots/{name}", { name, chain, limit: 1 });
  const snapshot = query.data?.snapshot;
  return (
    <Page
      title={name}
      parent={["Snapshots", "snapshots"]}
      actions={
        snapshot && (
          <>
            <Import snapshot={snapshot} />
            {snapshot.rows > 0 && <DownloadMenu snapshot={snapshot} batch={Number(batch) || undefined} />}
          </>
        )
      }
    >
      <Loaded query={query}>
        {({ snapshot }) => (
          <>
            <Card>
              <Facts
                of={{
                  Kind: kindOf(snapshot),
                  Rows: count(snapshot.rows),
                  Columns: Object.keys(snapshot.columns).length,
                  Saved: <Time at={snapshot.saved_at} />,
                }}
              />
            </Card>
            {"pass_rate" in snapshot.columns && snapshot.rows > 0 && <PassRates snapshot={snapshot} />}
            <Card>
              <Tabs
                key={batch}
                label="Contents"
                tabs={[
                  { title: "Rows", content: <Rows snapshot={snapshot} /> },
                  { title: "Batches", count: snapshot.batches, content: <Batches snapshot={snapshot} /> },
                ]}
              />
            </Card>
          </>
        )}
      </Loaded>
    </Page>
  );
}

function Import({ snapshot: { name, kind, scope, rows } }: { snapshot: Snapshot }) {
  const [file, setFile] = useState<File>();
  const close = () => setFile(undefined);
  const upload = useAction(
    (api, body: File) => api.send("post", "snapshots/{name}/batches", { name, file: body.name }, body),
    {
      showsError: true,
      done: (saved) => {
        close();
        toast(`\`${name}\` now has ${plural(saved.rows, "row")}`);
      },
    },
  );
  const take = (chosen: File) => {
    upload.reset();
    setFile(chosen);
  };
  if (!useCan("admin") || !kind || scope === "chain") return null;
  return (
    <>
      <UploadButton take={take}>Upload</UploadButton>
      {file && (
        <FormDialog
          title={`Upload ${file.name}`}
          verb="Upload"
          close={close}
          submit={() => upload.mutate(file)}
          state={upload}
        >
          <p>
            {kind === "single" && rows > 0
              ? `Its rows replace the ${plural(rows, "row")} of ${name}.`
              : `Its rows become a new batch of ${name}.`}
          </p>
        </FormDialog>
      )}
    </>
  );
}
