// A value that is written in place, or comes from the environment or a file. A secret goes to a file, and never back.
import { KeyRound } from "lucide-react";
import { useState } from "react";
import { useAction } from "../../api/hooks";
import { DialogButton, FormDialog } from "../../ui/Dialog";
import { Select, TextField as PlainField } from "../../ui/Inputs";
import { asMap, asString } from "../yaml/data";
import type { Slot } from "../yaml/Slot";
import { type FieldProps, Leaf } from "./frames";
import { isCredential } from "./hints";
import { TextField } from "./TextField";

const SOURCES = {
  env: "The name of an environment variable of the server.",
  file: "The path of a file that holds it.",
};

export function SettingField(props: FieldProps) {
  const { slot, shape, name, label } = props;
  const isSecret = shape.writeOnly ?? isCredential(name);
  const { env, file, default: fallback } = asMap(slot.value);
  const isStored = asString(file).startsWith(".secrets/");
  const source = env !== undefined ? "env" : file !== undefined && !(isSecret && isStored) ? "file" : undefined;
  const options = [
    ["", isSecret ? "Secret" : "Value"],
    ["env", "From the environment"],
    ["file", "From a file"],
  ] as const;
  const tools = (
    <>
      <Select
        aria-label={`Source of ${label}`}
        value={source ?? ""}
        options={options}
        onChange={(to) => slot.set(to ? { [to]: "" } : undefined)}
      />
      {props.tools}
    </>
  );
  if (source) {
    const description = SOURCES[source] + (fallback && !isSecret ? ` By default, \`${asString(fallback)}\`.` : "");
    const text = { kind: "text", isNumber: false, takesAny: false, description } as const;
    return <TextField {...props} name="" slot={slot.field(source).orElse("")} shape={text} tools={tools} />;
  }
  if (!isSecret) return <TextField {...props} tools={tools} />;
  return (
    <Leaf
      {...props}
      shape={{ ...shape, description: "It stays on the server, and is never shown again." }}
      tools={tools}
    >
      {(control) => (
        <div className="row nowrap">
          <input
            {...control}
            className="grow"
            readOnly
            value={slot.value ? "••••••••••••" : ""}
            placeholder="Not set"
          />
          <DialogButton
            icon={KeyRound}
            aria-label={`Set ${label}`}
            dialog={(close) => <SecretDialog {...{ slot, label, close }} />}
          >
            {slot.value ? "Replace" : "Set"}
          </DialogButton>
        </div>
      )}
    </Leaf>
  );
}

function SecretDialog({ slot, label, close }: { slot: Slot; label: string; close: () => void }) {
  const [value, setValue] = useState("");
  const store = useAction(
    (api) => {
      // A new name each time leaves what is published on the old secret.
      const place = [slot.path[1], slot.path.at(-1)]
        .join("-")
        .replace(/[^\w-]/g, "_")
        .slice(-48);
      return api.send("put", "secrets/{name}", { name: `${place}-${Date.now().toString(36)}` }, { value });
    },
    {
      showsError: true,
      done: ({ file }) => {
        close();
        slot.set({ file });
      },
    },
  );
  return (
    <FormDialog title={`Set ${label}`} verb="Save" close={close} submit={() => store.mutate()} state={store}>
      <PlainField
        label="Secret"
        type="password"
        autoComplete="new-password"
        required
        value={value}
        onChange={setValue}
      />
    </FormDialog>
  );
}
