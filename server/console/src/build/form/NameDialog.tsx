import { Pencil } from "lucide-react";
import { useState } from "react";
import { IconButton } from "../../ui/Button";
import { FormDialog } from "../../ui/Dialog";
import { Input, Labelled } from "../../ui/Inputs";

interface NameDialogProps {
  title: string;
  verb: string;
  initial?: string;
  taken: string[];
  /** Whether the name goes into addresses, as a workflow's does. */
  isStrict?: boolean;
  hint?: string;
  done: (name: string) => void;
  close: () => void;
}

export function NameDialog({ title, verb, initial = "", taken, isStrict, hint, done, close }: NameDialogProps) {
  const [name, setName] = useState(initial);
  const isTaken = name !== initial && taken.includes(name);
  const isMalformed = isStrict && /[^\w-]/.test(name);
  const error = isTaken ? "This name is taken." : isMalformed ? "Use letters, digits, `_` and `-` only." : undefined;
  const submit = () => {
    close();
    done(name);
  };
  return (
    <FormDialog {...{ title, verb, submit, close }} disabled={!name || !!error}>
      <Labelled label="Name" {...{ hint, error }}>
        {(control) => (
          <Input {...control} value={name} onChange={(to) => setName(isStrict ? to.replaceAll(" ", "_") : to)} />
        )}
      </Labelled>
    </FormDialog>
  );
}

type RenameButtonProps = Pick<NameDialogProps, "taken" | "isStrict" | "hint"> & {
  name: string;
  rename: (to: string) => void;
};

export function RenameButton({ name, rename, ...rest }: RenameButtonProps) {
  const [isOpen, setOpen] = useState(false);
  return (
    <>
      <IconButton icon={Pencil} label={`Rename ${name}`} onClick={() => setOpen(true)} />
      {isOpen && (
        <NameDialog
          {...rest}
          title={`Rename ${name}`}
          verb="Rename"
          initial={name}
          done={rename}
          close={() => setOpen(false)}
        />
      )}
    </>
  );
}
