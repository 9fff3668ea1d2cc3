/** Collects the mouse and the keys. The server decides what a click means. */

import type Map from "ol/Map";
import type { Pointer } from "./api";
import type { Connection } from "./connection";
import { toPixel } from "./image";
import { element } from "./panel";
import type { Proposals } from "./proposals";

const REACH = 7; // screen pixels within which the pointer is on a line
const DRAG = 4;

const apart = (a: MouseEvent, b: MouseEvent) => Math.max(Math.abs(a.x - b.x), Math.abs(a.y - b.y));

export interface Controls {
  erasing: boolean;
  tracing: boolean;
  setErasing(erasing: boolean): void;
  showLines(visible: boolean): void;
  fit(): void;
}

/** The key's own letter or, on a layout with no Latin letters, the one that is printed beside it. */
function keyName({ key, code }: KeyboardEvent): string {
  return (/^[ -~]+$/.test(key) ? key : code.replace("Key", "")).toLowerCase();
}

export function addGestures(map: Map, connection: Connection, proposals: Proposals, controls: Controls): void {
  const viewport = map.getViewport()!;
  let mouse: MouseEvent | null = null;
  let straight = false;
  let pressed: MouseEvent | null = null;
  let dragged = false;
  let clicked: MouseEvent | null = null;

  const pointer = (): Pointer | null =>
    mouse && { point: toPixel(map.getEventCoordinate(mouse)), reach: REACH * map.getView().getResolution()!, straight };
  const track = (event: MouseEvent | null) => {
    mouse = event && !(event.target as Element).closest(".ol-control") ? event : null;
    straight = event?.shiftKey ?? false;
  };
  // In mid-line, and with Shift, the mouse traces as ever.
  const chooser = () => (controls.tracing || controls.erasing || straight ? null : pointer());
  const hover = () => {
    // The view moves under a resting mouse, whose preview would strike out the run that has just been made.
    if (clicked && mouse && apart(clicked, mouse) > 2 * REACH) clicked = null;
    connection.hover(clicked || proposals.pointAt(chooser()) ? null : pointer());
  };

  viewport.addEventListener("pointerdown", (event) => ([pressed, dragged] = [event, false]));
  viewport.addEventListener("pointermove", (event) => {
    track(event);
    if (!event.buttons || !pressed) return hover();
    dragged ||= apart(event, pressed) > DRAG;
  });
  viewport.addEventListener("pointerleave", () => {
    track(null);
    hover();
  });
  map.on("moveend", hover);

  // The browser's own clicks, since it knows the user's double-click time and distance.
  viewport.addEventListener("click", (event) => {
    track(event);
    if (dragged || !mouse) return;
    clicked = event;
    hover();
    if (controls.erasing) {
      if (event.detail < 2) connection.act("delete", { pointer: pointer(), or_active: false });
    } else if (event.detail < 2) {
      if (!proposals.decide("accept", chooser())) connection.act("click", pointer()!);
    } else if (event.detail === 2) connection.act("finish", { at_click: true });
  });
  viewport.addEventListener("contextmenu", (event) => {
    event.preventDefault();
    if (!proposals.decide("reject", chooser())) connection.act("finish");
  });

  const keys: Record<string, () => void> = {
    enter: () => connection.act("finish"),
    escape: () => (controls.erasing ? controls.setErasing(false) : connection.act("finish")),
    delete: () => connection.act("delete", { pointer: pointer() }),
    backspace: () => connection.act("undo"),
    "ctrl+z": () => connection.act("undo"),
    "ctrl+shift+z": () => connection.act("redo"),
    "ctrl+y": () => connection.act("redo"),
    "ctrl+e": () => element("export").click(),
    p: () => proposals.nextMode(),
    a: () => (straight ? proposals.acceptAll() : proposals.decide("accept", pointer())),
    x: () => proposals.decide("reject", pointer()),
    f: () => controls.fit(),
    h: () => controls.showLines(false),
  };
  const shift = (event: KeyboardEvent) => {
    if (event.key !== "Shift") return;
    straight = event.shiftKey;
    hover();
  };
  document.addEventListener("keydown", (event) => {
    shift(event);
    const target = event.target as Element;
    if (event.altKey || target.closest("dialog") || (event.key === "Enter" && target.closest("button, summary"))) return;
    const control = event.ctrlKey || event.metaKey ? `ctrl+${event.shiftKey ? "shift+" : ""}` : "";
    const handler = keys[control + keyName(event)];
    if (!handler) return;
    event.preventDefault();
    if (!event.repeat || ["z", "y", "backspace"].includes(keyName(event))) handler();
  });
  document.addEventListener("keyup", (event) => {
    shift(event);
    if (keyName(event) === "h") controls.showLines(true);
  });
  window.addEventListener("blur", () => controls.showLines(true));

  for (const action of ["undo", "redo", "finish"] as const) {
    element(action).addEventListener("click", () => connection.act(action));
  }
  element("erase").addEventListener("click", () => controls.setErasing(!controls.erasing));
  // A button that kept the focus after a mouse click would take Enter for itself.
  document.addEventListener("click", (event) => {
    if (event.detail && !document.querySelector("dialog[open], select:focus")) element("map").focus();
  });
}
