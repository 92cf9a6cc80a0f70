// Draws any value of eddy.yaml from its shape.
import { Select, Switch } from "../../ui/Inputs";
import { CronPicker } from "../schedule/CronPicker";
import { ZoneSelect } from "../schedule/ZoneSelect";
import { StepList } from "../steps/StepList";
import { asString } from "../yaml/data";
import { EitherField, VariantField } from "./alternatives";
import { ListField, MapField } from "./collections";
import { type FieldProps, Group, Leaf } from "./frames";
import { isOnByDefault } from "./hints";
import { Fields } from "./Fields";
import { SettingField } from "./SettingField";
import { TextField } from "./TextField";

export function Field(props: FieldProps) {
  const { slot, shape, name, isRequired } = props;
  switch (shape.kind) {
    case "object":
      return (
        <Group {...props}>
          <Fields slot={slot} shape={shape} />
        </Group>
      );
    case "steps":
      return (
        <Group {...props}>
          <StepList slot={slot} />
        </Group>
      );
    case "list":
      return <ListField {...props} item={shape.item} />;
    case "map":
      return <MapField {...props} value={shape.value} />;
    case "either":
      return <EitherField {...props} scalar={shape.scalar} map={shape.map} />;
    case "variant":
      return <VariantField {...props} variants={shape.variants} />;
    case "switch":
      return <SwitchField {...props} usual={isOnByDefault(name) || shape.default === true} />;
    case "choice": {
      const unset = typeof shape.default === "string" ? `Default (${shape.default})` : "Default";
      const options = isRequired ? shape.options : [["", unset] as const, ...shape.options];
      // The types' own description only lists the options again.
      const described = shape.format === "type" ? { ...shape, description: undefined } : shape;
      return (
        <Leaf {...props} shape={described}>
          {(control) => (
            <Select
              {...control}
              options={options}
              value={asString(slot.value)}
              onChange={(to) => slot.set(to || undefined)}
            />
          )}
        </Leaf>
      );
    }
    case "text":
      if (shape.format === "setting") return <SettingField {...props} />;
      if (shape.format === "cron") return <CronPicker {...props} />;
      if (shape.format === "timezone") return <ZoneSelect {...props} />;
      return <TextField {...props} />;
  }
}

function SwitchField({ usual, ...props }: FieldProps & { usual: boolean }) {
  const { slot } = props;
  const isOn = slot.value ? asString(slot.value).toLowerCase() === "true" : usual;
  return (
    <div className="switched">
      <Leaf {...props}>
        {(control) => (
          <Switch {...control} checked={isOn} onChange={(to) => slot.set(to === usual ? undefined : String(to))} />
        )}
      </Leaf>
    </div>
  );
}
