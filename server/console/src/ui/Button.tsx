import { LoaderCircle, type LucideIcon } from "lucide-react";
import type { ComponentProps } from "react";

interface ButtonProps extends ComponentProps<"button"> {
  icon?: LucideIcon;
  look?: "primary" | "danger" | "quiet";
  isBusy?: boolean;
}

export function Button({ icon: Icon, look, isBusy, disabled, children, ...rest }: ButtonProps) {
  return (
    <button type="button" className={`button ${look ?? ""}`} disabled={disabled || isBusy} {...rest}>
      {isBusy ? <LoaderCircle className="spin" /> : Icon && <Icon />}
      {children}
    </button>
  );
}

interface IconButtonProps extends ComponentProps<"button"> {
  icon: LucideIcon;
  label: string;
}

export function IconButton({ icon: Icon, label, ...rest }: IconButtonProps) {
  return (
    <button type="button" className="icon-button" aria-label={label} title={label} {...rest}>
      <Icon />
    </button>
  );
}
