import { Redo2, Rocket, Undo2 } from "lucide-react";
import { IconButton } from "../../ui/Button";
import { ConfirmButton, DialogButton } from "../../ui/Dialog";
import { PublishDialog } from "./PublishDialog";
import { useDraft } from "./useDraft";

export function DraftBar() {
  const { edits, saving, undo, redo, discard } = useDraft();
  const isEmpty = edits.length === 0;
  const state = saving.error ? "Draft not saved" : saving.isSaved ? "Draft saved" : "Saving…";
  return (
    <header className="draft-bar">
      <h1>Build</h1>
      <span className={`badge ${isEmpty ? "good" : saving.error ? "bad" : "warn"}`} title={saving.error?.message}>
        {isEmpty ? "All published" : state}
      </span>
      <span className="grow" />
      <div className="row">
        <IconButton icon={Undo2} label="Undo" disabled={!undo} onClick={undo} />
        <IconButton icon={Redo2} label="Redo" disabled={!redo} onClick={redo} />
        <ConfirmButton
          verb="Discard"
          disabled={isEmpty}
          warning="All that you have changed since you last published is dropped."
          act={discard}
        />
        <DialogButton
          icon={Rocket}
          look="primary"
          disabled={isEmpty}
          dialog={(close) => <PublishDialog close={close} />}
        >
          Publish
        </DialogButton>
      </div>
    </header>
  );
}
