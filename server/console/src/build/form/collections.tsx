// Lists and maps.
import { Plus, X } from "lucide-react";
import { useId, useState } from "react";
import { Button, IconButton } from "../../ui/Button";
import { type Control, Input } from "../../ui/Inputs";
import { toast } from "../../ui/Toasts";
import { useDraft } from "../draft/useDraft";
import { asList, keysOf } from "../yaml/data";
import { useScope, useShapes } from "./context";
import { Field } from "./Field";
import { type FieldProps, Group, Leaf } from "./frames";
import { suggestionsFor } from "./hints";
import { RenameButton } from "./NameDialog";
import type { Schema } from "./shape";
import { Suggestions, textOf } from "./TextField";

export function ListField({ item, ...props }: FieldProps & { item: Schema }) {
  const { slot, name, label } = props;
  const shapes = useShapes();
  const shape = { ...shapes.of(item), description: undefined };
  if (shape.kind === "text" && shape.format !== "sql") return <Tags {...props} />;
  const items = slot.items();
  return (
    <Group {...props}>
      {items.map((one, at) => (
        <Field
          key={`${at} of ${items.length}`}
          slot={one.orElse(shapes.blank(shape))}
          {...{ shape, name }}
          label={`${label} ${at + 1}`}
          isRequired
          remove={one.clear}
        />
      ))}
      <Button icon={Plus} aria-label={`Add to ${label}`} onClick={() => slot.insert(items.length, shapes.blank(shape))}>
        Add
      </Button>
    </Group>
  );
}

const MOST_OFFERED = 12;

function Tags(props: FieldProps) {
  const { slot, name } = props;
  const tags = asList(slot.value);
  const offered = suggestionsFor(name, useDraft().project, useScope()).filter((one) => !tags.includes(one));
  const add = (tag: string) => (tags.length > 0 ? slot.insert(tags.length, tag) : slot.set(tag));
  return (
    <Leaf {...props}>
      {(control) => (
        <>
          <div className="tags">
            {tags.map((tag, at) => (
              <span key={at} className="tag">
                {textOf(tag)}
                <IconButton icon={X} label={`Remove ${textOf(tag)}`} onClick={slot.items()[at]?.clear} />
              </span>
            ))}
            <Adder control={control} placeholder="Type, then Enter" {...{ offered, add }} />
          </div>
          {tags.length === 0 && offered.length > 0 && (
            <div className="chips">
              {offered.slice(0, MOST_OFFERED).map((one) => (
                <button key={one} className="chip" onClick={() => add(one)}>
                  {one}
                </button>
              ))}
            </div>
          )}
        </>
      )}
    </Leaf>
  );
}

interface AdderProps {
  control: Partial<Control> & { "aria-label"?: string };
  placeholder: string;
  offered: string[];
  add: (text: string) => void;
}

/** An input that gives up its text on Enter, or on losing the focus. */
function Adder({ control, placeholder, offered, add }: AdderProps) {
  const [text, setText] = useState("");
  const list = useId();
  const commit = () => {
    if (text.trim()) add(text.trim());
    setText("");
  };
  return (
    <>
      <Input
        {...control}
        placeholder={placeholder}
        list={offered.length > 0 ? list : undefined}
        value={text}
        onChange={setText}
        onBlur={commit}
        onKeyDown={({ key }) => key === "Enter" && commit()}
      />
      <Suggestions id={list} among={offered} />
    </>
  );
}

export function MapField({ value, ...props }: FieldProps & { value: Schema }) {
  const { slot, name, label } = props;
  const shapes = useShapes();
  const { columns } = useScope();
  const shape = { ...shapes.of(value), description: undefined };
  const keys = keysOf(slot.value);
  const add = (key: string) => {
    if (keys.includes(key)) toast(`\`${key}\` is there already`, "bad");
    else slot.field(key).set(shapes.blank(shape));
  };
  return (
    <Group {...props}>
      {keys.map((key) => {
        const entry = slot.field(key);
        return (
          <Field
            key={key}
            slot={entry.orElse(shapes.blank(shape))}
            shape={shape}
            name={shape.format === "setting" ? key : ""}
            label={key}
            isRequired
            remove={entry.clear}
            tools={<RenameButton name={key} taken={keys} rename={(to) => entry.rename(to)} />}
          />
        );
      })}
      <div className="adder">
        <Plus />
        <Adder
          control={{ "aria-label": `Add to ${label}` }}
          placeholder="Type a new name, then Enter"
          offered={name === "columns" || name === "derive" ? columns : []}
          add={add}
        />
      </div>
    </Group>
  );
}
