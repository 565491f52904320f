/** The page's light or dark theme. It begins as the system's. */

import { byId } from "./dom";

type Theme = "light" | "dark";

export const theme = (): Theme =>
  sessionStorage.theme ?? (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light");

/** Has the button `#theme` switch it. */
export function wireTheme(changed: (theme: Theme) => void = () => {}): void {
  const show = () => {
    document.documentElement.style.colorScheme = theme();
    byId("theme").textContent = theme() === "dark" ? "Light theme" : "Dark theme";
  };
  byId("theme").onclick = () => {
    sessionStorage.theme = theme() === "dark" ? "light" : "dark";
    show();
    changed(theme());
  };
  show();
}
