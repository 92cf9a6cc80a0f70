import { Upload } from "lucide-react";
import { type ComponentProps, type ReactNode, useId, useRef } from "react";
import { Button } from "./Button";
import { Prose } from "./Text";

export interface Control {
  id: string;
  "aria-describedby"?: string;
  "aria-invalid"?: boolean;
}

interface LabelledProps {
  label: string;
  hint?: string | null;
  error?: string;
  /** Shown beside the label. */
  aside?: ReactNode;
  children: (control: Control) => ReactNode;
}

export function Labelled({ label, hint, error, aside, children }: LabelledProps) {
  const id = useId();
  const note = error ?? hint;
  return (
    <div className="field">
      <div className="field-head">
        <label htmlFor={id}>{label}</label>
        {aside}
      </div>
      {children({ id, "aria-describedby": note ? `${id}-note` : undefined, "aria-invalid": !!error })}
      {note && (
        <p id={`${id}-note`} className={error ? "hint toned bad" : "hint"}>
          <Prose text={note} />
        </p>
      )}
    </div>
  );
}

type Bound<Tag extends "input" | "select"> = Omit<ComponentProps<Tag>, "onChange" | "value" | "children"> & {
  value: string;
  onChange: (value: string) => void;
};

export function Input({ onChange, ...rest }: Bound<"input">) {
  return <input autoComplete="off" spellCheck={false} {...rest} onChange={({ target }) => onChange(target.value)} />;
}

export function TextField({ label, hint, ...input }: Bound<"input"> & Pick<LabelledProps, "label" | "hint">) {
  return <Labelled {...{ label, hint }}>{(control) => <Input {...control} {...input} />}</Labelled>;
}

/** A value, or a value and its label. */
export type Option = string | readonly [string, string];

export function Select({ options, onChange, ...rest }: Bound<"select"> & { options: readonly Option[] }) {
  const pairs = options.map((option) => (typeof option === "string" ? [option, option] : option));
  if (!pairs.some(([value]) => value === rest.value)) pairs.unshift([rest.value, rest.value]);
  return (
    <select {...rest} onChange={({ target }) => onChange(target.value)}>
      {pairs.map(([value, label]) => (
        <option key={value} value={value}>
          {label}
        </option>
      ))}
    </select>
  );
}

export function SelectField({
  label,
  hint,
  ...select
}: ComponentProps<typeof Select> & Pick<LabelledProps, "label" | "hint">) {
  return <Labelled {...{ label, hint }}>{(control) => <Select {...control} {...select} />}</Labelled>;
}

interface SwitchProps extends Omit<ComponentProps<"input">, "onChange"> {
  onChange: (isOn: boolean) => void;
}

export function Switch({ onChange, ...rest }: SwitchProps) {
  return <input type="checkbox" role="switch" {...rest} onChange={({ target }) => onChange(target.checked)} />;
}

export function UploadButton({ take, ...button }: ComponentProps<typeof Button> & { take: (file: File) => void }) {
  const input = useRef<HTMLInputElement>(null);
  return (
    <>
      <Button icon={Upload} {...button} onClick={() => input.current?.click()} />
      <input
        ref={input}
        type="file"
        hidden
        onChange={({ target }) => {
          const file = target.files?.[0];
          if (file) take(file);
          target.value = "";
        }}
      />
    </>
  );
}
