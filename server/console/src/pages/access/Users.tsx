import { Pencil, Plus, Trash2, UserRound } from "lucide-react";
import { useState } from "react";
import { useAction, useDefined } from "../../api/hooks";
import type { Role } from "../../api/routes";
import { ROLES } from "../../api/session";
import { ConfirmButton, DialogButton, FormDialog } from "../../ui/Dialog";
import { SelectField, TextField } from "../../ui/Inputs";
import { Card, Empty, Loaded } from "../../ui/Page";
import { Table } from "../../ui/Table";

export function Users() {
  const users = useDefined("users", {});

  const remove = useAction((api, name: string) => api.send("delete", "users/{name}", { name }));
  const add = (
    <DialogButton icon={Plus} dialog={(close) => <UserDialog isFirst={users.data?.total === 0} close={close} />}>
      Add a user
    </DialogButton>
  );
  const empty = (
    <Empty icon={UserRound} title="No users yet">
      Add an admin for yourself, so that you can sign in with a password next time.
    </Empty>
  );
  return (
    <Card title="Users" actions={add}>
      <Loaded query={users}>
        {({ items }) => (
          <Table
            label="Users"
            rows={items}
            rowKey={({ name }) => name}
            empty={empty}
            columns={[
              { title: "Name", className: "fill", cell: ({ name }) => <strong>{name}</strong> },
              { title: "Role", cell: ({ role }) => role },
              {
                title: "Actions",
                className: "actions",
                cell: (user) => (
                  <>
                    <DialogButton
                      icon={Pencil}
                      look="quiet"
                      aria-label={`Change ${user.name}`}
                      dialog={(close) => <UserDialog {...{ user, close }} />}
                    />
                    <ConfirmButton
                      icon={Trash2}
                      look="quiet"
                      verb="Remove"
                      aria-label={`Remove ${user.name}`}
                      warning={`${user.name} is signed out, and cannot sign in again.`}
                      act={() => remove.mutate(user.name)}
                    >
                      {""}
                    </ConfirmButton>
                  </>
                ),
              },
            ]}
          />
        )}
      </Loaded>
    </Card>
  );
}

interface UserDialogProps {
  user?: { name: string; role: Role };
  isFirst?: boolean;
  close: () => void;
}

function UserDialog({ user, isFirst, close }: UserDialogProps) {
  const [name, setName] = useState(user?.name ?? "");
  const [role, setRole] = useState<Role>(user?.role ?? (isFirst ? "admin" : "viewer"));
  const [password, setPassword] = useState("");
  const save = useAction(
    (api) => api.send("put", "users/{name}", { name }, { role, password: password || undefined, is_new: !user }),
    { showsError: true, done: close },
  );
  return (
    <FormDialog
      title={user ? `Change ${name}` : "Add a user"}
      verb="Save"
      close={close}
      submit={() => save.mutate()}
      state={save}
    >
      {!user && <TextField label="Name" required value={name} onChange={setName} />}
      <SelectField label="Role" value={role} options={ROLES} onChange={(next) => setRole(next as Role)} />
      <TextField
        label="Password"
        hint={user ? "Leave it empty to keep the present one." : "At least 12 characters."}
        type="password"
        autoComplete="new-password"
        required={!user}
        value={password}
        onChange={setPassword}
      />
    </FormDialog>
  );
}
