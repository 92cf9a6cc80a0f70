import { KeyRound, Plus, Trash2 } from "lucide-react";
import { useState } from "react";
import { useAction, useDefined } from "../../api/hooks";
import type { Role } from "../../api/routes";
import { ROLES } from "../../api/session";
import { ConfirmButton, Dialog, DialogButton, FormDialog } from "../../ui/Dialog";
import { SelectField, TextField } from "../../ui/Inputs";
import { Card, Empty, Loaded } from "../../ui/Page";
import { Table } from "../../ui/Table";

export function Tokens() {
  const revoke = useAction((api, name: string) => api.send("delete", "tokens/{name}", { name }));
  const add = (
    <DialogButton icon={Plus} dialog={(close) => <TokenDialog close={close} />}>
      Make a token
    </DialogButton>
  );
  const empty = (
    <Empty icon={KeyRound} title="No tokens yet">
      A token lets a script or another system call the API.
    </Empty>
  );
  return (
    <Card title="Tokens" actions={add}>
      <Loaded query={useDefined("tokens", {})}>
        {({ items }) => (
          <Table
            label="Tokens"
            rows={items}
            rowKey={({ name }) => name}
            empty={empty}
            columns={[
              { title: "Name", className: "fill", cell: ({ name }) => <strong>{name}</strong> },
              { title: "Role", cell: ({ role, space }) => (space ? `${role} of ${space}` : role) },
              {
                title: "Actions",
                className: "actions",
                cell: ({ name }) => (
                  <ConfirmButton
                    icon={Trash2}
                    look="quiet"
                    verb="Revoke"
                    aria-label={`Revoke ${name}`}
                    warning={`Whatever uses the token ${name} is refused from now on.`}
                    act={() => revoke.mutate(name)}
                  >
                    {""}
                  </ConfirmButton>
                ),
              },
            ]}
          />
        )}
      </Loaded>
    </Card>
  );
}

function TokenDialog({ close }: { close: () => void }) {
  const [name, setName] = useState("");
  const [role, setRole] = useState<Role>("operator");
  const make = useAction((api) => api.send("post", "tokens", {}, { name, role, space: api.space }), {
    showsError: true,
  });
  if (make.data) {
    return (
      <Dialog title={`The token ${name}`} close={close}>
        <div className="dialog-body">
          <TextField
            label="Token"
            hint="Copy it now. It is not shown again."
            readOnly
            value={make.data.token ?? ""}
            onChange={() => undefined}
            onFocus={({ target }) => target.select()}
          />
        </div>
      </Dialog>
    );
  }
  return (
    <FormDialog title="Make a token" verb="Make token" close={close} submit={() => make.mutate()} state={make}>
      <TextField label="Name" required value={name} onChange={setName} />
      <SelectField
        label="Role"
        hint="It is good for this space only."
        value={role}
        options={ROLES}
        onChange={(next) => setRole(next as Role)}
      />
    </FormDialog>
  );
}
