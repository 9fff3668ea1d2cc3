/** The whole image in small, with the view marked on it. A click or a drag there moves the view. */

import { address } from "../shared/api";
import { corners, toMap } from "../shared/image";
import { element } from "../shared/panel";
import type { Workspace } from "../shared/workspace";

const SIDE = 150; // screen pixels

export function addOverview({ map, image }: Workspace): void {
  const [frame, box] = [element("overview"), element("overview").querySelector("div")!];
  const scale = SIDE / Math.max(image.width, image.height);
  const sized = (target: HTMLElement, width: number, height: number) =>
    Object.assign(target.style, { width: `${width * scale}px`, height: `${height * scale}px` });
  sized(frame, image.width, image.height);
  frame.style.backgroundSize = `${image.tile * 2 ** image.coarsest * scale}px`;
  // Where the image lacks overviews, the picture grows with each move.
  const whole = address(`tiles/${image.coarsest}/0/0`);
  const show = async () => {
    const response = await fetch(whole);
    const reader = new FileReader();
    reader.onload = () => (frame.style.backgroundImage = `url("${reader.result as string}")`);
    reader.readAsDataURL(await response.blob());
    if (response.headers.has("Unfinished")) map.once("moveend", () => void show().catch(() => {}));
  };
  show().catch(() => {}); // a lost server is reported elsewhere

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
