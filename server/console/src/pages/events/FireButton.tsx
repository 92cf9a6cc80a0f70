import { Zap } from "lucide-react";
import { useState } from "react";
import { useAction, useDefined } from "../../api/hooks";
import type { Reply } from "../../api/routes";
import { useCan } from "../../api/session";
import { DialogButton, FormDialog } from "../../ui/Dialog";
import { numberOf } from "../../ui/format";
import { SelectField } from "../../ui/Inputs";
import { useGo } from "../../ui/links";
import { type Entries, FieldInputs, recordOf } from "../workflows/FieldInputs";

type EventType = Reply<"get", "event-types">["items"][number];

export function FireButton({ preferred }: { preferred?: string }) {
  const types = useDefined("event-types", {}).data?.items.filter(({ source }) => !source) ?? [];
  const first = types.find(({ name }) => name === preferred) ?? types[0];
  if (!useCan("operator") || !first) return null;
  return (
    <DialogButton icon={Zap} look="primary" dialog={(close) => <FireDialog {...{ types, first, close }} />}>
      Fire an event
    </DialogButton>
  );
}

function FireDialog({ types, first, close }: { types: EventType[]; first: EventType; close: () => void }) {
  const go = useGo();
  const [{ name, description, fields }, setType] = useState(first);
  const [entries, setEntries] = useState<Entries>({});
  const fire = useAction((api) => api.send("post", "events/{event}", { event: name }, recordOf(fields, entries)), {
    showsError: true,
    done: ({ id }) => go(`events/${numberOf(id)}`),
  });
  const choose = (chosen: string) => {
    setType(types.find((type) => type.name === chosen) ?? first);
    setEntries({});
  };
  return (
    <FormDialog title="Fire an event" verb="Fire" close={close} submit={() => fire.mutate()} state={fire}>
      <SelectField
        label="Event"
        hint={description}
        value={name}
        options={types.map((type) => type.name)}
        onChange={choose}
      />
      <FieldInputs fields={fields} entries={entries} onChange={setEntries} />
    </FormDialog>
  );
}
