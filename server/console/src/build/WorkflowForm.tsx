import { Tabs } from "../ui/Tabs";
import { useShapes } from "./form/context";
import { Field } from "./form/Field";
import { Fields } from "./form/Fields";
import { OwnProblems } from "./form/frames";
import { type ObjectShape, without } from "./form/shape";
import { ScheduleForm } from "./schedule/ScheduleForm";
import { StepList } from "./steps/StepList";
import { asList, keysOf } from "./yaml/data";
import type { Slot } from "./yaml/Slot";

export function WorkflowForm({ name, slot, shape }: { name: string; slot: Slot; shape: ObjectShape }) {
  const shapes = useShapes();
  const [steps, params] = [slot.field("steps").orElse([]), slot.field("params")];
  return (
    <Tabs
      label="Workflow"
      tabs={[
        !slot.field("tasks").value && {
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
