import { useGo } from "../ui/links";
import { useDraft } from "./draft/useDraft";
import { useShapes } from "./form/context";
import { NameDialog } from "./form/NameDialog";
import type { Section } from "./sections";

export function NewEntryDialog({
  section: { key, one },
  close,
  added,
}: {
  section: Section;
  close: () => void;
  added?: () => void;
}) {
  const { project } = useDraft();
  const shapes = useShapes();
  const go = useGo();
  const shape = shapes.entryOf(key);
  const add = (name: string) => {
    project
      .root()
      .field(key)
      .field(name)
      .set(key === "workflows" ? { steps: [] } : shapes.blank(shape));
    go(`build/${key}/${name}`);
    added?.();
  };
  return (
    <NameDialog
      title={`New ${one}`}
      verb="Add"
      hint={shape.description}
      taken={project.names(key)}
      isStrict
      done={add}
      close={close}
    />
  );
}
