/** The keyboard. A key goes to the tool in hand, or else to the control that names it in `data-key`. */

import type { Input } from "./input";
import { element } from "./panel";
import type { Mode } from "./toolbox";
import type { Workspace } from "./workspace";

const ARROWS: Record<string, number[]> = {
  arrowleft: [-1, 0],
  arrowright: [1, 0],
  arrowup: [0, -1],
  arrowdown: [0, 1],
};
const [STRIDE, FINE_STRIDE] = [24, 2]; // screen pixels
const REPEATING = ["ctrl+z", "ctrl+shift+z", "ctrl+y", "backspace", "[", "]", "+", "=", "-"];
const extraKeys = new Map<string, () => void>();

/** The key's own letter or, on a layout with no Latin letters, the one that is printed beside it. */
function plainName({ key, code }: KeyboardEvent): string {
  return (/^[ -~]+$/.test(key) ? key : code.replace("Key", "")).toLowerCase();
}

/** Whether the focused control needs this key for itself. */
function isTaken(event: KeyboardEvent, name: string): boolean {
  const target = event.target as Element;
  if (target.closest("dialog, input:not([type=range], [type=checkbox])")) return true;
  return (
    target.matches("button, a, select, input") &&
    ([" ", "enter"].includes(name) || (name in ARROWS && !target.matches("button, a")))
  );
}

/** A control in a closed step keeps its key. */
const isOffered = (control: HTMLElement) =>
  control.closest("details") ? !control.closest("[hidden]") : control.checkVisibility();

export function addKeys({ map, toolbox }: Workspace, input: Input): void {
  const hide = (hidden: boolean) => element("map").classList.toggle("bare", hidden);
  const zoom = (change: number) => map.getView().adjustZoom(change);

  const controlFor = (name: string) =>
    [...document.querySelectorAll<HTMLElement>("[data-key]")].find(
      (each) => each.dataset.key!.split(" ").includes(name) && isOffered(each),
    );
  const actionFor = (name: string): (() => unknown) | undefined => {
    const control = controlFor(name);
    if (control) return () => (control instanceof HTMLInputElement ? control.select() : control.click());
    return (
      { " ": () => input.press(), h: () => hide(true), "+": () => zoom(1), "=": () => zoom(1), "-": () => zoom(-1) }[
        name
      ] ?? extraKeys.get(`${toolbox.mode} ${name}`)
    );
  };

  document.addEventListener("keydown", (event) => {
    input.modifiers(event);
    const plain = plainName(event);
    if (isTaken(event, plain)) return;
    // With Alt as well, Ctrl is AltGr, which some layouts need for brackets.
    const control = (event.ctrlKey && !event.altKey) || event.metaKey;
    const name = `${control ? "ctrl+" : ""}${event.shiftKey && /^[a-z]/.test(plain) ? "shift+" : ""}${plain}`;
    const action = actionFor(name);
    const fresh = !event.repeat || REPEATING.includes(name);
    const stride = event.shiftKey ? FINE_STRIDE : STRIDE;
    if (plain in ARROWS) {
      element("map").focus(); // so that Space clicks at the crosshair, and not on a button
      input.nudge(ARROWS[plain][0] * stride, ARROWS[plain][1] * stride);
    } else if (!(fresh && ((name === "escape" && input.abandon()) || toolbox.tool.key?.(name, input.pointer())))) {
      if (!action && name !== "alt") return; // Alt alone would open the browser's menu
      if (fresh) action?.();
    }
    event.preventDefault();
  });
  document.addEventListener("keyup", (event) => {
    input.modifiers(event);
    if (event.key === " ") input.release();
    if (plainName(event) === "h") hide(false);
  });
  window.addEventListener("blur", () => hide(false));

  // A control that kept the focus after a mouse click would take Enter, Space and the arrows for itself.
  document.addEventListener("click", ({ detail }) => {
    if (detail && !document.querySelector("dialog[open], select:focus, input:focus:not([type=range], [type=checkbox])"))
      element("map").focus();
  });
  for (const select of document.querySelectorAll("aside select")) {
    let byMouse = false;
    select.addEventListener("pointerdown", () => (byMouse = true));
    select.addEventListener("keydown", () => (byMouse = false));
    select.addEventListener("change", () => byMouse && element("map").focus());
  }
  for (const dialog of document.querySelectorAll("dialog"))
    dialog.addEventListener("close", () => element("map").focus());
}

/** For a key that has no control of its own. */
export function onKey(name: string, handle: () => void, mode: Mode): void {
  extraKeys.set(`${mode} ${name}`, handle);
}
