import type { LucideIcon } from "lucide-react";
import type { ButtonHTMLAttributes, ReactNode } from "react";
import { Link } from "wouter";

export interface ButtonProps extends ButtonHTMLAttributes<HTMLButtonElement> {
  icon?: LucideIcon;
  label: string;
}

export function Button({ icon: Icon, label, ...button }: ButtonProps): ReactNode {
  return (
    <button type="button" {...button}>
      {Icon && <Icon />}
      {label}
    </button>
  );
}

/** Its label is a tooltip, and its name for a screen reader. */
export function IconButton({ icon: Icon, label, ...button }: ButtonProps & { icon: LucideIcon }): ReactNode {
  return (
    <button type="button" className="icon" aria-label={label} title={label} {...button}>
      <Icon />
    </button>
  );
}

type LinkProps = Pick<ButtonProps, "icon" | "label" | "className"> & { href: string; onClick?(): void };

/** A link that looks like a button. */
export function ButtonLink({ icon: Icon, label, className = "", ...link }: LinkProps): ReactNode {
  return (
    <Link className={`button ${className}`} {...link}>
      {Icon && <Icon />}
      {label}
    </Link>
  );
}
