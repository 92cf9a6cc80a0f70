import { FileCode } from "lucide-react";
import { RowLink } from "../ui/links";
import { Card } from "../ui/Page";
import { Tabs } from "../ui/Tabs";
import { useDraft } from "./draft/useDraft";
import { useShapes } from "./form/context";
import { Field } from "./form/Field";
import { Fields } from "./form/Fields";
import { OwnProblems } from "./form/frames";
import { type ObjectShape, without } from "./form/shape";
import { ScheduleForm } from "./schedule/ScheduleForm";
import { StepList } from "./steps/StepList";
import { asList, asString, keysOf } from "./yaml/data";
import type { Slot } from "./yaml/Slot";

export function WorkflowForm({ name, slot, shape }: { name: string; slot: Slot; shape: ObjectShape }) {
  const shapes = useShapes();
  const folder = asString(slot.field("tasks").value);
  const [steps, params] = [slot.field("steps").orElse([]), slot.field("params")];
  return (
    <Tabs
      label="Workflow"
      tabs={[
        folder
          ? { title: "Tasks", content: <TaskFiles folder={folder} /> }
          : {
              title: "Steps",
              count: asList(steps.value).length,
              content: <StepList slot={steps} />,
            },
        {
          title: "Parameters",
          count: keysOf(params.value).length,
          content: <Field slot={params} shape={shapes.of(shape.fields.params!)} name="params" label="Parameters" />,
        },
        { title: "Schedule", content: <ScheduleForm slot={slot.field("schedule")} workflow={name} /> },
        {
          title: "Settings",
          content: (
            <div className="fields">
              <Fields slot={slot} shape={without(shape, ["steps", "params", "schedule"])} />
              <OwnProblems slot={slot} />
            </div>
          ),
        },
      ]}
    />
  );
}

/** A task folder's files, which are edited as text. */
function TaskFiles({ folder }: { folder: string }) {
  const prefix = `${folder.replace(/^\.\/|\/$/g, "")}/`;
  const files = useDraft().project.files.filter(({ path }) => path.startsWith(prefix));
  return (
    <Card title={`Files in ${prefix}`}>
      <ul className="entries">
        {files.map(({ path }) => (
          <li key={path}>
            <FileCode className="muted" />
            <RowLink to={`build/file/${encodeURIComponent(path)}`} name={path.slice(prefix.length)} />
          </li>
        ))}
      </ul>
    </Card>
  );
}
