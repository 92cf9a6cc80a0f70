import { Moon, Sun, SunMoon } from "lucide-react";
import { useState } from "react";
import { IconButton } from "../ui/Button";

const KEY = "eddy-theme";
const THEMES = {
  system: { icon: SunMoon, next: "dark" },
  dark: { icon: Moon, next: "light" },
  light: { icon: Sun, next: "system" },
} as const;

function stored() {
  const name = localStorage.getItem(KEY);
  return name === "dark" || name === "light" ? name : "system";
}

export function applyStoredTheme() {
  document.documentElement.dataset.theme = stored();
}

export function ThemeButton() {
  const [theme, setTheme] = useState<keyof typeof THEMES>(stored);
  const { icon, next } = THEMES[theme];
  const advance = () => {
    localStorage.setItem(KEY, next);
    applyStoredTheme();
    setTheme(next);
  };
  return <IconButton icon={icon} label={`Theme: ${theme}`} onClick={advance} />;
}
