import type { LucideIcon } from "lucide-react";
import type { ButtonHTMLAttributes, ReactNode } from "react";

interface IconButtonProps extends ButtonHTMLAttributes<HTMLButtonElement> {
  icon: LucideIcon;
  label: string;
}

export function IconButton({ icon: Icon, label, ...button }: IconButtonProps): ReactNode {
  return (
    <button type="button" className="icon" aria-label={label} title={label} {...button}>
      <Icon />
    </button>
  );
}
