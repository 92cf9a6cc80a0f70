// Values that take one of several forms.
import { useState } from "react";
import { Select, SelectField } from "../../ui/Inputs";
import { isDataMap, keysOf } from "../yaml/data";
import { useShapes } from "./context";
import { Field } from "./Field";
import type { FieldProps } from "./frames";
import { labelOf } from "./hints";
import type { Schema } from "./shape";

/** `ColumnTest` reads as "Column test". */
function titleOf({ $ref = "" }: Schema) {
  const name = $ref.slice($ref.lastIndexOf("/") + 1);
  return labelOf(name.replace(/(?<=.)[A-Z]/g, "_$&").toLowerCase());
}

export function EitherField({ scalar, map, ...props }: FieldProps & { scalar: Schema; map: Schema }) {
  const { slot, shape, label } = props;
  const shapes = useShapes();
  const [wantsMap, setWantsMap] = useState(isDataMap(slot.value));
  const isMap = slot.value ? isDataMap(slot.value) : wantsMap;
  const choose = (form: string) => {
    setWantsMap(form === "map");
    slot.set(form === "map" ? {} : "");
  };
  const options = [
    ["scalar", titleOf(scalar)],
    ["map", titleOf(map)],
  ] as const;
  const tools = (
    <>
      <Select aria-label={`Form of ${label}`} value={isMap ? "map" : "scalar"} options={options} onChange={choose} />
      {props.tools}
    </>
  );
  const chosen = shapes.of(isMap ? map : scalar);
  return <Field {...props} shape={{ ...chosen, description: chosen.description ?? shape.description }} tools={tools} />;
}

/** A map with one key, which says what kind of thing it is. */
export function VariantField({ variants, slot }: FieldProps & { variants: Record<string, Schema> }) {
  const shapes = useShapes();
  const [kind = ""] = keysOf(slot.value);
  const schema = Object.hasOwn(variants, kind) && variants[kind];
  return (
    <div className="fields">
      <SelectField
        label="Kind"
        value={kind}
        options={Object.keys(variants).map((name) => [name, labelOf(name)])}
        onChange={(to) => slot.set({ [to]: {} })}
      />
      {schema && (
        <Field
          key={kind}
          slot={slot.field(kind).orElse({})}
          shape={shapes.of(schema)}
          name={kind}
          label={labelOf(kind)}
        />
      )}
    </div>
  );
}
