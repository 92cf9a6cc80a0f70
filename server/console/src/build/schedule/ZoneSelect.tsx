import { useGet } from "../../api/hooks";
import { Select } from "../../ui/Inputs";
import { type FieldProps, Leaf } from "../form/frames";
import { asString } from "../yaml/data";

export function ZoneSelect(props: FieldProps) {
  const zones = useGet("/api/v1/timezones", {}, { changes: "never" }).data?.items ?? [];
  const { slot } = props;
  return (
    <Leaf {...props} label="Time zone">
      {(control) => (
        <Select
          {...control}
          value={asString(slot.value)}
          options={[["", "Default"], ...zones]}
          onChange={(to) => slot.set(to || undefined)}
        />
      )}
    </Leaf>
  );
}
