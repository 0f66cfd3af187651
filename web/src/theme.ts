import { createContext } from "preact";
import { useContext, useLayoutEffect, useState } from "preact/hooks";

export type Theme = "light" | "dark";

const systemIsDark = matchMedia("(prefers-color-scheme: dark)");

/** The system's theme, until the user toggles it. The result belongs in `ThemeContext`. */
export function useThemeChoice(): [theme: Theme, toggle: () => void] {
  const [dark, setDark] = useState(systemIsDark.matches);
  const theme = dark ? "dark" : "light";
  useLayoutEffect(() => {
    document.documentElement.dataset.theme = theme;
    systemIsDark.onchange = (event) => setDark(event.matches);
  }, [theme]);
  return [theme, () => setDark(!dark)];
}

export const ThemeContext = createContext<Theme>("light");

export function useTheme(): Theme {
  return useContext(ThemeContext);
}
