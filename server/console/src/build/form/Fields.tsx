import { Plus } from "lucide-react";
import { useRef, useState } from "react";
import { flushSync } from "react-dom";
import type { Slot } from "../yaml/Slot";
import { useShapes } from "./context";
import { Field } from "./Field";
import { labelOf, prominentAt } from "./hints";
import type { ObjectShape } from "./shape";

interface FieldsProps {
  slot: Slot;
  shape: ObjectShape;
  /** Goes before the optional fields that can be added. */
  offer?: string;
}

/** An object's fields: those that it needs or has, and a chip for each of the others. */
export function Fields({ slot, shape: { fields, required, main }, offer }: FieldsProps) {
  const shapes = useShapes();
  const list = useRef<HTMLDivElement>(null);
  const [added, setAdded] = useState<string[]>([]);
  const slotOf = (key: string) => (main ? slot.fieldBeside(main, key) : slot.field(key));
  const fixed = [...required, ...prominentAt(slot.path), main];
  const keys = Object.keys(fields);
  // A field stays once it has been seen, so that it does not vanish while its text is being replaced.
  const fresh = keys.filter((key) => slotOf(key).value !== undefined && !added.includes(key));
  if (fresh.length > 0) setAdded([...added, ...fresh]);
  const isShown = (key: string) => fixed.includes(key) || added.includes(key);

  const add = (key: string) => {
    flushSync(() => setAdded([...added, key]));
    const field = list.current?.querySelector(`:scope > [data-key="${key}"]`);
    field?.querySelector<HTMLElement>("input, textarea, select:not(.tools *), button:not(.tools *)")?.focus();
  };
  const remove = (key: string) => {
    if (slotOf(key).value !== undefined) slotOf(key).clear();
    setAdded(added.filter((other) => other !== key));
  };
  const offered = keys.filter((key) => !isShown(key));
  return (
    <div className="fields" ref={list}>
      {keys.filter(isShown).map((key) => (
        <div key={key} data-key={key}>
          <Field
            slot={slotOf(key)}
            shape={shapes.of(fields[key]!)}
            name={key}
            label={labelOf(key)}
            isRequired={required.includes(key)}
            remove={fixed.includes(key) ? undefined : () => remove(key)}
          />
        </div>
      ))}
      {offered.length > 0 && (
        <div className="chips">
          {offer && <span className="muted">{offer}</span>}
          {offered.map((key) => (
            <button
              key={key}
              className="chip"
              aria-label={`Add ${labelOf(key)}`}
              title={shapes.of(fields[key]!).description}
              onClick={() => add(key)}
            >
              <Plus />
              {labelOf(key)}
            </button>
          ))}
        </div>
      )}
    </div>
  );
}
