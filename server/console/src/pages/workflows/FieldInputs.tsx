// A form for typed fields: a workflow's parameters, or an event's payload.
import { asText, parseJson } from "../../api/json";
import type { Field } from "../../api/routes";
import { type Control, Input, Labelled, Select } from "../../ui/Inputs";

/** What was typed. A field that is left empty takes its default. */
export type Entries = Record<string, string | null>;
type Fields = Record<string, Field>;

const baseType = (field: Field) => field.type.split("|")[0]!.trim();
const takesNull = (field: Field) => /\|\s*null/.test(field.type);

export function recordOf(fields: Fields, entries: Entries): Record<string, unknown> {
  const given = Object.entries(fields).flatMap(([name, field]) => {
    const entry = entries[name];
    if (entry === undefined || entry === "") return [];
    if (entry === null || !["int", "float", "decimal", "bool", "json"].includes(baseType(field)))
      return [[name, entry]];
    try {
      return [[name, parseJson(entry)]];
    } catch {
      throw new Error(`\`${name}\` must be a value of the type ${field.type}`);
    }
  });
  return Object.fromEntries(given) as Record<string, unknown>;
}

interface FieldInputsProps {
  fields: Fields;
  kept?: Map<string, unknown>;
  entries: Entries;
  onChange: (entries: Entries) => void;
}

export function FieldInputs({ fields, kept, entries, onChange }: FieldInputsProps) {
  return Object.entries(fields).map(([name, field]) => {
    const set = (entry: string | null) => onChange({ ...entries, [name]: entry });
    const fallback = kept?.has(name) ? kept.get(name) : field.default;
    const unset = fallback === undefined ? "" : `${field.keep ? "Kept" : "Default"}: ${asText(fallback) || "empty"}`;
    const aside = (
      <>
        <span className="grow muted">{field.type}</span>
        {takesNull(field) && (
          <label className="row muted">
            <input
              type="checkbox"
              aria-label={`${name} is null`}
              checked={entries[name] === null}
              onChange={({ target }) => set(target.checked ? null : "")}
            />
            null
          </label>
        )}
      </>
    );
    return (
      <Labelled key={name} label={name} aside={aside} hint={[field.description, unset].filter(Boolean).join(" · ")}>
        {(control) => <FieldInput {...{ field, control, set }} entry={entries[name]} required={!unset} />}
      </Labelled>
    );
  });
}

interface FieldInputProps {
  field: Field;
  control: Control;
  entry?: string | null;
  required: boolean;
  set: (entry: string) => void;
}

const INPUTS: Record<string, { type: string; step?: string }> = {
  int: { type: "number" },
  float: { type: "number", step: "any" },
  decimal: { type: "number", step: "any" },
  date: { type: "date" },
  datetime: { type: "datetime-local", step: "1" },
};

function FieldInput({ field, control, entry, required, set }: FieldInputProps) {
  const type = baseType(field);
  const shared = { ...control, required, value: entry ?? "", disabled: entry === null };
  const choices = field.one_of.length > 0 ? field.one_of.map(asText) : type === "bool" && ["true", "false"];
  if (choices)
    return <Select {...shared} options={[["", required ? "Choose…" : "Not given"], ...choices]} onChange={set} />;
  if (type === "json") return <textarea {...shared} className="code" onChange={({ target }) => set(target.value)} />;
  return <Input {...shared} {...INPUTS[type]} onChange={set} />;
}
