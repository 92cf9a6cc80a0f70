import type { LucideIcon } from "lucide-react";
import { type KeyboardEvent, type ReactNode, useId, useState } from "react";
import { Button, IconButton } from "./Button";

interface MenuProps {
  icon: LucideIcon;
  label: string;
  showsLabel?: boolean;
  /** Links and buttons. A click on one closes the menu. */
  children: ReactNode;
}

function moveFocus(event: KeyboardEvent<HTMLElement>) {
  const step = { ArrowUp: -1, ArrowDown: 1 }[event.key];
  if (!step) return;
  event.preventDefault();
  const entries = [...event.currentTarget.querySelectorAll<HTMLElement>("a, button")];
  entries.at((entries.indexOf(document.activeElement as HTMLElement) + step) % entries.length)?.focus();
}

export function Menu({ icon, label, showsLabel, children }: MenuProps) {
  const id = useId();
  const [isOpen, setOpen] = useState(false);
  return (
    <>
      {showsLabel ? (
        <Button icon={icon} popoverTarget={id}>
          {label}
        </Button>
      ) : (
        <IconButton icon={icon} label={label} popoverTarget={id} />
      )}
      <div
        id={id}
        popover="auto"
        className="menu"
        role="group"
        aria-label={isOpen ? label : undefined}
        onBeforeToggle={({ newState }) => setOpen(newState === "open")}
        onToggle={({ currentTarget, newState }) => {
          if (newState === "open") currentTarget.querySelector<HTMLElement>("a, button")?.focus();
        }}
        onClickCapture={({ currentTarget }) => currentTarget.hidePopover()}
        onKeyDown={moveFocus}
      >
        {children}
      </div>
    </>
  );
}
