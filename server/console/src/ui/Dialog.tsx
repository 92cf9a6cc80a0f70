import { X } from "lucide-react";
import { type ComponentProps, type ReactNode, useId, useLayoutEffect, useRef, useState } from "react";
import { Button, IconButton } from "./Button";
import { ErrorNotice } from "./Page";

interface DialogProps {
  title: string;
  close: () => void;
  isWide?: boolean;
  children: ReactNode;
}

/** Open for as long as it is rendered. */
export function Dialog({ title, close, isWide, children }: DialogProps) {
  const ref = useRef<HTMLDialogElement>(null);
  const heading = useId();
  useLayoutEffect(() => {
    const dialog = ref.current;
    dialog?.showModal();
    dialog?.querySelector<HTMLElement>("input:not([hidden]), select, textarea")?.focus();
    // Closing it while it is still in the page gives the focus back.
    return () => dialog?.close();
  }, []);
  return (
    <dialog
      ref={ref}
      className={isWide ? "dialog wide" : "dialog"}
      aria-labelledby={heading}
      onCancel={(event) => event.target === ref.current && close()}
    >
      <header>
        <h2 id={heading} className="grow">
          {title}
        </h2>
        <IconButton icon={X} label="Close" onClick={close} />
      </header>
      {children}
    </dialog>
  );
}

interface FormDialogProps extends DialogProps {
  verb: string;
  submit: () => void;
  /** The call that `submit` makes. */
  state?: { isPending: boolean; error: Error | null };
  look?: "primary" | "danger";
  disabled?: boolean;
}

export function FormDialog({ verb, submit, state, look = "primary", disabled, children, ...dialog }: FormDialogProps) {
  return (
    <Dialog {...dialog}>
      <form
        onSubmit={(event) => {
          event.preventDefault();
          event.stopPropagation();
          submit();
        }}
      >
        <div className="dialog-body">
          {children}
          <ErrorNotice error={state?.error ?? null} />
        </div>
        <footer>
          <Button onClick={dialog.close}>Close</Button>
          <Button type="submit" look={look} isBusy={state?.isPending} disabled={disabled}>
            {verb}
          </Button>
        </footer>
      </form>
    </Dialog>
  );
}

interface DialogButtonProps extends ComponentProps<typeof Button> {
  dialog: (close: () => void) => ReactNode;
}

export function DialogButton({ dialog, ...button }: DialogButtonProps) {
  const [isOpen, setOpen] = useState(false);
  return (
    <>
      <Button {...button} onClick={() => setOpen(true)} />
      {isOpen && dialog(() => setOpen(false))}
    </>
  );
}

interface ConfirmButtonProps extends ComponentProps<typeof Button> {
  /** The dialog's title and its button. */
  verb: string;
  warning: string;
  act: () => void;
}

export function ConfirmButton({ verb, warning, act, children = verb, ...button }: ConfirmButtonProps) {
  const dialog = (close: () => void) => {
    const submit = () => {
      close();
      act();
    };
    return (
      <FormDialog title={`${verb}?`} look="danger" {...{ verb, close, submit }}>
        <p>{warning}</p>
      </FormDialog>
    );
  };
  return <DialogButton {...button} {...{ dialog, children }} />;
}
