// The form of what the address names, beside its file and its preview.
import { FileWarning, Plus, Workflow } from "lucide-react";
import { useState } from "react";
import { Navigate, useParams } from "react-router";
import type { Entries } from "../pages/workflows/FieldInputs";
import { DialogButton } from "../ui/Dialog";
import { Empty } from "../ui/Page";
import { MAIN_FILE } from "./draft/project";
import { useDraft } from "./draft/useDraft";
import { EditorPane } from "./editor/EditorPane";
import { EntryForm, SettingsForm } from "./EntryForm";
import { FocusContext } from "./form/context";
import { NewEntryDialog } from "./NewEntryDialog";
import { PreviewPane } from "./preview/PreviewPane";
import { SamplesContext } from "./preview/usePreview";
import { SECTIONS } from "./sections";
import type { Path } from "./yaml/data";

export function Workbench() {
  const { space, section: key = "", name = "" } = useParams();
  const { project } = useDraft();
  const [focus, setFocus] = useState<Path>();
  const [samples, setSamples] = useState<Entries>({});
  const section = SECTIONS.find((one) => one.key === key);
  const slot = section && project.find(key, name);
  // Its file stays in the editor while a slip of the hand there hides the entry.
  const [path, setPath] = useState(key === "file" ? name : (slot?.file ?? MAIN_FILE));
  if (slot && slot.file !== path) setPath(slot.file);
  const file = project.files.find((one) => one.path === path);
  const [first] = useState(project.names("workflows")[0]);

  if (!key && first) return <Navigate to={`/${space}/build/workflows/${encodeURIComponent(first)}`} replace />;

  function form() {
    if (file?.yaml?.document.errors.length) {
      return (
        <Empty icon={FileWarning} title="The file is not valid YAML">
          The form comes back once the text is corrected.
        </Empty>
      );
    }
    if (key === "settings") return <SettingsForm />;
    if (section && slot) return <EntryForm {...{ section, name, slot }} />;
    return (
      <Empty
        icon={Workflow}
        title={name ? `There is no ${section?.one ?? "file"} called ${name}` : "Build your first workflow"}
      >
        <p>A workflow is a list of steps: read a file, work on its rows, export or mail the result.</p>
        <DialogButton
          icon={Plus}
          look="primary"
          dialog={(close) => <NewEntryDialog section={SECTIONS[0]!} close={close} />}
        >
          Add a workflow
        </DialogButton>
      </Empty>
    );
  }
  return (
    <FocusContext value={{ focus, setFocus }}>
      <SamplesContext value={{ samples, setSamples }}>
        {(key !== "file" || !file) && <div className="form-pane">{form()}</div>}
        <div className="side-panes">
          {key === "workflows" && !slot?.field("tasks").value && <PreviewPane workflow={name} />}
          {file && <EditorPane file={file} entry={slot?.path ?? []} />}
        </div>
      </SamplesContext>
    </FocusContext>
  );
}
