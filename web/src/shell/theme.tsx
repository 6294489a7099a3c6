import { Moon, Sun } from "lucide-react";
import { type ReactNode, useState } from "react";
import { IconButton } from "../ui/buttons.tsx";

const KEY = "dept.theme";

/** With no choice made, the system's holds. */
export function applyTheme(): void {
  document.documentElement.style.colorScheme = localStorage.getItem(KEY) ?? "";
}

function isDarkNow(): boolean {
  return (localStorage.getItem(KEY) ?? (matchMedia("(prefers-color-scheme: dark)").matches && "dark")) === "dark";
}

export function ThemeButton(): ReactNode {
  const [isDark, setIsDark] = useState(isDarkNow);
  const label = `Use the ${isDark ? "light" : "dark"} theme`;
  const toggle = (): void => {
    localStorage.setItem(KEY, isDark ? "light" : "dark");
    applyTheme();
    setIsDark(!isDark);
  };
  return <IconButton icon={isDark ? Sun : Moon} label={label} onClick={toggle} />;
}
