import { CircleAlert } from "lucide-react";
import type { ComponentProps, ReactNode } from "react";
import { actionIcon } from "../../ui/icons";
import { toneOf, useFocus, useProblems, useShapes } from "../form/context";
import { Field } from "../form/Field";
import { Fields } from "../form/Fields";
import { OwnProblems } from "../form/frames";
import { labelOf } from "../form/hints";
import { type Shape, without } from "../form/shape";
import { textOf } from "../form/TextField";
import { asMap, asString, type Data, isDataMap, keysOf, startsWith } from "../yaml/data";
import type { Slot } from "../yaml/Slot";
import { useActions } from "./actions";
import { StepList } from "./StepList";
import { StepScope } from "./StepScope";

function summaryOf(value?: Data) {
  if (!isDataMap(value)) return textOf(value);
  const fields = Object.entries(value).filter(([key]) => key !== "steps");
  return fields
    .map(([key, field]) => `${key}: ${isDataMap(field) ? keysOf(field).join(", ") : textOf(field)}`)
    .join(" · ");
}

interface StepCardProps {
  slot: Slot;
  /** Makes its head draggable. */
  handle: ComponentProps<"div">;
  /** The buttons in its head. */
  children: ReactNode;
}

export function StepCard({ slot, handle, children }: StepCardProps) {
  const { actions, options } = useActions();
  const { focus, setFocus } = useFocus();
  const shapes = useShapes();
  const step = asMap(slot.value);
  const action = keysOf(step).find((key) => actions.has(key)) ?? "";
  const shape = actions.get(action);
  const hasBody = shape?.kind === "object" && !!shape.fields.steps && shapes.of(shape.fields.steps).kind === "steps";
  const own = slot.field(action).orElse(shape ? shapes.blank(shape) : "");
  const body = own.field("steps").orElse([]);
  const isOpen = !!focus && startsWith(focus, slot.path) && !startsWith(focus, body.path);
  const problems = useProblems(slot, "within").filter(({ path }) => !startsWith(path, body.path));
  const Icon = actionIcon(action);
  const title = labelOf(action) || "Unknown action";
  return (
    <div
      className={isOpen ? "step open" : "step"}
      role="group"
      aria-label={`Step ${Number(slot.path.at(-1)) + 1}: ${title}`}
    >
      <div className="step-head" {...handle}>
        <button className="step-title" aria-expanded={isOpen} onClick={() => setFocus(isOpen ? undefined : slot.path)}>
          <span className="glyph">
            <Icon />
          </span>
          <span className="grow">
            <strong>{title}</strong> {step.id && <span className="tally">{asString(step.id)}</span>}{" "}
            {step.if && <span className="tally">if</span>}
            {problems.length > 0 && (
              <CircleAlert className={`toned ${toneOf(problems)}`} role="img" aria-label="Has a problem" />
            )}
            <small>{asString(step.description) || summaryOf(shape ? step[action] : step) || "Not set up yet"}</small>
          </span>
        </button>
        <span className="tools">{children}</span>
      </div>
      {isOpen && (
        <StepScope path={slot.path} isPerRow={asMap(own.value).each === "row" && !hasBody}>
          <div className="step-form" key={action}>
            {shape && <ActionFields slot={own} {...{ action, shape }} />}
            <OwnProblems slot={slot} />
            <hr />
            <Fields slot={slot} shape={options} offer="For any step" />
          </div>
        </StepScope>
      )}
      {hasBody && (
        <div className="step-body">
          <StepList slot={body} addLabel="Add a step inside" />
        </div>
      )}
    </div>
  );
}

function ActionFields({ slot, action, shape }: { slot: Slot; action: string; shape: Shape }) {
  if (shape.kind !== "object") return <Field {...{ slot, shape }} name={action} label={labelOf(action)} isRequired />;
  return (
    <>
      <Fields slot={slot} shape={without(shape, ["steps"])} />
      {keysOf(slot.value).length > 0 && <OwnProblems slot={slot} />}
    </>
  );
}
