/** The mouse, and the crosshair that stands in for it, as gestures for the tool in hand. */

import DragPan from "ol/interaction/DragPan";
import type { Pixel, Pointer } from "./api";
import { toPixel } from "./image";
import { element, showCoordinates } from "./panel";
import type { Workspace } from "./workspace";

const REACH = 7; // screen pixels within which the pointer is on a line
const DRAG = 4;

export interface Input {
  pointer(): Pointer | null;
  modifiers(event: MouseEvent | KeyboardEvent): void;
  /** Move the map under the crosshair, by screen pixels. */
  nudge(right: number, down: number): void;
  press(): void;
  release(): void;
  /** Returns whether there was a drag to give up. */
  abandon(): boolean;
}

const apart = (a: MouseEvent, b: MouseEvent) => Math.max(Math.abs(a.x - b.x), Math.abs(a.y - b.y));

export function addInput({ map, toolbox, image, preview, connection }: Workspace): Input {
  const [viewport, view] = [map.getViewport()!, map.getView()];
  let place: MouseEvent | "centre" | null = null;
  let held = { shiftKey: false, altKey: false };
  let pressed: MouseEvent | "key" | null = null;
  let path: Pixel[] | null = null; // of a drag that the tool has grabbed
  let dragged = false;

  const pointer = (): Pointer | null =>
    place && {
      point: toPixel(place === "centre" ? view.getCenter()! : map.getEventCoordinate(place)),
      reach: held.altKey ? 0 : REACH * view.getResolution()!,
      straight: held.shiftKey,
    };
  const onControl = (event: Event) => (event.target as Element).closest(".ol-control") !== null;
  const track = (event: MouseEvent | null) => {
    place = event && (path || !onControl(event)) ? event : null;
    held = event ?? held;
    element("crosshair").hidden = true;
  };
  const moved = () => {
    const at = pointer();
    showCoordinates(at?.point, image);
    if (path && at && dragged) {
      path.push(at.point);
      toolbox.tool.drag?.(path, at);
    } else toolbox.tool.move?.(at);
  };
  const grabs = (at: Pointer | null) => Boolean(at && toolbox.tool.grabs?.(at));
  const begin = (by: MouseEvent | "key") => {
    pressed = by;
    dragged = false;
    path = (by === "key" || !by.button) && grabs(pointer()) ? [pointer()!.point] : null;
  };
  const end = () => {
    const whole = path;
    const at = pointer();
    path = null;
    pressed = null;
    if (whole && at && dragged) toolbox.tool.drop?.(whole, at);
  };

  viewport.addEventListener(
    "pointerdown",
    (event) => {
      track(event);
      if (place) begin(event);
    },
    { capture: true },
  );
  map.addInteraction(new DragPan({ condition: () => !path }));
  const follow = (event: MouseEvent) => {
    if (!pressed && !viewport.contains(event.target as Node)) return;
    track(event);
    if (pressed && pressed !== "key") dragged ||= apart(event, pressed) > DRAG;
    if (!pressed || path) moved();
  };
  // A pointermove waits for the next frame. Where the browser tells of it sooner, a hover is answered by then.
  let early: MouseEvent | null = null;
  document.addEventListener("pointerrawupdate", (event) => {
    if (!pressed && !early) follow((early = event as MouseEvent));
  });
  document.addEventListener("pointermove", (event) => {
    if (!early || apart(event, early) > 0) follow(event);
    early = null;
  });
  document.addEventListener("pointerup", (event) => {
    const secondary = pressed && !dragged && event.button === 2 && pointer();
    end();
    if (secondary) toolbox.tool.rightClick?.(secondary);
  });
  viewport.addEventListener("pointerleave", () => {
    if (path || place === "centre") return;
    track(null);
    moved();
  });
  // The browser's own clicks, since it knows the user's double-click time and distance.
  let begunHere = false; // the first half of a double click may have closed a dialog
  const noteFirstHalf = ({ detail, target }: MouseEvent) => {
    if (detail < 2) begunHere = viewport.contains(target as Node);
  };
  document.addEventListener("click", noteFirstHalf, { capture: true });
  viewport.addEventListener("click", (event) => {
    track(event);
    if (begunHere && !dragged && place) toolbox.tool.click?.(pointer()!, event.detail);
  });
  viewport.addEventListener("contextmenu", (event) => event.preventDefault());
  map.on("moveend", () => path || moved());

  const abandon = () => {
    const any = path !== null;
    path = null;
    pressed = null;
    if (any) {
      dragged = true;
      connection.lookAway();
      preview.clear();
    }
    return any;
  };
  document.addEventListener("pointercancel", abandon);
  toolbox.onChange(() => {
    abandon();
    moved();
  });

  return {
    pointer,
    abandon,
    modifiers(event) {
      if (event.shiftKey === held.shiftKey && event.altKey === held.altKey) return;
      held = event;
      moved();
    },
    nudge(right, down) {
      place = "centre";
      element("crosshair").hidden = false;
      dragged = true;
      view.adjustCenter([right * view.getResolution()!, -down * view.getResolution()!]);
      moved();
    },
    press() {
      if (!place) this.nudge(0, 0);
      begin("key");
    },
    release() {
      const click = pressed === "key" && !dragged && pointer();
      end();
      if (click) toolbox.tool.click?.(click, 1);
    },
  };
}
