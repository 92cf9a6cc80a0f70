// What surrounds an input: its label, its hint, the compiler's complaint, and a way to take it out.
import { X } from "lucide-react";
import type { ReactNode } from "react";
import { IconButton } from "../../ui/Button";
import { type Control, Labelled } from "../../ui/Inputs";
import { Notice } from "../../ui/Page";
import { Prose } from "../../ui/Text";
import type { Slot } from "../yaml/Slot";
import { problemText, useProblems } from "./context";
import type { Shape } from "./shape";

export interface FieldProps {
  slot: Slot;
  shape: Shape;
  /** Its key in the schema. */
  name: string;
  label: string;
  isRequired?: boolean;
  remove?: () => void;
  /** Further controls beside the label. */
  tools?: ReactNode;
}

function Tools({ label, tools, remove }: FieldProps) {
  return (
    <span className="tools">
      {tools}
      {remove && <IconButton icon={X} label={`Remove ${label}`} onClick={remove} />}
    </span>
  );
}

export function Leaf({ children, ...props }: FieldProps & { children: (control: Control) => ReactNode }) {
  const [problem] = useProblems(props.slot, "within");
  // What has not been filled in yet is not a mistake worth red ink.
  const error = problem && props.slot.value ? problemText(problem) : undefined;
  return (
    <Labelled label={props.label} hint={props.shape.description} error={error} aside={<Tools {...props} />}>
      {children}
    </Labelled>
  );
}

export function Group({ children, ...props }: FieldProps & { children: ReactNode }) {
  const { slot, shape, label } = props;
  return (
    <div className="group" role="group" aria-label={label}>
      <div className="field-head">
        <strong>{label}</strong>
        <Tools {...props} />
      </div>
      {shape.description && (
        <p className="hint">
          <Prose text={shape.description} />
        </p>
      )}
      {typeof slot.value === "object" && <OwnProblems slot={slot} />}
      {children}
    </div>
  );
}

export function OwnProblems({ slot }: { slot: Slot }) {
  return useProblems(slot, "here").map((problem, at) => <Notice key={at} tone="warn" text={problemText(problem)} />);
}
