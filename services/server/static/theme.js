// Light or dark: as the system prefers, until the operator chooses.

import { byId } from "./dom.js";
import { redraw } from "./site.js";

const system = matchMedia("(prefers-color-scheme: dark)");

export const theme = () => document.documentElement.dataset.theme;

function apply() {
  const chosen = localStorage.getItem("theme") ?? (system.matches ? "dark" : "light");
  document.documentElement.dataset.theme = chosen;
  byId("theme").ariaPressed = chosen === "dark";
  redraw();
}

export function startTheme() {
  apply();
  system.addEventListener("change", apply);
  byId("theme").addEventListener("click", () => {
    localStorage.setItem("theme", theme() === "dark" ? "light" : "dark");
    apply();
  });
}
