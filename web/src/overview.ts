/** The whole image in small, with the view marked on it. A click or a drag there moves the view. */

import { address } from "./api";
import { corners, toMap } from "./image";
import { element } from "./panel";
import type { Workspace } from "./workspace";

const SIDE = 150; // screen pixels

export function addOverview({ map, image }: Workspace): void {
  const [frame, box] = [element("overview"), element("overview").querySelector("div")!];
  const scale = SIDE / Math.max(image.width, image.height);
  const sized = (target: HTMLElement, width: number, height: number) =>
    Object.assign(target.style, { width: `${width * scale}px`, height: `${height * scale}px` });
  sized(frame, image.width, image.height);
  // Without overviews there is no tile of the whole, but the frame still shows where the view is.
  if (image.whole_view) {
    frame.style.backgroundImage = `url("${address(`tiles/${image.coarsest}/0/0`)}")`;
    frame.style.backgroundSize = `${image.tile * 2 ** image.coarsest * scale}px`;
  }

  const mark = () => {
    const [[left, top], [right, bottom]] = corners(map);
    sized(box, right - left, bottom - top);
    box.style.translate = `${left * scale}px ${top * scale}px`;
    frame.hidden = left <= 0 && top <= 0 && right >= image.width && bottom >= image.height;
  };
  map.getView().on(["change:center", "change:resolution"], mark);
  map.on("moveend", mark);

  const go = ({ buttons, offsetX, offsetY }: PointerEvent) => {
    if (buttons) map.getView().setCenter(toMap([offsetX / scale, offsetY / scale]));
  };
  frame.addEventListener("pointerdown", (event) => {
    frame.setPointerCapture(event.pointerId);
    go(event);
  });
  frame.addEventListener("pointermove", (event) => frame.hasPointerCapture(event.pointerId) && go(event));
}
