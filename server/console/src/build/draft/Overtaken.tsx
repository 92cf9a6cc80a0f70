import { Button } from "../../ui/Button";
import { ConfirmButton } from "../../ui/Dialog";
import { Notice } from "../../ui/Page";
import { useDraft } from "./useDraft";

/** The ways on, for each edited file that has meanwhile changed on disk. None of them overwrites it. */
export function Overtaken() {
  return useDraft().overtaken.map(({ edit: { path }, combine, drop }) => (
    <div key={path} className="banner">
      <Notice
        tone="warn"
        text={`\`${path}\` has changed on disk since this draft began. ${combine ? "The two sets of changes touch different lines." : "Copy what you want to keep from the editor, then take the version on disk."}`}
      >
        {combine && <Button onClick={combine}>Keep both</Button>}
        <ConfirmButton verb="Take the version on disk" warning={`Your draft of ${path} is dropped.`} act={drop} />
      </Notice>
    </div>
  ));
}
